"""Parses and names periods of the calendar: a year, a month, an ISO week, a day, or a range of those."""

import calendar
import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, TypeAlias
from zoneinfo import ZoneInfo

from delicious_assets.compute.engine import Query, Rows, literal, sql
from delicious_assets.errors import InputError

CalendarUnit: TypeAlias = Literal["year", "month", "week", "day"]

_RANGE = ".."
_PATTERN = re.compile(r"([12]\d{3})(?:-W(\d\d?)|-(\d\d?)(?:-(\d\d?))?)?", re.ASCII | re.IGNORECASE)
_FORMS = (
    "Write a year (2020), a month (2020-07), an ISO week (2021-W51), a day (2020-07-14) "
    "or a range (2015..2017)."
)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class CalendarPeriod:
    """A run of `length` whole years, months, ISO weeks or days in a time zone."""

    unit: CalendarUnit
    first_day: date
    time_zone: str = "UTC"
    length: int = 1

    @property
    def last_day(self) -> date:
        """The last day that belongs to the period."""
        return _add_units(self.first_day, self.unit, self.length) - _DAY

    @property
    def start(self) -> datetime:
        """The first instant, in UTC."""
        return datetime.combine(self.first_day, time(), ZoneInfo(self.time_zone)).astimezone(UTC)

    @property
    def end(self) -> datetime:
        """The first instant after the period, in UTC."""
        return self.after.start

    @property
    def months(self) -> tuple[str, str]:
        """The first and the last month that the period touches, as in a `month` column."""
        return f"{self.first_day:%Y-%m}", f"{self.last_day:%Y-%m}"

    @property
    def name(self) -> str:
        """The text that `parse_period` reads, such as "2017-07"."""
        if self.length > 1:
            return _RANGE.join(end.name for end in self._ends())
        pattern = {"year": "%Y", "month": "%Y-%m", "week": "%G-W%V", "day": "%Y-%m-%d"}[self.unit]
        return self.first_day.strftime(pattern)

    @property
    def label(self) -> str:
        """The name for a sentence, such as "July 2017" or "week 51 of 2021"."""
        if self.length > 1:
            return " to ".join(end.label for end in self._ends())
        day = self.first_day
        month = f"{calendar.month_name[day.month]} {day.year}"
        week = f"week {day.isocalendar().week} of {day.isocalendar().year}"
        return {"year": str(day.year), "month": month, "week": week, "day": f"{day.day} {month}"}[self.unit]

    @property
    def before(self) -> "CalendarPeriod":
        """The period of as many units that ends where this one starts."""
        return replace(self, first_day=_add_units(self.first_day, self.unit, -self.length))

    @property
    def after(self) -> "CalendarPeriod":
        """The period of as many units that starts where this one ends."""
        return replace(self, first_day=self.last_day + _DAY)

    @property
    def parts(self) -> list["CalendarPeriod"]:
        """A range's units, a year's months, or the days of a month or a week. A day has no parts."""
        if self.length > 1:
            return periods_between(self.first_day, self.last_day, self.unit, self.time_zone)
        unit: CalendarUnit = "month" if self.unit == "year" else "day"
        return (
            [] if self.unit == "day" else periods_between(self.first_day, self.last_day, unit, self.time_zone)
        )

    def condition(self, column: str = "posted_at") -> str:
        """Return SQL that is true if the instant in `column` lies in the period."""
        start, end = (f"TIMESTAMPTZ {literal(at.isoformat())}" for at in (self.start, self.end))
        return f"({column} >= {start} AND {column} < {end})"

    def select(self, posts: Rows) -> Query:
        """Select the period's rows by `posted_at`. Their `month` lets DuckDB skip other months' files."""
        first, last = map(literal, self.months)
        return sql(f"FROM posts WHERE month BETWEEN {first} AND {last} AND {self.condition()}", posts=posts)

    def _ends(self) -> list["CalendarPeriod"]:
        """Return the first and the last unit."""
        return [period_of(day, self.unit, self.time_zone) for day in (self.first_day, self.last_day)]


def parse_period(text: str, time_zone: str = "UTC") -> CalendarPeriod:
    """Read "2020", "2020-07", "2021-W51", "2020-07-14" or a range such as "2015..2017", ends included.

    Raise InputError for any other text. A range between two kinds of unit counts months or days.
    """
    ends = [_parse_unit(end.strip(), text, time_zone) for end in text.split(_RANGE, 1)]
    first, last = ends[0], ends[-1]
    if last.last_day < first.first_day:
        raise InputError(f"The period {text!r} ends before it starts. Write {last.name}{_RANGE}{first.name}.")
    units = {first.unit, last.unit}
    unit: CalendarUnit = first.unit if len(units) == 1 else "month" if units == {"year", "month"} else "day"
    length = _count_units(first.first_day, last.last_day, unit)
    return CalendarPeriod(unit, first.first_day, time_zone, length)


def period_of(when: date | datetime, unit: CalendarUnit, time_zone: str = "UTC") -> CalendarPeriod:
    """Return the year, month, week or day that holds a local date, or an instant with a time zone."""
    day = when.astimezone(ZoneInfo(time_zone)).date() if isinstance(when, datetime) else when
    starts = {
        "year": day.replace(month=1, day=1),
        "month": day.replace(day=1),
        "week": day - day.weekday() * _DAY,
        "day": day,
    }
    return CalendarPeriod(unit, starts[unit], time_zone)


def periods_between(
    first: date | datetime, last: date | datetime, unit: CalendarUnit, time_zone: str = "UTC"
) -> list[CalendarPeriod]:
    """List the years, months, weeks or days from the one that holds `first` to the one that holds `last`."""
    start, end = (period_of(when, unit, time_zone).first_day for when in (first, last))
    return [
        CalendarPeriod(unit, _add_units(start, unit, number), time_zone)
        for number in range(_count_units(start, end, unit))
    ]


def study_time_zone(sources: Rows) -> str:
    """Return the time zone of a study's months, from its table `sources`."""
    return str(sql("SELECT coalesce(min(time_zone), 'UTC') FROM sources", sources=sources).value())


def _parse_unit(part: str, text: str, time_zone: str) -> CalendarPeriod:
    """Read one year, month, week or day. An error quotes the whole `text` that it is part of."""
    match = _PATTERN.fullmatch(part)
    if not match:
        raise InputError(f"{text!r} is not a period. {_FORMS}")
    year, week, month, day = match.groups()
    unit: CalendarUnit = "week" if week else "day" if day else "month" if month else "year"
    try:
        if week:
            return CalendarPeriod(unit, date.fromisocalendar(int(year), int(week), 1), time_zone)
        return CalendarPeriod(unit, date(int(year), int(month or 1), int(day or 1)), time_zone)
    except ValueError:
        raise InputError(f"{text!r} is not a period: the calendar has no {unit} {part}. {_FORMS}") from None


def _add_units(start: date, unit: CalendarUnit, count: int) -> date:
    """Return the first day of the unit that lies `count` units after the one that begins on `start`."""
    if unit in ("week", "day"):
        return start + count * (7 if unit == "week" else 1) * _DAY
    year, month = divmod(12 * start.year + start.month - 1 + count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, 1) if year >= date.min.year else date.min


def _count_units(start: date, last: date, unit: CalendarUnit) -> int:
    """Count the units from the one that begins on `start` to the one that holds `last`."""
    days, months = (last - start).days, 12 * (last.year - start.year) + last.month - start.month
    return 1 + {"year": months // 12, "month": months, "week": days // 7, "day": days}[unit]
