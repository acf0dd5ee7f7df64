"""Times in any usual spelling, as microseconds since 1970, or null.

ISO times and numbers are read in SQL as the rows go by. Other spellings are read once each: the common ones
by DuckDB's strptime, and the rest by dateutil.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

import polars as pl

from delicious_assets.compute.engine import Query, literal, spill, sql
from delicious_assets.errors import InputError
from delicious_assets.sources.distinct import computed

_ZONE_MINUTES = {
    **dict.fromkeys(["Z", "UT", "UTC", "GMT", "WET"], 0),
    **{"EST": -300, "CST": -360, "MST": -420, "PST": -480},
    **{"EDT": -240, "CDT": -300, "MDT": -360, "PDT": -420},
    **{"BST": 60, "WEST": 60, "CET": 60, "CEST": 120, "EET": 120, "EEST": 180, "JST": 540},
}
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
_ISO_WITH_ZONE = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)"
# A spreadsheet's `E+` has lost digits, unlike the `e+` of R and Python.
_NUMBER = r"\s*-?\d{1,19}([.,]\d+)?(e\+[01]\d)?\s*"
_OFFSET = r"^(?:UTC|GMT)?([+-]?)(0?\d|1[0-4]):?(00|30|45)?(?:\.0)?$"
_NUMERIC_DATE = r"^(?:[A-Za-z]+,? )?(\d\d?)([-/. ]) ?(\d\d?)[-/. ] ?(?:\d{4}|\d\d)(?:\D|$)"
# Of feeds, of Twitter and of databases.
_WITH_OFFSET = ["%a, %d %b %Y %H:%M:%S %z", "%a %b %d %H:%M:%S %z %Y", "%Y-%m-%d %H:%M:%S %z"]
_TIMES_OF_DAY = (" %H:%M", " %H:%M:%S", "", " %I:%M %p", " %I:%M:%S %p")
_SPREADSHEET_1970 = 25_569  # The number that spreadsheets give to 1 January 1970.
_CHROME_1970 = 11_644_473_600_000_000  # Chrome counts microseconds from 1601.


@dataclass(frozen=True)
class TimeParser:
    """How one file's times are read."""

    zone: str
    date_format: str | None = None
    row_zones: tuple[str, ...] | None = None
    """If the rows have a `zone` column, which goes before `zone`: the known names in it."""
    is_day_first: bool = True

    def micros(self, column: str, sql_type: str) -> str:
        """The time in a column of any type. Null where it is left to `spelt`."""
        if sql_type == "TIMESTAMP WITH TIME ZONE":
            return f"try(epoch_us({column}))"
        if sql_type.startswith(("TIMESTAMP", "DATE")):
            return self.local(f"try_cast({column} AS TIMESTAMP)")
        return "NULL::BIGINT" if self.date_format else self._usual(f"CAST({column} AS VARCHAR)")

    def spelt(self, texts: Query, path: Path) -> Query:
        """Distinct pairs of `spelt` and `zone`, with their `micros`. `path` is for a scratch file."""
        texts = spill(texts)
        shown = f"SELECT {self._day_order('spelt')} AS shows, min(spelt) FROM t GROUP BY ALL"
        settled = self._settled_by(dict(sql(shown, t=texts).pl().drop_nulls().iter_rows()))
        known = spill(sql(f"SELECT *, {settled._common('spelt')} AS micros FROM t", t=texts))
        rare = sql(
            "SELECT spelt FROM known WHERE micros IS NULL AND regexp_matches(spelt, '\\d')", known=known
        )
        return sql(
            f"""SELECT spelt, zone,
                    coalesce(micros, epoch_us(result.wall) - result.ahead * 1000000,
                        {self.local("result.wall")}) AS micros
                FROM known LEFT JOIN rare ON spelt = given""",
            known=known,
            rare=computed(rare, settled._in_words, pl.Struct({"wall": pl.Datetime, "ahead": pl.Int64}), path),
        )

    def local(self, timestamp: str) -> str:
        """A time that was written without a zone."""
        usual = f"try(epoch_us(timezone({literal(self.zone)}, {timestamp})))"
        if self.zone == "UTC":
            usual = f"epoch_us({timestamp})"
        if self.row_zones is None:
            return usual
        named = " ".join(f"WHEN '{name}' THEN {minutes}" for name, minutes in _ZONE_MINUTES.items())
        sign, hours, minutes = (f"regexp_extract(zone, '{_OFFSET}', {group})" for group in (1, 2, 3))
        ahead = f"""CASE upper(zone) {named} ELSE if({sign} = '-', -1, 1)
            * (try_cast({hours} AS BIGINT) * 60 + coalesce(try_cast({minutes} AS BIGINT), 0)) END"""
        return f"""CASE WHEN zone IS NULL THEN {usual}
            WHEN zone IN {["", *self.row_zones]} THEN try(epoch_us(timezone(zone, {timestamp})))
            ELSE epoch_us({timestamp}) - ({ahead}) * 60000000 END"""

    def _settled_by(self, shown: dict[str, str]) -> "TimeParser":
        """The parser for a file, given an example of each `_day_order` in it.

        What the file proves goes before the setting, which may have been meant for another file.
        """
        proved, stated = shown.keys() & {"day", "month"}, _order_in(self.date_format)
        if len(proved) == 1 and stated not in proved:
            return replace(
                self, date_format=None if stated else self.date_format, is_day_first="day" in proved
            )
        if stated or not (proved or "either" in shown):
            return replace(self, is_day_first=stated != "month")
        cause = f"no date shows whether {shown.get('either')} has the day or the month first"
        if proved:
            cause = f"{shown['day']} has the day first and {shown['month']} the month"
        raise InputError(f"{cause}. Say which with --set columns.date_format=%d/%m/%Y or %m/%d/%Y")

    def _day_order(self, text: str) -> str:
        """What a date such as 03/04/2008 shows: 'day' or 'month' first, 'either', or null.

        Dates with dots have the day first wherever they are in use, so they raise no doubt.
        """
        first, second = "try_cast(d.a AS INTEGER)", "try_cast(d.b AS INTEGER)"
        shown = f"""CASE
            WHEN least({first}, {second}) NOT BETWEEN 1 AND 12 OR greatest({first}, {second}) > 31 THEN NULL
            WHEN {first} > 12 THEN 'day' WHEN {second} > 12 THEN 'month'
            WHEN {first} <> {second} AND d.mark <> '.' THEN 'either' END"""
        parts = f"regexp_extract(trim({text}), {literal(_NUMERIC_DATE)}, ['a', 'mark', 'b'])"
        is_known = f"{text} LIKE '____-%-%' OR try_cast({text} AS BIGINT) IS NOT NULL"
        if self.date_format and not _order_in(self.date_format):
            is_known += f" OR {self._as_stated(text)} IS NOT NULL"
        return f"CASE WHEN {is_known} THEN NULL ELSE {_let('d', parts, shown)} END"

    def _usual(self, text: str) -> str:
        """A CASE runs a branch only on the rows that reach it. In a LIKE, `_` is any one character."""
        local, whole = self.local(f"try_cast({text} AS TIMESTAMP)"), f"try_cast({text} AS BIGINT)"
        return f"""CASE
            WHEN {text} LIKE '____-__-_____:__:__' THEN {local}
            WHEN strlen({text}) IN (9, 10, 12, 13) AND {whole}::VARCHAR = {text}
                THEN {whole} * if(strlen({text}) < 12, 1000000, 1000)
            WHEN {text} LIKE '____-__-_____:__:__Z' THEN epoch_us(try_cast({text} AS TIMESTAMP))
            WHEN regexp_full_match({text}, '{_ISO_WITH_ZONE}') THEN epoch_us(try_cast({text} AS TIMESTAMPTZ))
            WHEN regexp_full_match({text}, '{_ISO}') THEN {local}
            WHEN regexp_full_match({text}, '{_NUMBER}')
                THEN {self._number(f"replace(trim({text}), ',', '.')")}
            END"""

    def _as_stated(self, text: str) -> str:
        parsed = f"try(try_strptime(trim({text}), {literal(self.date_format)}))"
        has_zone = "%z" in str(self.date_format).lower()
        return f"epoch_us({parsed})" if has_zone else self.local(f"{parsed}::TIMESTAMP")

    def _number(self, text: str) -> str:
        """Spreadsheet days, digits such as 20080314, Chrome's count, or seconds, ms, µs or ns since 1970.

        For the years since 1995, the ranges of these do not overlap.
        """
        day = f"make_timestamp(round((n - {_SPREADSHEET_1970}) * 86400)::BIGINT * 1000000)"
        digits = "try_strptime(n::BIGINT::VARCHAR, ['%Y%m%d', '%Y%m%d%H%M%S'])"
        return _let(
            "n",
            f"try_cast({text} AS DOUBLE)",
            f"""CASE
                WHEN n < 0 THEN 0
                WHEN n < 1e5 THEN {self.local(day)}
                WHEN n BETWEEN 19e6 AND 21e6 OR n BETWEEN 19e12 AND 21e12 THEN {self.local(digits)}
                WHEN n < 1e11 THEN (n * 1000000)::BIGINT
                WHEN n < 1e14 THEN (n * 1000)::BIGINT
                WHEN n < 1e16 THEN n::BIGINT
                WHEN n < 1e17 THEN try_cast({text} AS BIGINT) - {_CHROME_1970}
                WHEN n < 1e20 THEN (try_cast({text} AS HUGEINT) // 1000)::BIGINT END""",
        )

    def _common(self, text: str) -> str:
        """The spellings that large files are written in."""
        day = "%d/%m/" if self.is_day_first else "%m/%d/"
        numeric = [date + time for date in (day + "%y", day + "%Y", "%Y/%m/%d") for time in _TIMES_OF_DAY]
        wall = f"try_strptime(translate({text}, '.-', '//'), {numeric})"
        zoned = f"try_strptime(replace(replace({text}, ' GMT', ' +00'), ' UTC', ' +00'), {_WITH_OFFSET})"
        found = f"""CASE WHEN regexp_matches({text}, '^(\\d\\d?[-/.]\\d\\d?[-/.]|\\d{{4}}[/.])')
            THEN {self.local(wall)} ELSE epoch_us({zoned}) END"""
        stated = f"{self._as_stated(text)}, " if self.date_format else ""
        return f"coalesce({stated}{self._usual(text)}, {found})"

    def _in_words(self, text: str) -> dict[str, object] | None:
        """The time on the wall, and the seconds by which its zone is ahead if it names one."""
        from dateutil import parser

        # dateutil takes GMT+1 as POSIX does, for an hour behind.
        text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|[(\[].*[)\]]\s*$", " ", " ".join(text.split()))
        numeric = re.match(_NUMERIC_DATE, text)
        parse = partial(
            parser.parse, text, dayfirst=bool(numeric) and self.is_day_first, tzinfos=_seconds_ahead
        )
        try:
            # It fills what is missing from a default, and swaps a day and a month that do not fit.
            time = parse(default=datetime(1, 1, 1))
            is_whole = time.year > 1 and (time.day > 1 or parse(default=datetime(1, 1, 2)) == time)
            ahead = time.utcoffset()
        except (ValueError, ArithmeticError, KeyError):
            return None
        if not is_whole or (numeric and time.day != int(numeric[1 if self.is_day_first else 3])):
            return None
        return {
            "wall": time.replace(tzinfo=None),
            "ahead": None if ahead is None else int(ahead.total_seconds()),
        }


def zones_in(rows: Query) -> tuple[str, ...]:
    """The places, such as Asia/Tokyo, that a `zone` column names. DuckDB fails on a name that it lacks."""
    known = "SELECT name FROM pg_timezone_names() SEMI JOIN rows ON name = zone WHERE name LIKE '%/%'"
    return tuple(sql(known, rows=rows).pl()["name"])


def _seconds_ahead(name: str | None, offset: int | None) -> int | None:
    return _ZONE_MINUTES[name] * 60 if name and offset is None else offset


def _order_in(date_format: str | None) -> str | None:
    """Whether a format starts with the 'day' and then the month, or with the 'month' and then the day."""
    codes = "".join(re.findall("%([dmyY])", date_format or ""))
    return {"dm": "day", "md": "month"}.get(codes[:2])


def _let(name: str, value: str, body: str) -> str:
    """`body`, with `value` computed once."""
    return f"list_transform([{value}], lambda {name}: {body})[1]"
