"""Encodes a community's posts and follows as sparse matrices, with a row for each user."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from delicious_assets.common.codes import CodedPosts
from delicious_assets.common.codes.counting import pair_counts
from delicious_assets.compute.engine import Query, Rows, row_count, spill, sql
from delicious_assets.compute.sparse import Array, row_of_entries
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.mining.links.graph import FollowGraph, adjacency
from delicious_assets.mining.links.settings import DEFAULTS
from delicious_assets.mining.links.usage import UsageMatrix, read_usage_matrix


@dataclass(frozen=True)
class EncodedCommunity:
    """The bookmarks, tags, active days and follows of all users, as sparse matrices.

    A user's row is their position in `users`, which is sorted by id. It is not their code in `user_codes`,
    because users without posts have rows too.
    """

    users: pl.Series
    bookmarks: UsageMatrix
    tags: UsageMatrix
    days: UsageMatrix
    spans: Array
    """The times of each user's first and last post in days, or zeros where they are not known."""
    graph: FollowGraph


def read_community(
    coded: CodedPosts, follows: Rows, *, max_entries: int = DEFAULTS.max_entries
) -> EncodedCommunity:
    """Build the matrices for every user who has a post or a follow. Posts need not have times."""
    posts = sql("SELECT *, epoch_us(posted_at) / 86400e6 AS day FROM posts", posts=coded.coded_posts)
    follows = sql("SELECT fan_id::VARCHAR AS fan_id, user_id::VARCHAR AS user_id FROM f", f=follows)
    users = sql(
        """WITH spans AS (SELECT user_code, min(day) AS first, max(day) AS last FROM posts GROUP BY ALL)
           SELECT user_id, (row_number() OVER (ORDER BY user_id) - 1)::INTEGER AS code, user_code,
                  coalesce(first, 0) AS first, coalesce(last, 0) AS last
           FROM (SELECT user_id, spans.* FROM spans JOIN names ON code = user_code)
           FULL JOIN (SELECT DISTINCT unnest([fan_id, user_id]) AS user_id FROM follows) USING (user_id)
           ORDER BY user_id""",
        posts=posts,
        names=coded.user_codes,
        follows=follows,
    ).pl()
    edges = sql(
        """SELECT DISTINCT fan.code AS a, followed.code AS b
           FROM follows f JOIN codes fan ON f.fan_id = fan.user_id
           JOIN codes followed ON f.user_id = followed.user_id
           WHERE a <> b""",
        follows=follows,
        codes=users.select("user_id", "code"),
    ).pl()
    read_matrix = partial(read_usage_matrix, codes=users.select("user_code", "code"), max_entries=max_entries)
    saves = sql("SELECT user_code, bookmark_code AS item, 1 AS uses, day FROM posts", posts=posts)
    days = sql(
        """SELECT user_code, floor(day)::INTEGER AS item, count(*)::INTEGER AS uses
           FROM posts WHERE day IS NOT NULL GROUP BY ALL""",
        posts=posts,
    )
    return EncodedCommunity(
        users=users["user_id"].rechunk(),
        bookmarks=read_matrix(
            saves, names=sql("SELECT code, bookmark FROM t", t=coded.bookmark_codes), is_timed=True
        ),
        tags=read_matrix(_count_tag_uses(coded), names=sql("SELECT code, tag FROM t", t=coded.tag_codes)),
        days=read_matrix(spill(days)),
        spans=users.select("first", "last").to_numpy(),
        graph=FollowGraph(adjacency(edges["a"].to_numpy(), edges["b"].to_numpy(), len(users))),
    )


def _count_tag_uses(coded: CodedPosts) -> Query:
    """Count each user's uses of each tag. The columns are user_code, item and uses."""
    shape = row_count(coded.user_codes), row_count(coded.tag_codes)
    return SpillBuffer(
        pl.DataFrame({"user_code": row_of_entries(part), "item": part.indices, "uses": part.data})
        for part in pair_counts(coded.coded_tags, "user_code", "tag_code", shape)
    ).rows()
