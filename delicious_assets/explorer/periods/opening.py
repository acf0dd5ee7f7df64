"""Works out what opens a period's page: its days, what the data lack of it, and the periods around it."""

import calendar
from dataclasses import dataclass

from delicious_assets.compute.periods import CalendarPeriod, CalendarUnit, period_of, periods_between
from delicious_assets.explorer.periods.span import DataSpan

_ABOVE: dict[CalendarUnit, tuple[CalendarUnit, ...]] = {
    "year": (),
    "month": ("year",),
    "week": ("month", "year"),
    "day": ("week", "month", "year"),
}


@dataclass(frozen=True)
class PeriodOpening:
    """A period within a study's span. Only the periods that the data touch are offered as links."""

    period: CalendarPeriod
    span: DataSpan | None

    def has_data(self, period: CalendarPeriod) -> bool:
        """Tell whether the data touch a period."""
        return self.span is not None and self.span.touches(period)

    @property
    def days(self) -> str:
        """The first and last day of a week, or a day's weekday. A month or a year needs neither."""
        period = self.period
        if period.unit == "week":
            return f"Monday {period.parts[0].label} to Sunday {period.parts[-1].label}"
        return calendar.day_name[period.first_day.weekday()] if period.unit == "day" else ""

    @property
    def caveat(self) -> str:
        """Sentences on what the data lack of this period and the one before, or "" if both are whole."""
        span, period = self.span, self.period
        if span is None:
            return "This study has no posts."
        if not span.touches(period):
            return span.describe_gap(period)
        if not span.touches(period.before):
            first = f"This is the first {period.unit} of the data, so every user counts as a newcomer."
            return f"{span.describe_gap(period)} {first}".strip()
        gaps = " ".join(filter(None, map(span.describe_gap, (period, period.before))))
        return gaps and f"{gaps} So only shares are compared with the {period.unit} before, and no counts."

    @property
    def above(self) -> list[CalendarPeriod]:
        """The longer periods that hold any of this one's days."""
        period = self.period
        return [
            longer
            for unit in _ABOVE[period.unit]
            for longer in periods_between(period.first_day, period.last_day, unit, period.time_zone)
            if self.has_data(longer)
        ]

    @property
    def parts(self) -> dict[str, dict[str, CalendarPeriod]]:
        """The shorter periods by their kind and then by a short label. A month has weeks as well as days."""
        period = self.period
        if period.unit == "year":
            return {"Months": {calendar.month_abbr[part.first_day.month]: part for part in period.parts}}
        pattern = "{0:%a} {0.day}" if period.unit == "week" else "{0.day}"
        days = {pattern.format(part.first_day): part for part in period.parts}
        if period.unit != "month":
            return {"Days": days} if days else {}
        weeks = (period_of(day.first_day, "week", period.time_zone) for day in period.parts)
        return {"Weeks": {str(week.first_day.isocalendar().week): week for week in weeks}, "Days": days}
