"""Posts and follows as integer codes and sparse matrices. Nothing here is users by users and dense."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from delicious_assets.engine import Rows, spill, sql

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Profile:
    """Who used which items (bookmarks, tags, days or friends) how often.

    Columns run from the rarest item to the commonest. An item of one user alone links nobody, so it has no
    column, but it counts in `sizes` and `norms`.
    """

    names: pl.Series
    counts: csr_array
    times: Array
    """When, in days, for each entry of `counts`; empty where that is not known."""
    users: Array
    """For each item, how many users have it."""
    sizes: Array
    """For each user, how many items they have."""
    norms: Array
    """For each user, the Euclidean length of their counts."""


@dataclass(frozen=True)
class Community:
    """A user's code is their place in `users`, which is sorted by id."""

    users: pl.Series
    bookmarks: Profile
    tags: Profile
    days: Profile
    spans: Array
    """Users by (first post, last post), in days; zero where not known."""
    follows: csr_array
    ties: csr_array
    """Symmetric: the follows that are returned."""


def read_community(posts: Rows, follows: Rows, user_tags: "Rows | None" = None) -> Community:
    """Encode posts (user_id, bookmark, tags, and posted_at if known) and follows (fan_id, user_id).

    `user_tags` (user_id, tag, posts) saves counting the tags again where that has been done.
    """
    day = "epoch(posted_at) / 86400" if has_times(posts, "posted_at") else "NULL::DOUBLE"
    posts = sql(f"SELECT user_id::VARCHAR AS user_id, bookmark, tags, {day} AS day FROM posts", posts=posts)
    follows = sql("SELECT fan_id::VARCHAR AS fan_id, user_id::VARCHAR AS user_id FROM f", f=follows)
    if user_tags is None:
        user_tags = spill(
            sql(
                """SELECT user_id, tag, count(*) AS posts
                   FROM (SELECT user_id, unnest(tags::VARCHAR[]) AS tag FROM posts) GROUP BY ALL""",
                posts=posts,
            )
        )
    users = sql(
        """SELECT user_id, (row_number() OVER (ORDER BY user_id) - 1)::INTEGER AS code,
                  coalesce(min(day), 0) AS first, coalesce(max(day), 0) AS last
           FROM (SELECT user_id, day FROM posts UNION ALL SELECT unnest([fan_id, user_id]), NULL FROM follows)
           GROUP BY user_id ORDER BY user_id""",
        posts=posts,
        follows=follows,
    ).pl()
    codes = users.select("user_id", "code")
    edges = sql(
        """SELECT DISTINCT fan.code AS a, star.code AS b
           FROM follows f JOIN codes fan ON f.fan_id = fan.user_id JOIN codes star ON f.user_id = star.user_id
           WHERE a <> b""",
        follows=follows,
        codes=codes,
    ).pl()
    directed = _adjacency(edges["a"].to_numpy(), edges["b"].to_numpy(), len(users))
    saves = sql("SELECT user_id, bookmark::VARCHAR AS item, 1 AS uses, day FROM posts", posts=posts)
    tags = sql("SELECT user_id, tag AS item, posts AS uses FROM user_tags", user_tags=user_tags)
    days = sql(
        """SELECT user_id, floor(day)::INTEGER AS item, count(*) AS uses
           FROM posts WHERE day IS NOT NULL GROUP BY ALL""",
        posts=posts,
    )
    return Community(
        users=users["user_id"],
        bookmarks=_profile(saves, codes, is_timed=True),
        tags=_profile(tags, codes),
        days=_profile(spill(days), codes),
        spans=users.select("first", "last").to_numpy(),
        follows=directed,
        ties=directed.multiply(directed.T).tocsr(),
    )


def has_times(rows: Rows, column: str) -> bool:
    """Whether the rows have this column, and it holds times."""
    return sql("FROM rows", rows=rows).types().get(column, "").startswith(("TIMESTAMP", "DATE"))


def undirected(a: Array, b: Array, users: int) -> csr_array:
    """The matrix with a one at each (a, b) and each (b, a)."""
    return _adjacency(np.concatenate([a, b]), np.concatenate([b, a]), users)


def _adjacency(a: Array, b: Array, users: int) -> csr_array:
    """The matrix with a one at each (a, b)."""
    places = a.astype(np.int32), b.astype(np.int32)
    return csr_array((np.ones(len(a), np.float32), places), shape=(users, users))


def friends(community: Community) -> Profile:
    """Ties as one more thing that two users can have in common."""
    degrees = np.diff(community.ties.indptr)
    order = np.argsort(degrees, kind="stable")
    counts = community.ties[:, order].sorted_indices()
    never = np.empty(0, np.float32)
    return Profile(community.users.gather(order), counts, never, degrees[order], degrees, np.sqrt(degrees))


def _profile(uses: Rows, codes: pl.DataFrame, *, is_timed: bool = False) -> Profile:
    items = spill(
        sql(
            """SELECT item, users, (row_number() OVER (ORDER BY users, item) - 1)::INTEGER AS place
               FROM (SELECT item, count(*) AS users FROM uses GROUP BY item HAVING users > 1)""",
            uses=uses,
        )
    )
    totals = sql(
        """SELECT coalesce(size, 0) AS size, sqrt(coalesce(squares, 0)) AS norm
           FROM codes LEFT JOIN (
               SELECT user_id, count(*) AS size, sum(uses::BIGINT * uses) AS squares FROM uses GROUP BY ALL
           ) USING (user_id) ORDER BY code""",
        uses=uses,
        codes=codes,
    ).pl()
    entries = sql(
        f"""SELECT code, place, uses::FLOAT AS uses {", day::FLOAT AS day" if is_timed else ""}
            FROM uses JOIN items USING (item) JOIN codes USING (user_id) ORDER BY code, place""",
        uses=uses,
        items=items,
        codes=codes,
    ).pl()
    names = sql("SELECT item, users FROM items ORDER BY place", items=items).pl()
    starts = np.searchsorted(entries["code"].to_numpy(), np.arange(len(codes) + 1, dtype=np.int32))
    values, places = (entries[column].to_numpy(writable=True) for column in ("uses", "place"))
    return Profile(
        names=names["item"],
        counts=csr_array((values, places, starts.astype(np.int32)), shape=(len(codes), len(names))),
        times=entries["day"].to_numpy(writable=True) if is_timed else np.empty(0, np.float32),
        users=names["users"].to_numpy(),
        sizes=totals["size"].to_numpy(),
        norms=totals["norm"].to_numpy(),
    )
