"""The unit in which a study's time is counted, and the spans that are compared in it."""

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
# Now is compared with this many spans of its own length.
RECENT_REACH = 4
_MOST_DAYS_IN_HOURS = 120
_DAY = 86_400 * 10**6
# No two zones are further apart.
_ZONE_HOURS = 26


class Spans(NamedTuple):
    """In periods."""

    widths: tuple[int, ...]
    """Of the windows in which a burst is sought, the widest first."""
    past: int
    """What a window is compared with."""
    recent: int
    """What counts as now."""
    label: str
    """How a period is written."""


# From fine to coarse.
_SPANS = {
    "hour": Spans((96, 48, 24, 8, 4, 2, 1), 28 * 24, 7 * 24, "%Y-%m-%d %H:00"),
    "day": Spans((28, 14, 7, 4, 2, 1), 182, 91, "%Y-%m-%d"),
    "month": Spans((3, 2, 1), 12, 6, "%Y-%m"),
}


@dataclass(frozen=True)
class Calendar:
    """Numbers the periods from 0, in local time."""

    period: str
    origin: datetime
    """The start of the first period."""
    time_zone: str
    periods: int
    month_starts: dict[str, int]
    """For each month with a tagged post, the time of the first, in microseconds."""

    @property
    def spans(self) -> Spans:
        return _SPANS[self.period]

    @property
    def widths(self) -> list[int]:
        """Those that leave room for a past."""
        return [width for width in self.spans.widths if width * (1 + MIN_PAST_WINDOWS) <= self.periods]

    @property
    def blocks(self) -> list[range]:
        """The periods, in runs as long as the widest window. Bursts are sought, and remembered, by these."""
        size = self.spans.widths[0]
        return [range(first, min(first + size, self.periods)) for first in range(0, self.periods, size)]

    @property
    def recent(self) -> int:
        return min(self.spans.recent, max(1, self.periods // (1 + RECENT_REACH)))

    @property
    def opening(self) -> int:
        """The first periods, in which no tag counts as new."""
        return min(self.spans.past, self.periods // 10)

    @property
    def facts(self) -> list[str]:
        """All that decides a post's period."""
        return [self.period, str(self.origin), self.time_zone]

    @property
    def tick(self) -> str:
        """SQL for the number of a post's period."""
        if self.period != "month":
            return f"date_diff('{self.period}', TIMESTAMP '{self.origin}', {_local(self.time_zone)})::INTEGER"
        # By the posts' own months, whose zone may not have been given.
        first = np.datetime64(self.origin, "M")
        months = " ".join(
            f"WHEN epoch_us(posted_at) >= {start} THEN {(np.datetime64(month) - first).astype(int)}"
            for month, start in reversed(self.month_starts.items())
        )
        return f"CASE {months} END"

    def months(self, first: int, end: int) -> tuple[str, str]:
        """The first and the last month that may hold a post of some periods, in any zone."""
        unit = {"hour": "h", "day": "D", "month": "M"}[self.period]
        ends = (np.datetime64(self.origin).astype(f"M8[{unit}]") + np.array([first, end])).astype("M8[h]")
        slack = np.array([0, -1] if self.period == "month" else [-_ZONE_HOURS, _ZONE_HOURS])
        earliest, latest = map(str, (ends + slack).astype("M8[M]"))
        return earliest, latest

    def label(self, tick: str) -> str:
        """SQL that writes a period as a date."""
        return f"strftime(TIMESTAMP '{self.origin}' + INTERVAL ({tick}) {self.period}, '{self.spans.label}')"


def read_clock(posts: Rows, wanted: str | None, time_zone: str, cache: MonthCache) -> Calendar:
    """The period that was asked for or suits the study's length, unless the posts' times are coarser."""
    facts = dict.fromkeys(months_of(posts), time_zone)
    months = (
        summarize_by_month(cache, "clock", posts, partial(_times, time_zone), facts).pl()
        if facts
        else pl.DataFrame()
    )
    if months.is_empty():
        raise TooLittleData("No post has a tag.")
    days = months.select((pl.max("last") - pl.min("first")) / _DAY).item()
    period = wanted or ("hour" if days <= _MOST_DAYS_IN_HOURS else "day")
    # Whether most posts bear the very time of the first post of their month, or of their day.
    by_month_start, by_day = months.select(pl.sum("at_first", "at_first_of_day") / pl.sum("posts") > 0.5).row(
        0
    )
    period = "month" if by_month_start else "day" if period == "hour" and by_day else period

    first, last = ("earliest", "latest") if period != "month" else ("(month || '-01')::TIMESTAMP",) * 2
    extent = f"""SELECT date_trunc('{period}', min({first}))::TIMESTAMP,
        1 + date_diff('{period}', min({first}), max({last})) FROM months"""
    origin, periods = sql(extent, months=months).pl().row(0)
    if periods <= MIN_PAST_WINDOWS:
        raise TooLittleData(f"The posts' times cover fewer than {1 + MIN_PAST_WINDOWS} {period}s.")
    return Calendar(
        period, origin, time_zone, periods, dict(months.select("month", "first").sort("month").rows())
    )


def _times(time_zone: str, posts: Query) -> Query:
    tagged = spill(sql("SELECT month, posted_at FROM posts WHERE len(tags) > 0", posts=posts))
    return sql(
        f"""WITH days AS (
                SELECT month, epoch_us(posted_at) // {_DAY} AS day, count(*) AS posts,
                    min(posted_at) AS first, max(posted_at) AS last,
                    min({_local(time_zone)}) AS earliest, max({_local(time_zone)}) AS latest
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


def _local(time_zone: str) -> str:
    return (
        "make_timestamp(epoch_us(posted_at))"
        if time_zone == "UTC"
        else f"timezone({literal(time_zone)}, posted_at)"
    )
