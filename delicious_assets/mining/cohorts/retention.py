"""Estimates how long each cohort's users stay.

A user leaves at the post before their first long silence. Their last post would not do, because the longer
the data run, the more users come back, and an old cohort's retention would keep changing.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.cohorts.joining import with_period
from delicious_assets.mining.cohorts.settings import DEFAULTS, CohortSettings

MIN_USERS = 5
YEAR = 365

_DAYS_OF_FIRST_YEAR = (1, 2, 3, 7, 14, 30, 60, 90, 180, 270)
_DAY_MICROSECONDS = 86_400_000_000
_Z_95, _TAIL_95 = 1.96, 0.025


def cohort_retention(
    posts: Rows, time_zone: str = "UTC", *, settings: CohortSettings = DEFAULTS
) -> pl.DataFrame:
    """Return each cohort's Kaplan-Meier curve, with the columns of the table `cohort_retention`.

    Raise TooLittleData if no cohort has five users who joined early enough to be seen to leave.
    """
    stays = _user_stays(with_period(posts, time_zone), settings.silence_days)
    curves = [
        _cohort_curve(cohort)
        for cohort in stays.sort("cohort").partition_by("cohort")
        if len(cohort) >= MIN_USERS
    ]
    if not any(map(len, curves)):
        raise TooLittleData(
            f"It takes a silence of {settings.silence_days:,} days (cohorts.silence_days) to tell that a "
            f"user has left, and no cohort has {MIN_USERS} users who joined that long before the last post."
        )
    return pl.concat(curves).with_columns(silence_days=pl.lit(settings.silence_days, pl.Int64))


def _user_stays(posts: Rows, silence_days: int) -> pl.DataFrame:
    """Return each user's cohort, the `days` they stayed, whether they then left, and `observed_days`.

    Observation ends one silence before the last post, since nobody can be seen to leave after that. A user
    who is still there is censored then, and one who joins later is left out.
    """
    silence = silence_days * _DAY_MICROSECONDS
    # No long silence fits within a block of that length, so only each block's first and last post matter.
    return sql(
        f"""WITH blocks AS MATERIALIZED (
                SELECT user_id, min(period) AS period, min(time) AS earliest, max(time) AS latest
                FROM (SELECT *, epoch_us(posted_at) AS time FROM posts)
                GROUP BY user_id, floor(time / {silence})),
            gaps AS (
                SELECT *, lead(earliest) OVER (PARTITION BY user_id ORDER BY earliest) AS next_post,
                    coalesce(next_post, data_end) - latest AS gap
                FROM blocks, (SELECT max(latest) AS data_end FROM blocks)),
            users AS (
                SELECT min(period) AS cohort, min(earliest) AS joined, max(data_end) - {silence} AS horizon,
                    min(latest) FILTER (gap > {silence}) AS left_at
                FROM gaps GROUP BY user_id)
            SELECT cohort, (coalesce(left_at, horizon) - joined) / {_DAY_MICROSECONDS} AS days,
                left_at IS NOT NULL AS has_left, (horizon - joined) / {_DAY_MICROSECONDS} AS observed_days
            FROM users WHERE joined < horizon""",
        posts=posts,
    ).pl()


def _cohort_curve(stays: pl.DataFrame) -> pl.DataFrame:
    """Read one cohort's Kaplan-Meier estimate at fixed days, for as long as it is known."""
    lengths = np.sort(stays["days"].to_numpy())
    times, leavers = np.unique(stays.filter("has_left")["days"].to_numpy(), return_counts=True)
    present = len(lengths) - np.searchsorted(lengths, times)
    survival = np.append(1, np.cumprod(1 - leavers / present))
    greenwood = np.append(0, np.cumsum(leavers / (present * np.maximum(present - leavers, 1))))

    longest = stays["observed_days"].to_numpy().max()
    days = np.array([*_DAYS_OF_FIRST_YEAR, *range(YEAR, int(longest) + 1, YEAR)], dtype=np.int64)
    step = np.searchsorted(times, days, side="right")
    at_risk = len(lengths) - np.searchsorted(lengths, days, side="right")
    low, high = _interval(survival[step], greenwood[step], at_risk, len(lengths))
    curve = pl.DataFrame({"days": days, "retained": survival[step], "low": low, "high": high})
    return curve.select(
        pl.lit(stays["cohort"][0]).alias("cohort"),
        pl.all(),
        users=pl.lit(len(stays), pl.Int64),
        at_risk=pl.Series(at_risk, dtype=pl.Int64),
    ).filter(pl.col("days") <= longest, (pl.col("at_risk") > 0) | (pl.col("retained") == 0))


def _interval(
    survival: NDArray[np.float64], greenwood: NDArray[np.float64], at_risk: NDArray[np.intp], users: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the log-log 95% interval. Where nobody or everybody has left, it is the exact binomial one."""
    with np.errstate(divide="ignore", invalid="ignore"):
        power = np.exp(_Z_95 * np.sqrt(greenwood) / -np.log(survival))
        low = np.where(survival == 1, _TAIL_95 ** (1 / at_risk), survival**power)
        high = np.where(survival == 0, 1 - _TAIL_95 ** (1 / users), survival ** (1 / power))
    return low, high
