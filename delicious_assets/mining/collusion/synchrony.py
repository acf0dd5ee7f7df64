"""The time scales from seconds to an hour: which pairs co-share, and how unlikely that is."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.codes import encode
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import thread_map
from delicious_assets.mining.collusion.census import Census
from delicious_assets.mining.collusion.close import PERIODS
from delicious_assets.mining.collusion.co_shares import (
    DAY,
    HOUR,
    WINDOWS,
    Stream,
    count_co_shares,
    grouped,
    neighbours,
)
from delicious_assets.mining.collusion.months import Codes, Floats, Integers, Lists
from delicious_assets.mining.collusion.runs import MIN_CO_SHARES, Posts, score_runs

_PAIRS_A_TASK = 2000


@dataclass(frozen=True, eq=False)
class Timeline:
    """The close posts of the whole history, as one stream in which no month ends."""

    stream: Stream
    posts: Posts
    in_time: Lists
    """The positions of each account's posts, in order of time."""
    crowd: int

    def candidates(self, limit: int) -> tuple[pl.DataFrame, int]:
        """The `limit` pairs (a, b) whose co-shares most exceed their part of all, and how many exist."""
        # Each post looks as far as it can without meeting a crowd.
        low = high = np.arange(len(self.stream.user), dtype=np.int32)
        for window in WINDOWS:
            first, end = self.stream.spans(window)
            is_open = end - first <= self.crowd
            low, high = np.where(is_open, first, low), np.where(is_open, end, high)
        met = np.bincount(self.stream.user, high - low)
        kept, count = pl.DataFrame(schema={"a": pl.Int64, "b": pl.Int64, "surprise": pl.Float64}), 0
        for block in count_co_shares(self.stream, (low, high), min_shared=MIN_CO_SHARES):
            a, b, shared = block.T
            found = pl.DataFrame(
                {"a": a, "b": b, "surprise": shared * np.log(shared * met.sum() / (met[a] * met[b]))}
            )
            kept, count = pl.concat([kept, found]), count + len(found)
            if len(kept) > limit:
                kept = kept.top_k(limit, by=["surprise", "a", "b"])
        return kept.drop("surprise"), count

    def score(self, a: Integers, b: Integers, taste: Floats) -> tuple[Floats, Integers]:
        """Pairs by windows: a p-value, and the co-shares."""
        p_values = np.ones((len(a), len(WINDOWS)))
        counts = np.zeros(p_values.shape, np.int64)
        by_user = self.stream.by_user

        def task(first: int) -> None:
            part = slice(first, first + _PAIRS_A_TASK)
            score_runs(
                self.posts, by_user, self.in_time, np.array(WINDOWS), self.crowd,
                a[part], b[part], taste[part], p_values[part], counts[part],
            )  # fmt: skip

        thread_map(task, range(0, len(a), _PAIRS_A_TASK))
        return p_values, counts


def timeline(close: Rows, census: Census, *, crowd: int) -> Timeline:
    """Join the months of close_posts."""
    # A month that has only just begun has not yet seen most of its accounts.
    accounts = pl.col("accounts")
    months = census.months.with_columns(pl.max_horizontal(accounts, accounts.shift()))
    rows = sql(
        """
        SELECT code::INTEGER AS user, epoch_us(posted_at) AS time, hash(bookmark) AS bookmark, tag_set,
            coalesce(habit, 0)::FLOAT AS habit, is_bulk, serial::INTEGER AS month,
            accounts::INTEGER AS accounts, COLUMNS('_posts$')::INTEGER
        FROM close JOIN users USING (user_id) JOIN months USING (month)
        """,
        close=close,
        users=census.users.select("user_id", "code"),
        months=months,
    ).pl()
    rows = rows.sort("time", "user", "bookmark")
    user, time, bookmark = rows["user"].to_numpy(), rows["time"].to_numpy(), encode(rows["bookmark"])
    # A post counts once: by its bookmark if that has company, which at a month's edge is only now known.
    by_tags = rows["tag_set"].is_not_null().to_numpy() & (neighbours(bookmark, user, time, HOUR) == 0)
    item: Codes = np.where(by_tags, len(rows) + encode(rows["tag_set"].fill_null(0)), bookmark)
    stream = Stream.of(item, user, time)

    def column(name: str) -> Codes:
        return rows[name].to_numpy()[stream.rows]

    posts = Posts(
        item=stream.item,
        time=stream.time,
        company=np.column_stack([high - low - 1 for low, high in map(stream.spans, WINDOWS)]),
        habit=(rows["habit"].to_numpy() * by_tags)[stream.rows],
        is_bulk=rows["is_bulk"].to_numpy()[stream.rows],
        accounts=column("accounts"),
        period=np.stack([stream.time // HOUR, stream.time // DAY, column("month")], dtype=np.int32),
        own=np.stack([column(f"user_{period}_posts") for period in PERIODS]),
        everyones=np.stack([column(f"{period}_posts") for period in PERIODS]),
    )
    position = np.empty_like(stream.rows)
    position[stream.rows] = np.arange(len(rows))
    starts, in_time = grouped(user)
    return Timeline(stream, posts, (starts, position[in_time]), crowd)
