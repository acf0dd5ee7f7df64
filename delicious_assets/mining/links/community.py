"""Encodes a community's posts and follows as sparse matrices, with a row for each user."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from delicious_assets.common.codes import CodedPosts
from delicious_assets.common.codes.counting import pair_counts
from delicious_assets.compute.engine import Query, Rows, row_count, sql
from delicious_assets.compute.kernels import Array
from delicious_assets.compute.sparse import row_of_entries
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.mining.links.graph import FollowGraph, adjacency
from delicious_assets.mining.links.settings import DEFAULTS
from delicious_assets.mining.links.usage import UsageMatrix, usage_matrix

_DAY = "epoch_us(posted_at) / 86400e6"
_INT32_MAX = 2**31 - 1


@dataclass(frozen=True)
class EncodedCommunity:
    """The follows of all users, and their bookmarks, tags and active days, which are read on first use.

    A user's row is their position in `users`, which is sorted by id. It is not their code in `user_codes`,
    because users without posts have rows too.
    """

    users: pl.Series
    user_codes: Array
    """Each user's code in `coded`, or -1 if they have no post."""
    spans: Array
    """The times of each user's first and last post in days, or zeros where they are not known."""
    graph: FollowGraph
    coded: CodedPosts
    max_entries: int

    @cached_property
    def posters(self) -> Array:
        """Return the users who have a post."""
        return np.flatnonzero(self.user_codes >= 0)

    @cached_property
    def bookmarks(self) -> UsageMatrix:
        """Return who saved which bookmark, and when."""
        text = f"SELECT user_code, bookmark_code AS item, 1::FLOAT AS uses, ({_DAY})::FLOAT AS day FROM t"
        return self._matrix(sql(text, t=self.coded.coded_posts).batches(), day=pl.Float32())

    @cached_property
    def tags(self) -> UsageMatrix:
        """Return how often each user used each tag."""
        return self._count_uses(self.coded.coded_tags, "tag_code")

    @cached_property
    def days(self) -> UsageMatrix:
        """Return how often each user posted on each day."""
        dated = sql("FROM t WHERE posted_at IS NOT NULL", t=self.coded.coded_posts)
        return self._count_uses(dated, f"floor({_DAY})::BIGINT - {int(np.floor(self.spans.min(initial=0)))}")

    def usage(self) -> dict[str, UsageMatrix]:
        """Return the three matrices by name. The first call runs SQL, so a thread must not make it."""
        return {"bookmarks": self.bookmarks, "tags": self.tags, "days": self.days}

    def _count_uses(self, uses: Query, item: str) -> UsageMatrix:
        """Count each user's uses of each item, which is an SQL expression."""
        parts = pair_counts(uses, "user_code", item, (row_count(self.coded.user_codes), _INT32_MAX))
        return self._matrix(
            pl.DataFrame({"user_code": row_of_entries(part), "item": part.indices, "uses": part.data})
            for part in parts
        )

    def _matrix(self, parts: Iterable[pl.DataFrame], **more: pl.DataType) -> UsageMatrix:
        """Build a matrix from frames of user_code, item, uses and any `more` columns."""
        row_of_code = np.zeros(self.user_codes.max(initial=0) + 1, np.int32)
        row_of_code[self.user_codes[self.posters]] = self.posters
        schema = {"item": pl.Int32(), "uses": pl.Float32(), **more, "row": pl.Int32()}
        entries = SpillBuffer([pl.DataFrame(schema=schema)])
        for part in parts:
            entries.add(part.drop("user_code").with_columns(row=row_of_code[part["user_code"].to_numpy()]))
        return usage_matrix(entries, len(self.users), max_entries=self.max_entries)


def read_community(
    coded: CodedPosts, follows: Rows, *, max_entries: int = DEFAULTS.max_entries, is_one_way: bool = False
) -> EncodedCommunity:
    """Number every user who has a post or a follow, and read the follows. Posts need not have times."""
    follows = sql("SELECT fan_id::VARCHAR AS fan_id, user_id::VARCHAR AS user_id FROM f", f=follows)
    users = sql(
        f"""WITH spans AS (SELECT user_code, min({_DAY}) AS first, max({_DAY}) AS last FROM t GROUP BY ALL)
            SELECT user_id, coalesce(user_code, -1) AS user_code,
                   coalesce(first, 0) AS first, coalesce(last, 0) AS last
            FROM (SELECT user_id, spans.* FROM spans JOIN names ON code = user_code)
            FULL JOIN (SELECT DISTINCT unnest([fan_id, user_id]) AS user_id FROM follows) USING (user_id)
            ORDER BY user_id""",
        t=coded.coded_posts,
        names=coded.user_codes,
        follows=follows,
    ).pl()
    edges = sql(
        """SELECT DISTINCT fan.code AS a, followed.code AS b
           FROM follows f JOIN codes fan ON f.fan_id = fan.user_id
           JOIN codes followed ON f.user_id = followed.user_id
           WHERE a <> b""",
        follows=follows,
        codes=users.select("user_id").with_row_index("code"),
    ).pl()
    return EncodedCommunity(
        users=users["user_id"].rechunk(),
        user_codes=users["user_code"].to_numpy(),
        spans=users.select("first", "last").to_numpy(),
        graph=FollowGraph(adjacency(edges["a"].to_numpy(), edges["b"].to_numpy(), len(users)), is_one_way),
        coded=coded,
        max_entries=max_entries,
    )
