"""This module chooses the unit in which a study's time is counted, and the spans that are compared."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, literal, spill, sql
from delicious_assets.compute.months import MonthCache, months_of, summarize_by_month
from delicious_assets.errors import TooLittleData

MIN_PAST_WINDOWS = 3
# The most recent window is compared with this many earlier windows of the same width.
RECENT_PAST_WINDOWS = 4
_MAX_DAYS_FOR_HOURLY = 120
_MICROSECONDS_PER_DAY = 86_400 * 10**6
# No two time zones differ by more hours than this.
_MAX_ZONE_HOURS = 26


class Spans(NamedTuple):
    """These are the lengths of time, in periods, that go with one unit of time."""

    widths: tuple[int, ...]
    """Bursts are sought in windows of these widths, the widest first."""
    past: int
    """A window is compared with this many periods before it."""
    recent_width: int
    """This many of the last periods count as now."""
    step: int
    """A burst's kind is judged from steps of this many periods around it. It is one of `widths`."""
    date_format: str
    """A period is written in this strftime format."""


_SPANS = {
    "hour": Spans((96, 48, 24, 8, 4, 2, 1), 28 * 24, 7 * 24, 48, "%Y-%m-%d %H:00"),
    "day": Spans((28, 14, 7, 4, 2, 1), 182, 91, 28, "%Y-%m-%d"),
    "month": Spans((3, 2, 1), 12, 6, 2, "%Y-%m"),
}


@dataclass(frozen=True)
class Calendar:
    """A calendar numbers a study's hours, days or months from 0, in local time."""

    period: str
    origin: datetime
    """The first period starts at this local time."""
    time_zone: str
    periods: int
    month_starts: dict[str, int]
    """This gives the time of each month's first tagged post, in microseconds since the epoch."""

    @property
    def spans(self) -> Spans:
        """Return the window widths and other lengths that go with this calendar's unit."""
        return _SPANS[self.period]

    @property
    def widths(self) -> list[int]:
        """Return the burst widths that are short enough to leave room for a past in this study."""
        return [width for width in self.spans.widths if width * (1 + MIN_PAST_WINDOWS) <= self.periods]

    @property
    def blocks(self) -> list[range]:
        """Split the ticks into runs as long as the widest window. Bursts are sought and cached by block."""
        size = self.spans.widths[0]
        return [range(first, min(first + size, self.periods)) for first in range(0, self.periods, size)]

    @property
    def recent_width(self) -> int:
        """Return how many of the last periods count as now, which is at most a fifth of the study."""
        return min(self.spans.recent_width, max(1, self.periods // (1 + RECENT_PAST_WINDOWS)))

    @property
    def warm_up(self) -> int:
        """Return the number of periods at the start of the study in which no tag counts as new."""
        return min(self.spans.past, self.periods // 10)

    @property
    def cache_facts(self) -> list[str]:
        """Return everything that decides a post's tick, for use in cache keys."""
        return [self.period, str(self.origin), self.time_zone]

    @property
    def tick_sql(self) -> str:
        """Return SQL for the number of the period that holds `posted_at`."""
        if self.period != "month":
            local_time = _local_time_sql(self.time_zone)
            return f"date_diff('{self.period}', TIMESTAMP '{self.origin}', {local_time})::INTEGER"
        # The posts' own months set the boundaries, because their time zone may not have been given.
        first = np.datetime64(self.origin, "M")
        months = " ".join(
            f"WHEN epoch_us(posted_at) >= {start} THEN {(np.datetime64(month) - first).astype(int)}"
            for month, start in reversed(self.month_starts.items())
        )
        return f"CASE {months} END"

    def month_range(self, first: int, end: int) -> tuple[str, str]:
        """Return the first and last month that could hold ticks `first` up to `end`, in any time zone."""
        unit = {"hour": "h", "day": "D", "month": "M"}[self.period]
        ends = (np.datetime64(self.origin).astype(f"M8[{unit}]") + np.array([first, end])).astype("M8[h]")
        slack = np.array([0, -1] if self.period == "month" else [-_MAX_ZONE_HOURS, _MAX_ZONE_HOURS])
        earliest, latest = map(str, (ends + slack).astype("M8[M]"))
        return earliest, latest

    def label_sql(self, tick: str) -> str:
        """Return SQL that formats the SQL expression `tick` as its period's date."""
        start = f"TIMESTAMP '{self.origin}' + INTERVAL ({tick}) {self.period}"
        return f"strftime({start}, '{self.spans.date_format}')"


def choose_calendar(posts: Rows, requested_period: str | None, time_zone: str, cache: MonthCache) -> Calendar:
    """Return a calendar in the requested unit, or else in one that suits the study's length.

    A coarser unit is used if the posts' times are only precise to the day or the month.
    """
    facts = dict.fromkeys(months_of(posts), time_zone)
    months = (
        summarize_by_month(cache, "clock", posts, partial(_summarize_times, time_zone), facts).pl()
        if facts
        else pl.DataFrame()
    )
    if months.is_empty():
        raise TooLittleData("No post has a tag.")
    days = months.select((pl.max("last") - pl.min("first")) / _MICROSECONDS_PER_DAY).item()
    period = requested_period or ("hour" if days <= _MAX_DAYS_FOR_HOURLY else "day")
    # Times are coarse if most posts have exactly the time of the first post of their month, or of their day.
    has_only_months, has_only_days = months.select(
        pl.sum("at_first", "at_first_of_day") / pl.sum("posts") > 0.5
    ).row(0)
    period = "month" if has_only_months else "day" if period == "hour" and has_only_days else period

    first, last = ("earliest", "latest") if period != "month" else ("(month || '-01')::TIMESTAMP",) * 2
    extent = f"""SELECT date_trunc('{period}', min({first}))::TIMESTAMP,
        1 + date_diff('{period}', min({first}), max({last})) FROM months"""
    origin, periods = sql(extent, months=months).pl().row(0)
    if periods <= MIN_PAST_WINDOWS:
        raise TooLittleData(f"The posts' times cover fewer than {1 + MIN_PAST_WINDOWS} {period}s.")
    return Calendar(
        period, origin, time_zone, periods, dict(months.select("month", "first").sort("month").rows())
    )


def _summarize_times(time_zone: str, posts: Query) -> Query:
    """Summarize each month's tagged posts: their number, and their first and last time, in UTC and local.

    `at_first` counts the posts at the month's first instant, and `at_first_of_day` those at their day's.
    """
    tagged = spill(sql("SELECT month, posted_at FROM posts WHERE len(tags) > 0", posts=posts))
    return sql(
        f"""WITH days AS (
                SELECT month, epoch_us(posted_at) // {_MICROSECONDS_PER_DAY} AS day, count(*) AS posts,
                    min(posted_at) AS first, max(posted_at) AS last,
                    min({_local_time_sql(time_zone)}) AS earliest, max({_local_time_sql(time_zone)}) AS latest
                FROM tagged GROUP BY ALL
            ), firsts AS (
                SELECT days.month, day, count(*) AS at_first
                FROM tagged JOIN days ON posted_at = first AND tagged.month = days.month GROUP BY ALL
            )
            SELECT month, sum(posts)::BIGINT AS posts, epoch_us(min(first)) AS first,
                epoch_us(max(last)) AS last, min(earliest) AS earliest, max(latest) AS latest,
                arg_min(at_first, day) AS at_first, sum(at_first)::BIGINT AS at_first_of_day
            FROM days JOIN firsts USING (month, day) GROUP BY month""",
        tagged=tagged,
    )


def _local_time_sql(time_zone: str) -> str:
    """Return SQL for `posted_at` as a timestamp in the given time zone."""
    return (
        "make_timestamp(epoch_us(posted_at))"
        if time_zone == "UTC"
        else f"timezone({literal(time_zone)}, posted_at)"
    )
