"""Tell what a sampled cell holds: a time, a number, an address, a record or a flag."""

import re
import warnings
from collections.abc import Sequence
from datetime import UTC, datetime

TIME = re.compile(
    r"\s*(\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}|1\d{9}(\d{3})*(\.\d+)?$|\w{3},? .*\d:\d\d)"
)
"""This matches the start of a cell that can only be a time."""
NUMBER = re.compile(r"\s*[-+]?[\d.]+(e[-+]?\d+)?\s*$", re.IGNORECASE)
ADDRESS = re.compile(r"(\W*|c\(\W)https?://")
CLOCK = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?$")
FLAG = re.compile(r"(?i)(true|false)$")
RECORD = re.compile(r"""\{\s*(u?["'][^"']*["']\s*:|\}$)""")
RECORDS = re.compile(r"""\[\s*\{""")
HASHTAG = re.compile(r"(?<![\w&/])[#＃][^\W\d]")
HTML = re.compile(r"<(p|div|br|span)\b[^<>]*>|<a\s[^<>]*href=")

_EPOCH = re.compile(r"([89]\d{8}|1\d{9})(\d{3}){0,3}(\.\d+)?$")
_OTHER_DATE = re.compile(
    r"(?i)\d\d?[-/.]\d\d?[-/.]\d\d\b|\d{4}[-/.]\d\d?[-/.]\d|(19|20)\d\d[01]\d[0-3]\d(\d{6})?$|[34]\d{4}\.\d+$"
    r"|(?=.{0,20}\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)).{3,30}\b(19|20)\d\d\b.{0,20}$"
)
_ZONE = re.compile(r"\d:\d\d(\.\d+)? ?(Z\b|[-+]\d\d|(?![AP]M)[A-Z]{3,4}\b)")
_QUARTER_HOUR, _DAY = 900, 86_400


def is_time(cell: str) -> bool:
    """Tell whether a cell has a date, in any of the usual spellings."""
    return len(cell) < 70 and bool(TIME.match(cell) or _EPOCH.match(cell) or _OTHER_DATE.match(cell))


def has_time_of_day(cell: str) -> bool:
    """Tell whether a time says more than its date."""
    return ":" in cell or bool(_EPOCH.match(cell))


def is_absolute(cell: str) -> bool:
    """Tell whether a time is one instant wherever it is read: it has a zone, or counts from 1970."""
    return bool(_EPOCH.match(cell) or _ZONE.search(cell))


def are_same_times(one: Sequence[str], other: Sequence[str]) -> bool:
    """Tell whether two columns give the same times, though perhaps in two zones or as a date and a time."""

    def is_same(first: str, second: str) -> bool:
        gaps = [abs(a - b) for a in _readings(first) for b in _readings(second)]
        if not (has_time_of_day(first) and has_time_of_day(second)):
            return any(gap < 1.5 * _DAY for gap in gaps)
        return any(gap <= 14 * 3600 and (gap + 60) % _QUARTER_HOUR < 120 for gap in gaps)

    pairs = [pair for pair in zip(one, other, strict=True) if all(map(is_time, pair))][:20]
    return bool(pairs) and all(first == second or is_same(first, second) for first, second in pairs)


def are_earlier(one: Sequence[str], other: Sequence[str]) -> bool:
    """Tell whether one of the first times in a column is before the time beside it in another."""
    pairs = [pair for pair in zip(one, other, strict=True) if all(map(is_time, pair))][:20]
    return any(a < b for first, second in pairs for a in _readings(first) for b in _readings(second))


def _readings(cell: str) -> set[float]:
    """Return the seconds since 1970 that a time may mean, with either its day or its month first."""
    if epoch := _EPOCH.match(cell):
        return {float(epoch[1])}
    from dateutil import parser

    try:
        with warnings.catch_warnings(action="ignore"):  # dateutil warns of zones that it does not know.
            times = [
                parser.parse(cell, default=datetime(2000, 1, 1), dayfirst=first) for first in (False, True)
            ]
        return {time.replace(tzinfo=time.tzinfo or UTC).timestamp() for time in times}
    except (ValueError, ArithmeticError):
        return set()
