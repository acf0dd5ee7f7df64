"""This module selects each month's posts that could be co-shares, with the counts that their test needs."""

from itertools import chain

import numpy as np
import polars as pl

from delicious_assets.compute.codes import encode
from delicious_assets.compute.engine import Query, Rows, has_column, sql
from delicious_assets.compute.months import map_monthly_frames
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.mining.collusion.co_shares import DAY, HOUR, SECOND, count_neighbours
from delicious_assets.mining.collusion.month_index import Codes, Integers, Mask
from delicious_assets.mining.collusion.settings import DEFAULTS, CollusionSettings

# A post with this many others by its account within ten minutes is part of an import or a script's backlog.
BULK_POSTS, _BULK_WINDOW = 20, 600 * SECOND
# A second of the day counts as a rounded time if at least this many accounts made unrelated posts in it, and
# it holds more than this fraction of the unrelated posts in its hour of the day.
_ROUNDED_MIN_ACCOUNTS, _ROUNDED_MIN_FRACTION = 3, 0.2
PERIODS = ("hour", "day", "month")
_COUNT_COLUMNS = [f"{whose}{period}_posts" for whose in ("user_", "") for period in PERIODS]
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(["month", "user_id", "bookmark"], pl.String()),
        "posted_at": pl.Datetime("us", "UTC"),
        "tag_set": pl.Int64(),
        "habit": pl.Float64(),
        "is_bulk": pl.Boolean(),
        **dict.fromkeys(_COUNT_COLUMNS, pl.Int64()),
    }
)


def find_close_posts(posts: Rows, *, settings: CollusionSettings = DEFAULTS) -> Query:
    """Return the rows of the close_posts table: the posts that could be co-shares.

    A month's rows depend only on that month's posts. The first and last hour of its posts are therefore kept
    whole, because their co-shares may lie in another month.
    """
    tag_set = (
        "if(len(tags) > 1, (hash(tags) >> 1)::BIGINT, NULL)" if has_column(posts, "tags") else "NULL::BIGINT"
    )
    rows = sql(
        f"SELECT month, user_id, bookmark, posted_at, {tag_set} AS tag_set FROM posts",
        posts=posts,
    )
    months = map_monthly_frames(
        lambda some: _close_posts_in_months(some, settings.crowd), rows, joins_small=True
    )
    return SpillBuffer(chain([_SCHEMA.to_frame()], months)).rows()


def _close_posts_in_months(posts: pl.DataFrame, crowd: int) -> pl.DataFrame:
    """Return the close_posts rows for some whole months, with post counts by hour, day and month."""
    month, time = encode(posts["month"]), _epoch_microseconds(posts)
    # A name has another code in each month, so that no month sees the posts of another.
    user, bookmark = (_encode_by_month(encode(posts[name]), month) for name in ("user_id", "bookmark"))
    has_exact_time = ~_has_rounded_time(month, bookmark, user, time)
    first, last = np.full((2, month.max() + 1), [[time.max()], [time.min()]])
    np.minimum.at(first, month, time)
    np.maximum.at(last, month, time)
    is_edge = (time <= first[month] + HOUR) | (time >= last[month] - HOUR)
    has_neighbour = np.zeros(len(posts), np.bool_)
    has_neighbour[has_exact_time] = (
        count_neighbours(bookmark[has_exact_time], user[has_exact_time], time[has_exact_time], HOUR) > 0
    )

    counts = {}
    periods: list[Integers] = [time // HOUR, time // DAY, np.zeros_like(time)]
    for name, period in zip(PERIODS, periods, strict=True):
        counts[f"{name}_posts"] = _occurrence_counts(period * len(user) + month)
        counts[f"user_{name}_posts"] = _occurrence_counts(period * len(user) + user)
    posts = posts.with_row_index("row").with_columns(
        user=user,
        month_code=month,
        is_edge=is_edge,
        is_kept=has_exact_time & (has_neighbour | is_edge),
        is_bulk=pl.Series(_is_bulk(user, time)),
        **counts,
    )
    tag_set_uses = _uses_of_rare_tag_sets(posts.filter(pl.Series(has_exact_time & ~has_neighbour)), crowd)
    with_tag_sets = posts.drop("tag_set").join(tag_set_uses, "row", how="left")
    return (
        with_tag_sets.filter(pl.col("is_kept") | pl.col("tag_set").is_not_null())
        .select(_SCHEMA.names())
        .cast(_SCHEMA)
    )


def _encode_by_month(values: Codes, month: Codes) -> Codes:
    """Return a code for each combination of a value's code and its month's."""
    months = int(month.max(initial=0)) + 1
    return values if months == 1 else encode(pl.Series(values.astype(np.int64) * months + month))


def _is_bulk(user: Codes, time: Integers) -> Mask:
    """Tell for each post whether its account made `BULK_POSTS` others around it."""
    is_bulk: Mask = np.bincount(user)[user] > BULK_POSTS
    busy = user[is_bulk]
    is_bulk[is_bulk.copy()] = count_neighbours(busy, busy, time[is_bulk], _BULK_WINDOW) >= BULK_POSTS
    return is_bulk


def _has_rounded_time(month: Codes, bookmark: Codes, user: Codes, time: Integers) -> Mask:
    """Tell for each post whether its time was rounded by the source, as when every date becomes midnight.

    A rounded time shows as a second of the day on which unrelated posts pile up. Posts of one bookmark at one
    instant are not counted, because a punctual ring would otherwise get its own posts ignored.
    """
    second = _encode_by_month((time % DAY // SECOND).astype(np.int32), month)
    hour = 24 * month + time % DAY // HOUR
    is_unrelated = count_neighbours(bookmark, user, time, 0) == 0
    in_second, in_hour = (np.bincount(unit, is_unrelated)[unit] for unit in (second, hour))
    is_in_spike = (in_second > _ROUNDED_MIN_FRACTION * in_hour) & is_unrelated
    spikes = np.unique(second[is_in_spike].astype(np.int64) * len(user) + user[is_in_spike]) // len(user)
    is_rounded: Mask = np.bincount(spikes, minlength=second.max() + 1)[second] >= _ROUNDED_MIN_ACCOUNTS
    return is_rounded


def _uses_of_rare_tag_sets(posts: pl.DataFrame, crowd: int) -> pl.DataFrame:
    """Return row, tag_set and habit for the posts whose exact set of tags 2 to `crowd` accounts used.

    Each month counts by itself. `habit` is the account's other uses of the set per day, and an
    account's uses count once an hour. A use is kept in three cases:

    - Another account used the set within an hour.
    - It lies within an hour of the month's first or last post. One account is then enough, because the other
      may be in the adjacent month.
    - The account repeats the set. The test needs the times that it could have coincided and did not.
    """
    time, set_and_user = pl.col("posted_at"), ("set_code", "user")
    days = (time.max() - time.min()).dt.total_microseconds() / DAY + 1
    posts = posts.drop_nulls("tag_set")
    uses = (
        posts.lazy()
        .with_columns(set_code=_encode_by_month(encode(posts["tag_set"]), posts["month_code"].to_numpy()))
        .filter(pl.col("set_code").is_duplicated() | pl.col("is_edge"))
        .with_columns(accounts=pl.col("user").n_unique().over("set_code"))
        .filter(pl.col("accounts") <= crowd, (pl.col("accounts") > 1) | pl.col("is_edge"))
        .sort("posted_at", "bookmark")
        .filter(pl.struct(*set_and_user, time.dt.truncate("1h")).is_first_distinct())
        .with_columns(habit=((pl.len() - 1) / days).over(set_and_user))
        .collect()
    )
    has_neighbour = (
        count_neighbours(
            uses["set_code"].to_numpy(), uses["user"].to_numpy(), _epoch_microseconds(uses), HOUR
        )
        > 0
    )
    kept = uses.filter(pl.Series(has_neighbour) | pl.col("is_edge") | (pl.col("habit") > 0))
    return kept.select("row", "tag_set", "habit")


def _occurrence_counts(values: Integers) -> Integers:
    """Return, for each element, how many times its value occurs in the array."""
    codes = encode(pl.Series(values))
    return np.bincount(codes)[codes]


def _epoch_microseconds(posts: pl.DataFrame) -> Integers:
    """Return each post's time in microseconds since 1970."""
    return posts["posted_at"].dt.epoch("us").to_numpy()
