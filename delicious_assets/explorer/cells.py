"""A lookup's rows as the cells of a page, in which every name is a link."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import polars as pl

from delicious_assets.explorer.facts import Found, Titles
from delicious_assets.report.page.cells import cells
from delicious_assets.views.addresses import address
from delicious_assets.views.lookups import Link
from delicious_assets.views.words import shortened

_NAME_LENGTH, _TITLE_LENGTH, _TEXT_LENGTH = 60, 160, 2000
# Text that is longer than this is a sentence, and needs room.
_SHORT = 40


@dataclass(frozen=True)
class Value:
    text: str
    href: str = ""
    site: str = ""


@dataclass(frozen=True)
class Field:
    """A column as a page shows it."""

    name: str
    heading: str
    kind: str
    """number, time, name, bookmark, words, prose or list."""
    cells: list[list[Value]]


def fields(found: Found, titles: Titles, zone: str, ring_ids: Mapping[int, str] | None = None) -> list[Field]:
    """The columns that have a heading and something to show."""
    lookup, rows = found.lookup, found.rows.to_dicts()
    shown = []
    for column in found.rows:
        link, heading = lookup.link(column), lookup.heading(column.name)
        if link == "ring":
            link = partial(_ring_address, column.name, ring_ids or {})
        if column.dtype == pl.List:
            lists = column.to_list()
            values = [
                [_value(item, link, row, titles) for item in items or ()]
                for items, row in zip(lists, rows, strict=True)
            ]
        else:
            texts = _texts(column, zone)
            values = [
                [] if text is None else [_value(text, link, row, titles, row[column.name])]
                for text, row in zip(texts, rows, strict=True)
            ]
        if heading and any(values) and not (column.name == "title" and "bookmark" in found.rows.columns):
            shown.append(Field(column.name, heading, _kind(column, link), values))
    return shown


def bookmark(name: str, titles: Titles) -> Value:
    title, url = titles.get(name, (None, None))
    whole = web_address(url or name)
    bare = whole.partition("://")[2] or name
    site = bare.partition("/")[0].removeprefix("www.") if whole and title else ""
    return Value(shortened(title or bare, _TITLE_LENGTH), address("bookmark", name), shortened(site, _SHORT))


def web_address(text: str) -> str:
    """Nothing, unless it is safe to link to."""
    try:
        parts = urlsplit(text)
    except ValueError:
        return ""
    return text if parts.scheme in ("http", "https") and parts.netloc and text.isprintable() else ""


def _ring_address(column: str, ring_ids: Mapping[int, str], row: dict[str, Any]) -> str:
    """Link by id. A row's own id comes first, since during a run `alerts` may have the old numbers."""
    ring_id = row.get("alert") or ring_ids.get(row[column])
    return address("ring", ring_id) if ring_id else ""


def _value(
    item: object, link: Link | None, row: dict[str, Any], titles: Titles, name: object = None
) -> Value:
    """`name` is what it links to, where that is not what it reads."""
    if link is None:
        return Value(shortened(str(item), _TEXT_LENGTH))
    if link == "bookmark":
        return bookmark(str(item), titles)
    href = link(row) if callable(link) else address(link, item if name is None else name)
    return Value(shortened(str(item), _NAME_LENGTH), href)


def _texts(column: pl.Series, zone: str) -> list[str | None]:
    if column.dtype in (pl.String, pl.Date):
        return column.cast(pl.String).to_list()
    if column.dtype == pl.Datetime:
        column = column.dt.convert_time_zone(zone)
        has_clock = (column.dt.truncate("1d") != column).any()
        return column.dt.strftime("%Y-%m-%d %H:%M:%S" if has_clock else "%Y-%m-%d").to_list()
    if column.name.endswith("_seconds"):
        return [None if seconds is None else _duration(round(seconds)) for seconds in column]
    if column.dtype.is_float() and (column.abs() >= 2).all():
        column = column.round(1)
    written = (cell.text for (cell,) in cells(column.to_frame()))
    return [None if value is None else text for value, text in zip(column, written, strict=True)]


def _duration(seconds: int) -> str:
    """In its two largest units."""
    days, hours, minutes = seconds // 86_400, seconds // 3600 % 24, seconds // 60 % 60
    parts = [f"{days:,} d", f"{hours} h", f"{minutes} min", f"{seconds % 60} s"]
    first = next((place for place, count in enumerate((days, hours, minutes)) if count), 3)
    return " ".join(parts[first : first + 2])


def _kind(column: pl.Series, link: Link | None) -> str:
    if column.dtype == pl.List:
        return "list"
    if column.dtype.is_temporal():
        return "time"
    if link:
        return "bookmark" if link == "bookmark" else "name"
    if column.dtype.is_numeric():
        return "number"
    return "prose" if column.dtype == pl.String and (column.str.len_chars() > _SHORT).any() else "words"
