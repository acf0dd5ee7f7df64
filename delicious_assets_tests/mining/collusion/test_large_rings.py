"""A ring has pairs times links co-shares, which must never be in memory together."""

from datetime import UTC, datetime
from statistics import median_low

import duckdb
import numpy as np
import polars as pl

from delicious_assets.compute.engine import session
from delicious_assets.mining.collusion import find_collusion, merge_join
from delicious_assets.mining.collusion.taste_and_gaps import median_gaps

START = int(datetime(2021, 8, 1, tzinfo=UTC).timestamp())
DAY = 86_400


def as_posts(users, bookmarks, seconds):
    posts = pl.DataFrame({"user_id": users, "bookmark": bookmarks, "posted_at": START + np.array(seconds)})
    return posts.with_columns(
        pl.col("user_id", "bookmark").cast(pl.String), pl.from_epoch("posted_at").dt.replace_time_zone("UTC")
    ).with_columns(month=pl.col("posted_at").dt.strftime("%Y-%m"))


def test_a_large_ring_is_found_in_little_memory(tmp_path):
    random, accounts, links, others = np.random.default_rng(0), 200, 250, 20_000
    user, link = np.divmod(np.arange(accounts * links), links)
    seconds = random.integers(60 * DAY, size=links)[link] + random.integers(8, size=len(link))
    honest = as_posts(
        accounts + random.integers(2000, size=others),
        links + np.arange(others),
        random.integers(60 * DAY, size=others),
    )
    posts = pl.concat([as_posts(user, link, seconds), honest])
    with (
        duckdb.connect(config={"threads": 2}) as connection,
        session(connection, folder=tmp_path, memory=150_000_000),
    ):
        rings = find_collusion(posts).rings
    # Of the differences between two uniform draws from 8 seconds, 34% are below 2 and 53% are up to 2.
    assert rings.select("size", "flagged_pairs", "posts", "median_gap_seconds").rows() == [
        (200, 19_900, 50_000, 2)
    ]


def test_median_gaps_agree_with_a_plain_loop_when_accounts_come_in_many_blocks(monkeypatch):
    random = np.random.default_rng(1)
    user, link = np.divmod(random.choice(6 * 40, 150, replace=False), 40)
    posts = as_posts(user, link, random.integers(60, size=150) * DAY + random.integers(7200, size=150))
    close = posts.with_columns(tag_set=random.integers(2, size=150))
    pairs = pl.DataFrame(
        [(str(a), str(b)) for a in range(6) for b in range(a)], ["quieter", "busier"], orient="row"
    ).with_row_index("pair")
    expected, rows = [], close.to_dicts()
    for pair, a, b in pairs.rows():
        gaps = []
        for x, y in ((x, y) for x in rows for y in rows if (x["user_id"], y["user_id"]) == (a, b)):
            gap = abs(x["posted_at"] - y["posted_at"]).total_seconds()
            if x["bookmark"] == y["bookmark"]:
                gaps += [gap] * (x["month"] == y["month"] or gap <= 14 * DAY)
            else:
                gaps += [gap] * (x["tag_set"] == y["tag_set"] and gap <= 3600)
        expected.append((pair, median_low(gaps)))
    monkeypatch.setattr(merge_join, "block_bytes", lambda: 8000)
    assert median_gaps(posts, close, pairs).rows() == expected
