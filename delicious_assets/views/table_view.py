"""Turns rows into headings, formatted text and links. The HTML, terminal and LaTeX tables only draw these."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal, TypeAlias
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import polars as pl

from delicious_assets.compute.placeholders import NO_TEXT, is_placeholder
from delicious_assets.views.addresses import address
from delicious_assets.views.exhibits import TOTAL
from delicious_assets.views.lookups import Link, Lookup
from delicious_assets.views.words import Terms, shortened

Titles: TypeAlias = Mapping[str, tuple[str | None, str | None]]
"""The title and the URL of each bookmark, where they are known."""
Kind: TypeAlias = Literal["number", "time", "name", "bookmark", "words", "prose", "list"]

_NAME_LENGTH, _TITLE_LENGTH, _REPORT_TITLE_LENGTH = 60, 160, 120
# A column with longer text than this holds sentences, and needs room.
_SHORT_TEXT = 40
_REPORT_URL = re.compile(r"https?://[^\s\x00-\x1f]{1,2000}", re.IGNORECASE | re.ASCII)
_NUMBER = r"[-−+]?\d[\d,]*(?:\.\d+)?(?:e[-−+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})%?((?: to |–){_NUMBER}%?| or more| and over|\+)?", re.ASCII)
_PERIOD_COLUMN = re.compile(r"(\w+_)?(month|period)|since|cohort")
_PERIOD_NAME = re.compile(r"[12]\d{3}(-W\d\d|(-\d\d){0,2})(?= |$)", re.ASCII)


@dataclass(frozen=True)
class Value:
    """One piece of text in a cell, with the address that it links to, if any."""

    text: str
    href: str = ""
    site: str = ""
    sort_key: float | None = None
    is_date: bool = False
    """Whether it is a date, which links to its period's page."""


@dataclass(frozen=True)
class ColumnView:
    """A column as it is shown. A cell has no values for a null, one for a scalar, and one per list item."""

    name: str
    heading: str
    kind: Kind
    """Decides the alignment and the style. Numbers are aligned to the right."""
    cells: list[list[Value]]


@dataclass(frozen=True)
class TableView:
    """The shown columns of `height` rows, out of `total` rows."""

    columns: list[ColumnView]
    height: int
    total: int


def exact_view(rows: pl.DataFrame, total: int | None = None) -> TableView:
    """Return a view for an export: every column under its own name, with no text cut or replaced."""
    return TableView([_format_column(column) for column in rows], len(rows), total or len(rows))


def listing_view(rows: pl.DataFrame) -> TableView:
    """Return the report's view of a listing, whose `TOTAL` column gives the total and is not shown."""
    columns = [
        _link_titles(column)
        if column.dtype == pl.Struct
        else _ranges_as_numbers(
            _shorten(_format_column(column), _NAME_LENGTH if column.dtype == pl.List else 600)
        )
        for column in rows.drop(TOTAL, strict=False)
        if column.null_count() < len(column)
    ]
    return TableView(columns, len(rows), rows[TOTAL][0] if TOTAL in rows.columns else len(rows))


def compact_view(rows: pl.DataFrame, zone: str, terms: Terms | None = None) -> TableView:
    """Return a view for browsing, with times in `zone`, seconds as durations and fewer decimals.

    A `reason` is the project's own sentence, and so is put in the study's `terms`.
    """
    if terms and rows.schema.get("reason") == pl.String:
        rows = rows.with_columns(
            reason=pl.Series([text and terms(text) for text in rows["reason"]], dtype=pl.String)
        )
    return _drop_empty([_shorten(_format_compactly(column, zone), 2000) for column in rows], len(rows))


def lookup_view(
    lookup: Lookup,
    rows: pl.DataFrame,
    titles: Titles,
    zone: str,
    ring_ids: Mapping[int, str],
    *,
    study_zone: str | None = None,
) -> TableView:
    """Return the explorer's view of a lookup's rows: the compact view, with its headings and links.

    Times are shown in `zone`. They link to their day in `study_zone`, if that is another.
    """
    records, dated = rows.to_dicts(), dating_columns(rows.schema)

    def linked(value: Value, link: Link, name: Any, row: dict[str, Any]) -> Value:
        """Return the value as a link to the page of the subject that `name` names."""
        if link == "bookmark":
            return bookmark_link(str(name), titles)
        if link == "ring":
            # The row's own id comes first, because during a run `alerts` may have the old ring numbers.
            ring_id = row.get("alert") or ring_ids.get(name)
            href = address("ring", ring_id) if ring_id else ""
        else:
            href = link(row) if callable(link) else address(link, name)
        return Value(shortened(value.text, _NAME_LENGTH), href)

    columns = []
    for column in compact_view(rows, zone, lookup.terms).columns:
        if link := lookup.link(rows[column.name]):
            cells = []
            for cell, row in zip(column.cells, records, strict=True):
                names = row[column.name] if column.kind == "list" else [row[column.name]]
                cells.append([linked(value, link, names[index], row) for index, value in enumerate(cell)])
            column = replace(column, cells=cells)
            if column.kind not in ("list", "time"):
                column = replace(column, kind="bookmark" if link == "bookmark" else "name")
        elif column.name in dated:
            cells = [
                [_link_to_period(value, row[column.name], study_zone or zone) for value in cell]
                for cell, row in zip(column.cells, records, strict=True)
            ]
            column = replace(column, cells=cells)
        # A bookmark's link already shows its title.
        is_repeated = column.name == "title" and "bookmark" in rows.columns
        if (heading := lookup.heading(column.name)) and not is_repeated:
            columns.append(replace(column, heading=heading))
    return _drop_empty(columns, len(rows))


def dating_columns(schema: pl.Schema) -> list[str]:
    """Return the columns that say when something happened: instants, dates, and the names of periods."""
    return [
        name
        for name, kind in schema.items()
        if (kind in (pl.Datetime, pl.Date) and name != "data_as_of")
        or (kind == pl.String and _PERIOD_COLUMN.fullmatch(name))
    ]


def period_address(when: object, zone: str = "UTC") -> str:
    """Return the address of a named period, or of an instant's or an hour's day, or "" for anything else."""
    day = when.astimezone(ZoneInfo(zone)).date() if isinstance(when, datetime) else when
    name = _PERIOD_NAME.match(str(day))
    return address("period", name[0]) if name else ""


def _link_to_period(value: Value, when: object, zone: str) -> Value:
    """Return the value as a link to the period that it names or lies in, if there is one."""
    href = period_address(when, zone)
    return replace(value, href=href, is_date=bool(href))


def bookmark_link(bookmark: str, titles: Titles) -> Value:
    """Return a link to a bookmark's page that reads as its title, or else as its URL or its id."""
    title, url = titles.get(bookmark, (None, None))
    url = safe_url(url or bookmark)
    bare = url.partition("://")[2] or (NO_TEXT if is_placeholder(bookmark) else bookmark)
    site = bare.partition("/")[0].removeprefix("www.") if url and title else ""
    text = shortened(title or bare, _TITLE_LENGTH)
    return Value(text, address("bookmark", bookmark), shortened(site, _SHORT_TEXT))


def safe_url(text: str) -> str:
    """Return the text if it is an HTTP or HTTPS URL that is safe to link to, or else an empty string."""
    try:
        parts = urlsplit(text)
    except ValueError:
        return ""
    return text if parts.scheme in ("http", "https") and parts.netloc and text.isprintable() else ""


def _drop_empty(columns: list[ColumnView], height: int) -> TableView:
    """Return a view of the columns that have at least one value."""
    return TableView([column for column in columns if any(column.cells)], height, height)


def _shorten(column: ColumnView, length: int) -> ColumnView:
    """Make each text in a column printable, and cut it to `length` characters."""
    cells = [[replace(value, text=shortened(value.text, length)) for value in cell] for cell in column.cells]
    return replace(column, cells=cells)


def _ranges_as_numbers(column: ColumnView) -> ColumnView:
    """Make a column of ranges, such as "1,010 to 1,690", sort by their lower ends. Leave any other."""
    matches = [_RANGE.fullmatch(value.text) for cell in column.cells for value in cell]
    starts = {match[0]: float(match[1].replace(",", "").replace("−", "-")) for match in matches if match}
    if column.kind != "words" or not all(matches) or not any(match and match[2] for match in matches):
        return column
    cells = [[replace(value, sort_key=starts[value.text]) for value in cell] for cell in column.cells]
    return replace(column, kind="number", cells=cells)


def _link_titles(column: pl.Series) -> ColumnView:
    """Turn a column of (text, url) structs into titles, which are links if the URL is a web address."""
    cells = [
        [Value(shortened(text, _REPORT_TITLE_LENGTH), url if _REPORT_URL.fullmatch(url) else "")]
        if text is not None and url is not None
        else []
        for text, url in column.struct.unnest().select("text", "url").rows()
    ]
    return ColumnView(column.name, column.name, "bookmark", cells)


def _format_column(column: pl.Series) -> ColumnView:
    """Write a column's values as text. Floats get three decimals, or fewer if all are rounded to fewer."""
    values = column.to_list()
    floats = [value for value in values if isinstance(value, float)]
    decimals = next((places for places in (1, 2) if all(round(x, places) == x for x in floats)), 3)
    return ColumnView(column.name, column.name, _kind(column), [_format_cell(v, decimals) for v in values])


def _format_compactly(column: pl.Series, zone: str) -> ColumnView:
    """Format a column with short times, seconds as durations, and one decimal if no float is under 2."""
    kind = _kind(column)
    if column.dtype == pl.Datetime:
        column = column.dt.convert_time_zone(zone)
        has_clock = (column.dt.truncate("1d") != column).any()
        column = column.dt.strftime("%Y-%m-%d %H:%M:%S" if has_clock else "%Y-%m-%d")
    elif kind == "number" and column.name.endswith("_seconds"):
        column = pl.Series(column.name, [s if s is None else format_duration(round(s)) for s in column])
    elif column.dtype.is_float() and (column.abs() >= 2).all():
        column = column.round(1)
    return replace(_format_column(column), kind=kind)


def _format_cell(value: object, decimals: int) -> list[Value]:
    """Return the values of one cell: none for a null, one per item for a list, and otherwise one."""
    match value:
        case None:
            return []
        case list():
            return [Value(str(item)) for item in value]
        case bool():
            return [Value("yes" if value else "no")]
        case int():
            return [Value(f"{value:,}", sort_key=value)]
        case float():
            text = f"{value:.1e}" if 0 < abs(value) < 0.001 else f"{value:z,.{decimals}f}"
            return [Value(text.replace("-", "−"), sort_key=float(f"{value:.6g}"))]
    return [Value(f"{value:%F %T %Z}" if isinstance(value, datetime) else str(value))]


def format_duration(seconds: int) -> str:
    """Write a duration in its two largest units, such as "1 h 2 min"."""
    days, hours, minutes = seconds // 86_400, seconds // 3600 % 24, seconds // 60 % 60
    parts = [f"{days:,} d", f"{hours} h", f"{minutes} min", f"{seconds % 60} s"]
    first = next((index for index, count in enumerate((days, hours, minutes)) if count), 3)
    return " ".join(parts[first : first + 2])


def _kind(column: pl.Series) -> Kind:
    """Classify a column by its type, and a text column as short `words` or long `prose`."""
    if column.dtype == pl.List:
        return "list"
    if column.dtype.is_temporal():
        return "time"
    if column.dtype.is_numeric():
        return "number"
    return "prose" if column.dtype == pl.String and (column.str.len_chars() > _SHORT_TEXT).any() else "words"
