"""Each month's posts that could be co-shares, with all that the null model needs to know about them."""

from itertools import chain

import numpy as np
import polars as pl

from delicious_assets.compute.codes import encode
from delicious_assets.compute.engine import Query, Rows, has_column, sql
from delicious_assets.compute.months import map_monthly_frames
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.mining.collusion.co_shares import DAY, HOUR, SECOND, neighbours
from delicious_assets.mining.collusion.months import Codes, Integers, Mask
from delicious_assets.mining.collusion.settings import DEFAULTS, CollusionSettings

# So many other posts within ten minutes on either side are an import, or a script's backlog.
_BULK_POSTS, _BULK_WINDOW = 20, 600 * SECOND
# A clock's tick holds unrelated posts by several accounts, and this part of all those in its hour of the day.
_TICK_ACCOUNTS, _TICK_SHARE = 3, 0.2
PERIODS = ("hour", "day", "month")
_COUNTS = [f"{whose}{period}_posts" for whose in ("user_", "") for period in PERIODS]
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(["month", "user_id", "bookmark"], pl.String()),
        "posted_at": pl.Datetime("us", "UTC"),
        "tag_set": pl.Int64(),
        "habit": pl.Float64(),
        "is_bulk": pl.Boolean(),
        **dict.fromkeys(_COUNTS, pl.Int64()),
    }
)


def close_posts(posts: Rows, *, settings: CollusionSettings = DEFAULTS) -> Query:
    """The rows of the close_posts table. A month's rows depend on its own posts alone.

    Its first and last hour are kept whole, since their co-shares may lie in another month.
    """
    tag_set = (
        "if(len(tags) > 1, (hash(tags) >> 1)::BIGINT, NULL)" if has_column(posts, "tags") else "NULL::BIGINT"
    )
    rows = sql(
        f"SELECT month, user_id, bookmark, posted_at, {tag_set} AS tag_set FROM posts",
        posts=posts,
    )
    months = map_monthly_frames(lambda month: _close(month, settings.crowd), rows)
    return SpillBuffer(chain([_SCHEMA.to_frame()], months)).rows()


def _close(posts: pl.DataFrame, crowd: int) -> pl.DataFrame:
    user, bookmark, time = encode(posts["user_id"]), encode(posts["bookmark"]), _times(posts)
    is_timed = ~_is_tick(bookmark, user, time)
    is_edge = (time <= time.min() + HOUR) | (time >= time.max() - HOUR)
    has_company = np.zeros(len(posts), np.bool_)
    has_company[is_timed] = neighbours(bookmark[is_timed], user[is_timed], time[is_timed], HOUR) > 0

    counts = {}
    periods: list[Integers] = [time // HOUR, time // DAY, np.zeros_like(time)]
    for name, period in zip(PERIODS, periods, strict=True):
        counts[f"{name}_posts"] = _frequencies(period)
        counts[f"user_{name}_posts"] = _frequencies(period * len(user) + user)
    posts = posts.with_row_index("row").with_columns(
        user=user,
        is_edge=is_edge,
        is_kept=is_timed & (has_company | is_edge),
        is_bulk=neighbours(user, user, time, _BULK_WINDOW) >= _BULK_POSTS,
        **counts,
    )
    tagged = _rare_tag_sets(posts.filter(pl.Series(is_timed & ~has_company)), crowd)
    kept = posts.drop("tag_set").join(tagged, "row", how="left")
    return (
        kept.filter(pl.col("is_kept") | pl.col("tag_set").is_not_null()).select(_SCHEMA.names()).cast(_SCHEMA)
    )


def _is_tick(bookmark: Codes, user: Codes, time: Integers) -> Mask:
    """Whether a post's time is only the tick of a coarse clock, as midnight is where a source gives dates.

    Posts of one bookmark at one instant do not make a tick, or a punctual ring would hide behind its own.
    """
    second = time % DAY // SECOND
    is_alone = neighbours(bookmark, user, time, 0) == 0
    alone = np.bincount(second[is_alone], minlength=DAY // SECOND).reshape(24, -1)
    is_heaped = (alone > _TICK_SHARE * alone.sum(axis=1, keepdims=True)).ravel()[second] & is_alone
    seconds, _ = np.divmod(np.unique(second[is_heaped] * len(user) + user[is_heaped]), len(user))
    is_tick: Mask = np.bincount(seconds, minlength=alone.size)[second] >= _TICK_ACCOUNTS
    return is_tick


def _rare_tag_sets(posts: pl.DataFrame, crowd: int) -> pl.DataFrame:
    """Row, tag_set and habit, for the uses of a set that from 2 to `crowd` accounts used.

    An account's uses count once an hour. Those that it repeats are all kept, for they are the chances that it
    had to meet another account, and missed.
    """
    time, own = pl.col("posted_at"), ("tag_set", "user")
    days = (time.max() - time.min()).dt.total_microseconds() / DAY + 1
    uses = (
        posts.lazy()
        .drop_nulls("tag_set")
        .filter(pl.col("tag_set").is_duplicated() | pl.col("is_edge"))
        .with_columns(accounts=pl.col("user").n_unique().over("tag_set"))
        .filter(pl.col("accounts") <= crowd, (pl.col("accounts") > 1) | pl.col("is_edge"))
        .sort("posted_at", "bookmark")
        .filter(pl.struct(*own, time.dt.truncate("1h")).is_first_distinct())
        .with_columns(habit=((pl.len() - 1) / days).over(own))
        .collect()
    )
    has_company = neighbours(encode(uses["tag_set"]), uses["user"].to_numpy(), _times(uses), HOUR) > 0
    kept = uses.filter(pl.Series(has_company) | pl.col("is_edge") | (pl.col("habit") > 0))
    return kept.select("row", "tag_set", "habit")


def _frequencies(values: Integers) -> Integers:
    codes = encode(pl.Series(values))
    return np.bincount(codes)[codes]


def _times(posts: pl.DataFrame) -> Integers:
    return posts["posted_at"].dt.epoch("us").to_numpy()
