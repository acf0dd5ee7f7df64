"""Monthly Jaccard similarities, against a self-join in DuckDB.

Both count every pair of savers of every bookmark, so ours runs with its limits on crowds and on the
length of a month's list lifted. Both return the pairs with three or more bookmarks in common in a month.
"""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.peers.case import Case, Peer
from delicious_assets.compute.engine import sql
from delicious_assets.mining.collusion import monthly_jaccard

MIN_SHARED = 3
KEY = ["month", "user_a", "user_b"]


def make(users: int, months: int, small: bool) -> pl.DataFrame:
    """Synthetic posts: five a month for the average user, with Zipf's law over the bookmarks."""
    users = 200 if small else users
    random = np.random.default_rng(0)
    size = 5 * users * months
    activity = random.lognormal(0, 1, users)
    popularity = 1 / (20 + np.arange(size))
    posts = pl.DataFrame(
        {
            "user_id": random.choice(users, size, p=activity / activity.sum()),
            "bookmark": random.choice(size, size, p=popularity / popularity.sum()),
            "month": pl.Series([f"{2005 + m // 12}-{m % 12 + 1:02d}" for m in range(months)]).gather(
                random.integers(months, size=size)
            ),
        }
    )
    # Each month has bookmarks of its own, since nobody saves one twice.
    posts = posts.with_columns(pl.col("bookmark") + size * pl.col("month").rank("dense").cast(pl.Int64))
    return posts.unique(maintain_order=True).cast(pl.String)


def ours(posts: pl.DataFrame) -> pl.DataFrame:
    pairs = monthly_jaccard(posts, crowd=100_000, min_shared=MIN_SHARED, pairs_per_month=5_000_000)
    return pairs.select(*KEY, "jaccard")


def self_join(posts: pl.DataFrame) -> pl.DataFrame:
    return sql(
        f"""
        WITH sizes AS (SELECT month, user_id, count(*) AS size FROM posts GROUP BY ALL), pairs AS (
            SELECT month, a.user_id AS user_a, b.user_id AS user_b, count(*) AS shared
            FROM posts a JOIN posts b USING (month, bookmark)
            WHERE a.user_id < b.user_id
            GROUP BY ALL HAVING shared >= {MIN_SHARED}
        )
        SELECT pairs.month, user_a, user_b, shared / (a.size + b.size - shared) AS jaccard
        FROM pairs
        JOIN sizes a ON a.month = pairs.month AND a.user_id = user_a
        JOIN sizes b ON b.month = pairs.month AND b.user_id = user_b
        """,
        posts=posts,
    ).pl()


def agree(our: pl.DataFrame, their: pl.DataFrame) -> bool:
    return not our.is_empty() and our.sort(KEY).equals(their.sort(KEY))


CASES = [
    Case(
        f"monthly Jaccard, {users:,} users over {months} months",
        partial(make, users, months),
        ours,
        (Peer("DuckDB self-join", self_join, target),),
        agree,
    )
    for users, months, target in [(8326, 36, 7), (100_000, 2, 14)]
]
