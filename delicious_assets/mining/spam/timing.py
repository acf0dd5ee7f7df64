"""This module finds accounts that post in floods (seconds apart) or on a steady beat (at equal gaps)."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, partitions, spill, sql, union
from delicious_assets.compute.kernels import Array, kernel, run_on_each_thread
from delicious_assets.mining.spam.settings import SpamSettings

_SECOND = 10**6
_HOUR = 3_600 * _SECOND
_DAY = 24 * _HOUR
# Midnight in every time zone falls on a quarter of an hour in UTC.
_QUARTER_HOUR = 900 * _SECOND
_PLACEHOLDER_MIN_FRACTION = 0.01

# An import through a throttled API is steady too, at a few seconds a post.
_SHORTEST_BEAT = 10 * _SECOND
_JITTER = 0.1
# The allowed jitter is capped, because a person who posts daily after breakfast stays within a tenth of a
# day.
_MAX_JITTER = 300 * _SECOND
_STEADY_FRACTION = 0.9
_BYTES_PER_POST = 32
_FLOOD, _STEADY = np.uint8(1), np.uint8(2)


@dataclass(frozen=True)
class Timing:
    """This holds the floods and steady beats that were found in the accounts' posting times."""

    accounts: pl.DataFrame
    """Each account with a flood or a steady beat has one row.

    The columns are account, flood_posts, flood_days, flood_seconds, steady_posts and beat_seconds.
    """
    floods: Query
    """Each post in a flood has one row, with account and time (in microseconds)."""
    untimed_share: float
    """This fraction of all posts has a placeholder time of day, such as midnight, and no exact time."""


def find_floods_and_beats(posts: Rows, accounts: pl.DataFrame, settings: SpamSettings) -> Timing:
    """Find the runs of posts that each account made very quickly or at very regular gaps.

    `accounts` has the user_id, integer code (`account`) and posts of the accounts to examine.
    """
    placeholders = _placeholder_times(posts)
    # Summer time moves a placeholder by an hour, in months that may have too few posts to reveal it.
    untimed = [
        (time_of_day + shift) % _DAY
        for time_of_day in placeholders["time_of_day"]
        for shift in (-_HOUR, 0, _HOUR)
    ]
    times = sql(
        "SELECT account, epoch_us(posted_at) AS time FROM posts JOIN accounts USING (user_id)",
        posts=posts,
        accounts=accounts.select("user_id", "account"),
    )
    found, floods = [], []
    for part in partitions(times, "account", size=int(accounts["posts"].sum()) * _BYTES_PER_POST):
        marked = _flood_and_steady_posts(part, np.array([0, *untimed]), settings)
        floods.append(spill(marked.filter("is_flood").select("account", "time")))
        found.append(_summarize_by_account(marked))
    return Timing(pl.concat(found), union(floods), float(placeholders["share"].sum()))


def _placeholder_times(posts: Rows) -> pl.DataFrame:
    """Find the round times of day, such as midnight, that many posts have in place of an exact time.

    The columns are time_of_day, in microseconds, and share, the fraction of all posts at that time.
    """
    rows = sql(
        f"SELECT user_id, (epoch_us(posted_at) % {_DAY} + {_DAY}) % {_DAY} AS time_of_day FROM t", t=posts
    )
    common = sql(
        f"""SELECT time_of_day, count(*) / (SELECT count(*) FROM rows) AS share FROM rows
            WHERE time_of_day % {_QUARTER_HOUR} = 0 GROUP BY time_of_day
            HAVING share >= {_PLACEHOLDER_MIN_FRACTION}""",
        rows=rows,
    ).pl()
    # One account's schedule is no placeholder. Reading the users is slow, so it waits until it is needed.
    shared = """SELECT time_of_day, share FROM rows JOIN common USING (time_of_day)
        GROUP BY ALL HAVING min(user_id) < max(user_id)"""
    return sql(shared, rows=rows, common=common).pl() if len(common) else common


def _flood_and_steady_posts(times: pl.DataFrame, placeholders: Array, settings: SpamSettings) -> pl.DataFrame:
    """Return the posts in a flood or on a steady beat, as account, time, gap, is_flood and is_steady.

    `gap` is the time since the account's previous post.
    """
    account = times["account"].to_numpy()
    starts = np.append(0, np.bincount(account).cumsum())
    time, marks = np.empty(len(times), np.int64), np.zeros(len(times), np.uint8)
    _fill_times_by_account(account, times["time"].to_numpy(), starts.copy(), time)
    span = (settings.min_posts - 1) * settings.flood_seconds * _SECOND
    run_on_each_thread(_mark_runs, starts, time, placeholders, settings.min_posts, float(span), marks)
    positions = np.flatnonzero(marks)
    owners = np.searchsorted(starts, positions, "right") - 1
    return pl.DataFrame(
        {
            "account": pl.Series(owners, dtype=times["account"].dtype),
            "time": time[positions],
            "gap": pl.Series(time[positions] - time[positions - 1]).set(
                pl.Series(positions == starts[owners]), None
            ),
            "is_flood": marks[positions] & _FLOOD > 0,
            "is_steady": marks[positions] & _STEADY > 0,
        }
    )


@kernel()
def _fill_times_by_account(accounts: Array, times: Array, cursor: Array, grouped: Array) -> None:
    """Fill `grouped` with `times` grouped by account, by counting sort. `cursor` is each one's next slot."""
    for post, account in enumerate(accounts):
        grouped[cursor[account]] = times[post]
        cursor[account] += 1


@kernel()
def _mark_runs(
    lane: int,
    lanes: int,
    starts: Array,
    times: Array,
    placeholders: Array,
    run: int,
    span: float,
    marks: Array,
) -> None:
    """Sort each account's times in place, and set the flood and steady bits in `marks`.

    Every `run` consecutive posts are a flood if they lie within `span` and most have an exact time. They are
    steady if nearly all their gaps match the previous gap. Thread `lane` of `lanes` takes every `lanes`-th
    account.
    """
    for account in range(lane, len(starts) - 1, lanes):
        own_times, own_marks = (
            times[starts[account] : starts[account + 1]],
            marks[starts[account] : starts[account + 1]],
        )
        own_times.sort()
        # These prefix sums count the posts with an exact time, and those of them that are on a beat.
        timed, beats = np.zeros((2, len(own_times) + 1), np.int32)
        flood_end = steady_end = 0
        for post in range(len(own_times)):
            is_timed, is_on_beat = own_times[post] % _DAY not in placeholders, False
            if is_timed and post > 1:
                gap, previous_gap = (
                    own_times[post] - own_times[post - 1],
                    own_times[post - 1] - own_times[post - 2],
                )
                is_on_beat = gap >= _SHORTEST_BEAT and abs(gap - previous_gap) <= min(
                    gap * _JITTER, _MAX_JITTER
                )
            end, first = post + 1, post + 1 - run
            timed[end], beats[end] = timed[post] + is_timed, beats[post] + is_on_beat
            if first < 0:
                continue
            if own_times[post] - own_times[first] <= span and timed[end] - timed[first] > run / 2:
                own_marks[max(first, flood_end) : end] |= _FLOOD
                flood_end = end
            # The first two posts of a run have no two gaps to compare.
            if beats[end] - beats[first + 2] >= _STEADY_FRACTION * (run - 2):
                own_marks[max(first, steady_end) : end] |= _STEADY
                steady_end = end


def _summarize_by_account(marked: pl.DataFrame) -> pl.DataFrame:
    """Total the marked posts into each account's flood posts, days and span, steady posts and median gap."""
    flood = pl.col("time").filter("is_flood")
    return marked.group_by("account").agg(
        flood_posts=flood.len(),
        # Days are counted from the first flood post, so that one import across midnight is one day.
        flood_days=((flood - flood.min()) // _DAY).n_unique(),
        flood_seconds=(flood.max() - flood.min()) / _SECOND,
        steady_posts=pl.col("is_steady").sum(),
        beat_seconds=pl.col("gap").filter("is_steady").median() / _SECOND,
    )
