"""Finds the time that a study's posts span, and how much of a period that covers."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from delicious_assets.compute.engine import sql
from delicious_assets.compute.periods import CalendarPeriod, parse_period, period_of
from delicious_assets.errors import InputError
from delicious_assets.views.snapshot import Snapshot

LAST_WEEK = "last-week"
"""The name that stands for the latest week that the data cover to its end."""

# No post falls on a period's very first or last instant, so this much may be missing at either end.
_SLACK_SHARE, _MOST_SLACK = 0.01, timedelta(days=1)


@dataclass(frozen=True)
class DataSpan:
    """The instants of a study's first and last post."""

    first: datetime
    last: datetime
    time_zone: str

    def touches(self, period: CalendarPeriod) -> bool:
        """Tell whether any of the period lies between the first and the last post."""
        return period.start <= self.last and self.first < period.end

    def starts_within(self, period: CalendarPeriod) -> bool:
        """Tell whether the data lack the beginning of the period."""
        return self.first - period.start > _slack(period)

    def ends_within(self, period: CalendarPeriod) -> bool:
        """Tell whether the data lack the end of the period. A post without a clock time covers its day."""
        day_end = period_of(self.last, "day", self.time_zone).end
        return period.end - (self.last if self._has_clock(self.last) else day_end) > _slack(period)

    def covers(self, period: CalendarPeriod) -> bool:
        """Tell whether the data cover the whole period."""
        return not (self.starts_within(period) or self.ends_within(period))

    def describe_gap(self, period: CalendarPeriod) -> str:
        """Say what the data lack of a period, or return "" if they cover it."""
        first, last = self._describe(self.first), self._describe(self.last)
        if not self.touches(period):
            return f"The data do not cover {period.label}: they run from {first} to {last}."
        edges = [f"begin on {first}"] * self.starts_within(period)
        edges += [f"end on {last}"] * self.ends_within(period)
        return f"The data cover only part of {period.label}: they {' and '.join(edges)}." if edges else ""

    def last_week(self) -> CalendarPeriod:
        """Return the latest week that the data cover to its end, or else the only week that they touch."""
        week = period_of(self.last, "week", self.time_zone)
        return week.before if self.ends_within(week) and self.touches(week.before) else week

    def _has_clock(self, instant: datetime) -> bool:
        """Tell whether an instant is other than local midnight, which is how a bare date is stored."""
        return instant.astimezone(ZoneInfo(self.time_zone)).time() != time()

    def _describe(self, instant: datetime) -> str:
        """Write an instant as its local day, with the time if it has one."""
        clock = f" at {instant.astimezone(ZoneInfo(self.time_zone)):%H:%M}" * self._has_clock(instant)
        return period_of(instant, "day", self.time_zone).label + clock


def monthly_posts(snapshot: Snapshot) -> dict[str, int]:
    """Return the number of posts in each month that has any, in order, without reading a post."""
    snapshot.table("posts")  # This raises NotBuilt if there is no such table.
    parts = snapshot.manifests["posts"].parts
    return {month: parts[month].rows for month in sorted(parts) if parts[month].rows}


@lru_cache(1)
def data_span(snapshot: Snapshot) -> DataSpan | None:
    """Return the span of a study's posts, from its first and last month, or None if it has no posts."""
    if not (months := list(monthly_posts(snapshot))):
        return None
    ends = sql(
        "SELECT (SELECT min(posted_at) FROM earliest), (SELECT max(posted_at) FROM latest)",
        earliest=snapshot.in_months("posts", months[0], months[0]),
        latest=snapshot.in_months("posts", months[-1], months[-1]),
    )
    first, last = ends.pl().row(0)
    return DataSpan(first, last, snapshot.time_zone)


def find_period(snapshot: Snapshot, typed: str) -> CalendarPeriod:
    """Return the year, month, week or day that a page's name gives, or raise InputError."""
    if typed == LAST_WEEK:
        if span := data_span(snapshot):
            return span.last_week()
        raise InputError("This study has no posts, and so no last week. Name a week, such as 2021-W51.")
    period = parse_period(typed, snapshot.time_zone)
    if period.length > 1:
        raise InputError(
            f"{period.name} is a range, and a page shows one year, month, week or day. "
            "`delicious compare --periods` compares ranges."
        )
    return period


def _slack(period: CalendarPeriod) -> timedelta:
    """Return how much of a period may be missing at one end while it still counts as whole."""
    return min(_SLACK_SHARE * (period.end - period.start), _MOST_SLACK)
