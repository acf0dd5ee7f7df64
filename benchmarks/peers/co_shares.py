"""Co-shares within a minute, against coordination-network-toolkit and two range joins in DuckDB.

All count every co-share, so ours runs without the search's limit on crowds. All start from the same frame
and return the pairs with two or more. The toolkit is no dependency: install it where Python can import it.
"""

import os
import sqlite3
import sys
import time
from contextlib import closing, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.peers.case import Case, Peer
from delicious_assets.compute.codes import encode, encode_in_order
from delicious_assets.compute.engine import sql
from delicious_assets.mining.collusion.co_shares import PostStream, count_co_shares

WINDOW, MIN_SHARED = 60, 2
COLUMNS = ["user_a", "user_b", "shared"]


def make(small: bool, size: int = 3_000_000) -> pl.DataFrame:
    """A synthetic month. Links follow Zipf's law and last for hours; ten more go viral in an hour."""
    size = 20_000 if small else size
    random = np.random.default_rng(0)
    users, viral = size // 15, size // 150
    activity, popularity = random.lognormal(0, 1, users), 1 / (200 + np.arange(size))
    link = np.append(
        random.choice(size, size - 10 * viral, p=popularity / popularity.sum()),
        size + np.arange(10).repeat(viral),
    )
    delay = random.exponential(np.where(link < size, 6 * 3600, 3600))
    posts = pl.DataFrame(
        {
            "user_id": random.choice(users, size, p=activity / activity.sum()),
            "bookmark": link,
            "second": (random.uniform(0, 30 * 86_400, size + 10)[link] + delay).astype(np.int64),
        }
    )
    posts = posts.sort("second").unique(["user_id", "bookmark"], keep="first", maintain_order=True)
    return posts.with_columns(pl.col("user_id", "bookmark").cast(pl.String))


def ours(posts: pl.DataFrame) -> pl.DataFrame:
    ids, user = encode_in_order(posts["user_id"])
    stream = PostStream.from_arrays(encode(posts["bookmark"]), user, posts["second"].to_numpy())
    a, b, shared = np.concatenate([*count_co_shares(stream, stream.spans(WINDOW), min_shared=MIN_SHARED)]).T
    return pl.DataFrame(
        [ids.gather(a).alias("user_a"), ids.gather(b).alias("user_b"), pl.Series("shared", shared)]
    )


def range_join(posts: pl.DataFrame) -> pl.DataFrame:
    return _join("posts a JOIN posts b USING (bookmark)", posts)


def bucketed_join(posts: pl.DataFrame) -> pl.DataFrame:
    """Each post meets only those of its own minute and the two beside it, which a viral link needs."""
    return _join(
        f"""(SELECT *, second // {WINDOW} + unnest([-1, 0, 1]) AS bucket FROM posts) a
        JOIN (SELECT *, second // {WINDOW} AS bucket FROM posts) b USING (bookmark, bucket)""",
        posts,
    )


def _join(source: str, posts: pl.DataFrame) -> pl.DataFrame:
    return sql(
        f"""SELECT a.user_id AS user_a, b.user_id AS user_b, count(*) AS shared FROM {source}
        WHERE a.user_id < b.user_id AND b.second BETWEEN a.second - {WINDOW} AND a.second + {WINDOW}
        GROUP BY ALL HAVING shared >= {MIN_SHARED}""",
        posts=posts,
    ).pl()


def toolkit(posts: pl.DataFrame) -> pl.DataFrame:
    """It counts in child processes, whose CPU time and memory the comparison does not see."""
    from coordination_network_toolkit.compute_networks import compute_co_link_network
    from coordination_network_toolkit.preprocess import preprocess_data

    messages = (
        (number, user, user, None, None, "", second, [link])
        for number, (user, link, second) in enumerate(posts.iter_rows())
    )
    with TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        path, started = str(Path(folder, "posts.db")), time.perf_counter()
        preprocess_data(path, messages)
        print(
            f"The toolkit loaded {len(posts):,} posts in {time.perf_counter() - started:.1f} s.",
            file=sys.stderr,
        )
        compute_co_link_network(path, WINDOW, n_threads=os.cpu_count(), min_edge_weight=MIN_SHARED)
        with closing(sqlite3.connect(path)) as database:
            rows = database.execute("SELECT * FROM co_link_network WHERE user_1 < user_2").fetchall()
    return pl.DataFrame(rows, COLUMNS, orient="row")


def agree(our: pl.DataFrame, their: pl.DataFrame) -> bool:
    return not our.is_empty() and our.sort(COLUMNS).equals(their.sort(COLUMNS))


CASES = [
    Case(
        "co-shares within a minute, 3 million posts",
        make,
        ours,
        (
            Peer("DuckDB range join", range_join, 2),
            Peer("DuckDB range join by buckets", bucketed_join, 2),
            Peer("coordination-network-toolkit", toolkit, 10),
        ),
        agree,
    )
]
