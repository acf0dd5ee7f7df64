"""When an account posts: in floods, or on a steady beat."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, partitions, spill, sql, union
from delicious_assets.compute.kernels import kernel, run_on_each_thread
from delicious_assets.compute.sparse import Array
from delicious_assets.mining.spam.settings import SpamSettings

_SECOND = 10**6
_HOUR = 3_600 * _SECOND
_DAY = 24 * _HOUR
# Every time zone's midnight is on this grid.
_QUARTER_HOUR = 900 * _SECOND
_STAMP_SHARE = 0.01

# An import through a throttled API is steady too, at a few seconds a post.
_SHORTEST_BEAT = 10 * _SECOND
_JITTER = 0.1
# Someone who posts every day after breakfast keeps within a tenth of a day.
_MOST_JITTER = 300 * _SECOND
_STEADY_SHARE = 0.9
_BYTES_A_POST = 32
_FLOOD, _STEADY = np.uint8(1), np.uint8(2)


@dataclass(frozen=True)
class Timing:
    accounts: pl.DataFrame
    """account, flood_posts, flood_days, flood_seconds, steady_posts, beat_seconds: those with either."""
    floods: Query
    """account and time, in microseconds, of each post in a flood."""
    untimed_share: float
    """The part of all posts whose time is only a date stamp."""


def timing(posts: Rows, accounts: pl.DataFrame, settings: SpamSettings) -> Timing:
    """`accounts` has the user_id, number (`account`) and posts of those to look at."""
    stamps = _date_stamps(posts)
    # Summer time moves a stamp by an hour, in months that may have few posts.
    untimed = [(stamp + shift) % _DAY for stamp in stamps["stamp"] for shift in (-_HOUR, 0, _HOUR)]
    times = sql(
        "SELECT account, epoch_us(posted_at) AS time FROM posts JOIN accounts USING (user_id)",
        posts=posts,
        accounts=accounts.select("user_id", "account"),
    )
    found, floods = [], []
    for part in partitions(times, "account", size=int(accounts["posts"].sum()) * _BYTES_A_POST):
        marked = _mark(part, np.array([0, *untimed]), settings)
        floods.append(spill(marked.filter("is_flood").select("account", "time")))
        found.append(_by_account(marked))
    return Timing(pl.concat(found), union(floods), float(stamps["share"].sum()))


def _date_stamps(posts: Rows) -> pl.DataFrame:
    """The times of day that stand for a whole hour, day or month: those that a crowd shares."""
    return sql(
        f"""SELECT (epoch_us(posted_at) % {_DAY} + {_DAY}) % {_DAY} AS stamp,
                   count(*) / (SELECT count(*) FROM posts) AS share
            FROM posts WHERE epoch_us(posted_at) % {_QUARTER_HOUR} = 0 GROUP BY stamp
            HAVING min(user_id) < max(user_id) AND share >= {_STAMP_SHARE}""",
        posts=posts,
    ).pl()


def _mark(times: pl.DataFrame, stamps: Array, settings: SpamSettings) -> pl.DataFrame:
    """The posts that are in a flood or on a beat, each with the `gap` since its account's last."""
    account = times["account"].to_numpy()
    starts = np.append(0, np.bincount(account).cumsum())
    time, marks = np.empty(len(times), np.int64), np.zeros(len(times), np.uint8)
    _deal(account, times["time"].to_numpy(), starts.copy(), time)
    span = (settings.min_posts - 1) * settings.flood_seconds * _SECOND
    run_on_each_thread(_mark_runs, starts, time, stamps, settings.min_posts, float(span), marks)
    places = np.flatnonzero(marks)
    owners = np.searchsorted(starts, places, "right") - 1
    return pl.DataFrame(
        {
            "account": pl.Series(owners, dtype=times["account"].dtype),
            "time": time[places],
            "gap": pl.Series(time[places] - time[places - 1]).set(pl.Series(places == starts[owners]), None),
            "is_flood": marks[places] & _FLOOD > 0,
            "is_steady": marks[places] & _STEADY > 0,
        }
    )


@kernel()
def _deal(accounts: Array, times: Array, free: Array, dealt: Array) -> None:
    for post, account in enumerate(accounts):
        dealt[free[account]] = times[post]
        free[account] += 1


@kernel()
def _mark_runs(
    lane: int, lanes: int, starts: Array, times: Array, stamps: Array, run: int, span: float, marks: Array
) -> None:
    """Sort each account's times, and mark every `run` posts in a row that are quick, or steady."""
    for account in range(lane, len(starts) - 1, lanes):
        own, marked = (
            times[starts[account] : starts[account + 1]],
            marks[starts[account] : starts[account + 1]],
        )
        own.sort()
        # Of the posts before each: those with an exact time, and those of them on a beat.
        timed, beats = np.zeros((2, len(own) + 1), np.int32)
        flooded = steadied = 0
        for post in range(len(own)):
            is_timed, is_on_beat = own[post] % _DAY not in stamps, False
            if is_timed and post > 1:
                gap, before = own[post] - own[post - 1], own[post - 1] - own[post - 2]
                is_on_beat = gap >= _SHORTEST_BEAT and abs(gap - before) <= min(gap * _JITTER, _MOST_JITTER)
            end, first = post + 1, post + 1 - run
            timed[end], beats[end] = timed[post] + is_timed, beats[post] + is_on_beat
            if first < 0:
                continue
            if own[post] - own[first] <= span and timed[end] - timed[first] > run / 2:
                marked[max(first, flooded) : end] |= _FLOOD
                flooded = end
            # The first two posts of a run have no two gaps to compare.
            if beats[end] - beats[first + 2] >= _STEADY_SHARE * (run - 2):
                marked[max(first, steadied) : end] |= _STEADY
                steadied = end


def _by_account(marked: pl.DataFrame) -> pl.DataFrame:
    flood = pl.col("time").filter("is_flood")
    return marked.group_by("account").agg(
        flood_posts=flood.len(),
        # Counted from the first, so that one import across midnight is one day.
        flood_days=((flood - flood.min()) // _DAY).n_unique(),
        flood_seconds=(flood.max() - flood.min()) / _SECOND,
        steady_posts=pl.col("is_steady").sum(),
        beat_seconds=pl.col("gap").filter("is_steady").median() / _SECOND,
    )
