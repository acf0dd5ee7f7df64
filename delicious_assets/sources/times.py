"""Parse times in any usual format into microseconds since 1970, or null.

ISO times and numbers are read in SQL as the rows go by. Other spellings are read once each: the common ones
by DuckDB's strptime, and the rest by dateutil.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

import polars as pl

from delicious_assets.compute.engine import Query, literal, spill, sql, union
from delicious_assets.errors import InputError
from delicious_assets.sources.distinct import map_distinct
from delicious_assets.sources.file_groups import for_each_source, of_sources, rows_by_source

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
# These are the formats of feeds, of Twitter and of databases.
_WITH_OFFSET = ["%a, %d %b %Y %H:%M:%S %z", "%a %b %d %H:%M:%S %z %Y", "%Y-%m-%d %H:%M:%S %z"]
_TIMES_OF_DAY = (" %H:%M", " %H:%M:%S", "", " %I:%M %p", " %I:%M:%S %p")
_WALL_TIME = pl.Struct({"wall": pl.Datetime, "ahead": pl.Int64})
_SPREADSHEET_1970 = 25_569  # Spreadsheets give this number to 1 January 1970.
_CHROME_1970 = 11_644_473_600_000_000  # Chrome counts microseconds from 1601.


@dataclass(frozen=True)
class TimeParser:
    """This parser builds the SQL that reads one file's times, given its time zone and date format."""

    zone: str
    date_format: str | None = None
    row_zones: tuple[str, ...] | None = None
    """These are the known zone names in the rows' `zone` column, if any. That column overrides `zone`."""
    is_day_first: bool = True

    def micros(self, column: str, sql_type: str) -> str:
        """Return SQL that converts a column of any type to epoch microseconds.

        It is null where `parse_texts` is needed.
        """
        if sql_type == "TIMESTAMP WITH TIME ZONE":
            return f"try(epoch_us({column}))"
        if sql_type.startswith(("TIMESTAMP", "DATE")):
            return self.localize(f"try_cast({column} AS TIMESTAMP)")
        return "NULL::BIGINT" if self.date_format else self._iso_or_number(f"CAST({column} AS VARCHAR)")

    def parse_texts(self, texts: Query, path: Path) -> Query:
        """Add `micros` to distinct rows of source_id, time_text and zone. `path` is for scratch files.

        Each source shows for itself whether its day or its month comes first.
        """
        texts = spill(texts)
        orders = (
            f"SELECT source_id, {self._day_order('time_text')} AS shows, min(time_text) FROM t GROUP BY ALL"
        )
        parsers = for_each_source(
            rows_by_source(sql(orders, t=texts)),
            lambda found: self._with_day_order({shows: text for shows, text in found if shows}),
        )
        sources: dict[TimeParser, list[int]] = {}
        for source_id, parser in parsers.items():
            sources.setdefault(parser, []).append(source_id)
        return union(
            parser._parse(of_sources(texts, ids), Path(f"{path}{n}"), is_one_file=len(ids) == 1)
            for n, (parser, ids) in enumerate(sources.items())
        )

    def _parse(self, texts: Query, path: Path, *, is_one_file: bool) -> Query:
        """Parse texts in the common formats with DuckDB's strptime, and the rest with dateutil."""
        known = spill(sql(f"SELECT *, {self._by_strptime('time_text')} AS micros FROM t", t=texts))
        rare = sql(
            "SELECT time_text FROM known WHERE micros IS NULL AND regexp_matches(time_text, '\\d')",
            known=known,
        )
        return sql(
            f"""SELECT source_id, time_text, zone,
                    coalesce(micros, epoch_us(result.wall) - result.ahead * 1000000,
                        {self.localize("result.wall")}) AS micros
                FROM known LEFT JOIN rare ON time_text = given""",
            known=known,
            rare=map_distinct(rare, self._by_dateutil, _WALL_TIME, path, may_stop=is_one_file),
        )

    def localize(self, timestamp: str) -> str:
        """Return SQL for a naive timestamp's epoch microseconds, in the row's zone or else the file's."""
        default = f"try(epoch_us(timezone({literal(self.zone)}, {timestamp})))"
        if self.zone == "UTC":
            default = f"epoch_us({timestamp})"
        if self.row_zones is None:
            return default
        named = " ".join(f"WHEN '{name}' THEN {minutes}" for name, minutes in _ZONE_MINUTES.items())
        sign, hours, minutes = (f"regexp_extract(zone, '{_OFFSET}', {group})" for group in (1, 2, 3))
        offset = f"""CASE upper(zone) {named} ELSE if({sign} = '-', -1, 1)
            * (try_cast({hours} AS BIGINT) * 60 + coalesce(try_cast({minutes} AS BIGINT), 0)) END"""
        return f"""CASE WHEN zone IS NULL THEN {default}
            WHEN zone IN {["", *self.row_zones]} THEN try(epoch_us(timezone(zone, {timestamp})))
            ELSE epoch_us({timestamp}) - ({offset}) * 60000000 END"""

    def _with_day_order(self, examples: dict[str, str]) -> "TimeParser":
        """Return a parser that knows whether day or month comes first, or raise InputError if unclear.

        `examples` maps each result of `_day_order` in the file to a date. What the file proves overrides the
        setting, which may have been meant for another file.
        """
        proved, stated = examples.keys() & {"day", "month"}, _day_order_of(self.date_format)
        if len(proved) == 1 and stated not in proved:
            return replace(
                self, date_format=None if stated else self.date_format, is_day_first="day" in proved
            )
        if stated or not (proved or "either" in examples):
            return replace(self, is_day_first=stated != "month")
        cause = f"no date shows whether {examples.get('either')} has the day or the month first"
        if proved:
            cause = f"{examples['day']} has the day first and {examples['month']} the month"
        raise InputError(f"{cause}. Say which with --set columns.date_format=%d/%m/%Y or %m/%d/%Y")

    def _day_order(self, text: str) -> str:
        """Return SQL for what a date such as 03/04/2008 has first: 'day', 'month', 'either', or null.

        Dates with dots have the day first wherever they are in use, so they raise no doubt.
        """
        first, second = "try_cast(d.a AS INTEGER)", "try_cast(d.b AS INTEGER)"
        shown = f"""CASE
            WHEN least({first}, {second}) NOT BETWEEN 1 AND 12 OR greatest({first}, {second}) > 31 THEN NULL
            WHEN {first} > 12 THEN 'day' WHEN {second} > 12 THEN 'month'
            WHEN {first} <> {second} AND d.mark <> '.' THEN 'either' END"""
        parts = f"regexp_extract(trim({text}), {literal(_NUMERIC_DATE)}, ['a', 'mark', 'b'])"
        is_known = f"{text} LIKE '____-%-%' OR try_cast({text} AS BIGINT) IS NOT NULL"
        if self.date_format and not _day_order_of(self.date_format):
            is_known += f" OR {self._by_date_format(text)} IS NOT NULL"
        return f"CASE WHEN {is_known} THEN NULL ELSE {_let('d', parts, shown)} END"

    def _iso_or_number(self, text: str) -> str:
        """Return SQL that parses ISO 8601 times and numeric times into microseconds.

        The cheapest tests come first, since a CASE runs a branch only on the rows that reach it.
        """
        local, whole = self.localize(f"try_cast({text} AS TIMESTAMP)"), f"try_cast({text} AS BIGINT)"
        return f"""CASE
            WHEN {text} LIKE '____-__-_____:__:__' THEN {local}
            WHEN strlen({text}) IN (9, 10, 12, 13) AND {whole}::VARCHAR = {text}
                THEN {whole} * if(strlen({text}) < 12, 1000000, 1000)
            WHEN {text} LIKE '____-__-_____:__:__Z' THEN epoch_us(try_cast({text} AS TIMESTAMP))
            WHEN regexp_full_match({text}, '{_ISO_WITH_ZONE}') THEN epoch_us(try_cast({text} AS TIMESTAMPTZ))
            WHEN regexp_full_match({text}, '{_ISO}') THEN {local}
            WHEN regexp_full_match({text}, '{_NUMBER}')
                THEN {self._from_number(f"replace(trim({text}), ',', '.')")}
            END"""

    def _by_date_format(self, text: str) -> str:
        """Return SQL that parses a time into microseconds with the user's `date_format`."""
        parsed = f"try(try_strptime(trim({text}), {literal(self.date_format)}))"
        has_zone = "%z" in str(self.date_format).lower()
        return f"epoch_us({parsed})" if has_zone else self.localize(f"{parsed}::TIMESTAMP")

    def _from_number(self, text: str) -> str:
        """Return SQL that converts a numeric time into microseconds, inferring its unit from its size.

        It may be spreadsheet days, digits such as 20080314, Chrome's count, or seconds, ms, µs or ns since
        1970. For the years since 1995, these ranges do not overlap.
        """
        day = f"make_timestamp(round((n - {_SPREADSHEET_1970}) * 86400)::BIGINT * 1000000)"
        digits = "try_strptime(n::BIGINT::VARCHAR, ['%Y%m%d', '%Y%m%d%H%M%S'])"
        return _let(
            "n",
            f"try_cast({text} AS DOUBLE)",
            f"""CASE
                WHEN n < 0 THEN 0
                WHEN n < 1e5 THEN {self.localize(day)}
                WHEN n BETWEEN 19e6 AND 21e6 OR n BETWEEN 19e12 AND 21e12 THEN {self.localize(digits)}
                WHEN n < 1e11 THEN (n * 1000000)::BIGINT
                WHEN n < 1e14 THEN (n * 1000)::BIGINT
                WHEN n < 1e16 THEN n::BIGINT
                WHEN n < 1e17 THEN try_cast({text} AS BIGINT) - {_CHROME_1970}
                WHEN n < 1e20 THEN (try_cast({text} AS HUGEINT) // 1000)::BIGINT END""",
        )

    def _by_strptime(self, text: str) -> str:
        """Return SQL that parses a time by `date_format`, as ISO or a number, or by a common format."""
        day = "%d/%m/" if self.is_day_first else "%m/%d/"
        numeric = [date + time for date in (day + "%y", day + "%Y", "%Y/%m/%d") for time in _TIMES_OF_DAY]
        wall = f"try_strptime(translate({text}, '.-', '//'), {numeric})"
        zoned = f"try_strptime(replace(replace({text}, ' GMT', ' +00'), ' UTC', ' +00'), {_WITH_OFFSET})"
        found = f"""CASE WHEN regexp_matches({text}, '^(\\d\\d?[-/.]\\d\\d?[-/.]|\\d{{4}}[/.])')
            THEN {self.localize(wall)} ELSE epoch_us({zoned}) END"""
        stated = f"{self._by_date_format(text)}, " if self.date_format else ""
        return f"coalesce({stated}{self._iso_or_number(text)}, {found})"

    def _by_dateutil(self, text: str) -> dict[str, object] | None:
        """Parse a time with dateutil, or return None if it lacks a full date.

        The result has the `wall` clock time, and the seconds by which its zone is `ahead` of UTC if it names
        one.
        """
        from dateutil import parser

        # Like POSIX, dateutil would read GMT+1 as an hour behind UTC.
        text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|[(\[].*[)\]]\s*$", " ", " ".join(text.split()))
        numeric = re.match(_NUMERIC_DATE, text)
        parse = partial(parser.parse, text, dayfirst=bool(numeric) and self.is_day_first, tzinfos=_utc_offset)
        try:
            # dateutil fills what is missing from a default, and swaps a day and a month that do not fit.
            time = parse(default=datetime(1, 1, 1))
            has_full_date = time.year > 1 and (time.day > 1 or parse(default=datetime(1, 1, 2)) == time)
            ahead = time.utcoffset()
        except (ValueError, ArithmeticError, KeyError):
            return None
        if not has_full_date or (numeric and time.day != int(numeric[1 if self.is_day_first else 3])):
            return None
        return {
            "wall": time.replace(tzinfo=None),
            "ahead": None if ahead is None else int(ahead.total_seconds()),
        }


def known_zones(rows: Query) -> tuple[str, ...]:
    """Return the names in a `zone` column, such as Asia/Tokyo, that DuckDB knows. It fails on any other."""
    known = "SELECT name FROM pg_timezone_names() SEMI JOIN rows ON name = zone WHERE name LIKE '%/%'"
    return tuple(sql(known, rows=rows).pl()["name"])


def _utc_offset(name: str | None, offset: int | None) -> int | None:
    """Return a zone's UTC offset in seconds, as dateutil's `tzinfos`. An unknown name raises KeyError."""
    return _ZONE_MINUTES[name] * 60 if name and offset is None else offset


def _day_order_of(date_format: str | None) -> str | None:
    """Return 'day' or 'month', whichever a strptime format has first. It is None if the year leads."""
    codes = "".join(re.findall("%([dmyY])", date_format or ""))
    return {"dm": "day", "md": "month"}.get(codes[:2])


def _let(name: str, value: str, body: str) -> str:
    """Return SQL that evaluates `body` with `name` bound to `value`, which is computed only once."""
    return f"list_transform([{value}], lambda {name}: {body})[1]"
