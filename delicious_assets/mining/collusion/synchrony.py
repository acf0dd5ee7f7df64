"""This module finds and tests the pairs of accounts that post the same items within an hour or less."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.codes import encode
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import thread_map
from delicious_assets.mining.collusion.census import Census
from delicious_assets.mining.collusion.close_posts import PERIODS
from delicious_assets.mining.collusion.co_share_runs import MIN_CO_SHARES, WAKING_DAY, PostArrays, score_runs
from delicious_assets.mining.collusion.co_shares import (
    DAY,
    HOUR,
    WINDOWS,
    PostStream,
    count_co_shares,
    count_neighbours,
    positions_by_code,
)
from delicious_assets.mining.collusion.month_index import Codes, CsrLists, Floats, Integers

_PAIRS_PER_TASK = 2000
_CONVERSATION_POSTS = 10


@dataclass(frozen=True, eq=False)
class CoShareIndex:
    """This index holds the close posts of all months as one stream, to find and test co-sharing pairs."""

    stream: PostStream
    posts: PostArrays
    in_time: CsrLists
    """This lists the stream positions of each account's posts, in order of time."""
    crowd: int

    def candidates(self, limit: int) -> tuple[pl.DataFrame, int]:
        """Return the `limit` pairs (a, b) whose co-shares most exceed chance, and the uncut count."""
        # Each post uses the widest window that holds at most `crowd` posts of its item.
        low = high = np.arange(len(self.stream.user), dtype=np.int32)
        for window in WINDOWS:
            first, end = self.stream.spans(window)
            is_uncrowded = end - first <= self.crowd
            low, high = np.where(is_uncrowded, first, low), np.where(is_uncrowded, end, high)
        totals = np.bincount(self.stream.user, high - low)
        kept, count = pl.DataFrame(schema={"a": pl.Int64, "b": pl.Int64, "surprise": pl.Float64}), 0
        for block in count_co_shares(self.stream, (low, high), min_shared=MIN_CO_SHARES):
            a, b, shared = block.T
            found = pl.DataFrame(
                {"a": a, "b": b, "surprise": shared * np.log(shared * totals.sum() / (totals[a] * totals[b]))}
            )
            kept, count = pl.concat([kept, found]), count + len(found)
            if len(kept) > limit:
                kept = kept.top_k(limit, by=["surprise", "a", "b"])
        return kept.drop("surprise"), count

    def score(self, a: Integers, b: Integers, taste: Floats, company: Floats) -> tuple[Floats, Integers]:
        """Test each pair (a, b), and return (p-values, co-share counts), both as pairs by windows."""
        p_values = np.ones((len(a), len(WINDOWS)))
        counts = np.zeros(p_values.shape, np.int64)
        by_user = self.stream.by_user

        def score_batch(first: int) -> None:
            """Fill in the results of the batch of pairs that starts at `first`."""
            part = slice(first, first + _PAIRS_PER_TASK)
            score_runs(
                self.posts, by_user, self.in_time, np.array(WINDOWS), self.crowd,
                a[part], b[part], taste[part], company[part], p_values[part], counts[part],
            )  # fmt: skip

        thread_map(score_batch, range(0, len(a), _PAIRS_PER_TASK))
        return p_values, counts


def build_co_share_index(close: Rows, census: Census, *, crowd: int) -> CoShareIndex:
    """Load all months of close_posts into one index, in which co-shares can cross the ends of months."""
    # A month that has just begun has not seen most of its accounts, so the previous month's count is a floor.
    accounts = pl.col("accounts")
    months = census.months.with_columns(pl.max_horizontal(accounts, accounts.shift()))
    rows = sql(
        """
        SELECT code::INTEGER AS user, epoch_us(posted_at) AS time, hash(bookmark) AS bookmark, tag_set,
            coalesce(habit, 0)::FLOAT AS habit, is_bulk, month_number::INTEGER AS month,
            accounts::INTEGER AS accounts, COLUMNS('_posts$')::INTEGER
        FROM close JOIN users USING (user_id) JOIN months USING (month)
        """,
        close=close,
        users=census.users.select("user_id", "code"),
        months=months,
    ).pl()
    rows = rows.sort("time", "user", "bookmark")
    user, time, bookmark = rows["user"].to_numpy(), rows["time"].to_numpy(), encode(rows["bookmark"])
    # A post is matched by its bookmark if another post of that is near, and otherwise by its tags. For posts
    # at a month's edge, this can be decided only now that the months are joined.
    by_tags = rows["tag_set"].is_not_null().to_numpy() & (count_neighbours(bookmark, user, time, HOUR) == 0)
    item: Codes = np.where(by_tags, len(rows) + encode(rows["tag_set"].fill_null(0)), bookmark)
    stream = PostStream.from_arrays(item, user, time)

    def column(name: str) -> Codes:
        """Return a column of `rows` in stream order."""
        return rows[name].to_numpy()[stream.rows]

    neighbours = np.column_stack([high - low - 1 for low, high in map(stream.spans, WINDOWS)])
    in_minute, in_hour = neighbours[:, 1], neighbours[:, -1]
    # Tags that many accounts use all through an hour are a conversation, such as a game or a live event. Each
    # of them is then treated like a habit of posting at a random moment within that hour.
    is_conversation = (in_hour >= _CONVERSATION_POSTS) & (2 * in_minute < in_hour)
    habit = np.maximum(column("habit"), is_conversation * np.float32(WAKING_DAY / (2 * HOUR)))
    posts = PostArrays(
        item=stream.item,
        time=stream.time,
        neighbours=neighbours,
        habit=habit * by_tags[stream.rows],
        is_bulk=rows["is_bulk"].to_numpy()[stream.rows],
        accounts=column("accounts"),
        period=np.stack([stream.time // HOUR, stream.time // DAY, column("month")], dtype=np.int32),
        user_posts=np.stack([column(f"user_{period}_posts") for period in PERIODS]),
        all_posts=np.stack([column(f"{period}_posts") for period in PERIODS]),
    )
    position = np.empty_like(stream.rows)
    position[stream.rows] = np.arange(len(rows))
    starts, in_time = positions_by_code(user)
    return CoShareIndex(stream, posts, (starts, position[in_time]), crowd)
