"""Find the delimiter and the header of delimited text."""

import csv
import re
from collections import Counter
from itertools import takewhile
from typing import NamedTuple, TextIO

import polars as pl

from delicious_assets.sources import limits
from delicious_assets.sources.file import File
from delicious_assets.sources.tables import delimited
from delicious_assets.sources.tables.contents import NUMBER, TIME
from delicious_assets.sources.tables.delimited import Dialect
from delicious_assets.sources.tables.layouts import header_score
from delicious_assets.sources.tables.roles import named_columns
from delicious_assets.sources.tables.table import SAMPLE_ROWS, SourceTable

Rows = list[list[str]]


class _Header(NamedTuple):
    """This is a candidate for the header: a row number under one dialect, with its score."""

    score: int
    row: int
    dialect: Dialect


def with_known_header(file: File) -> list[SourceTable]:
    """Return the table under the row that best matches known column names, or no table if none matches."""
    candidates = _rows_by_mark(file)
    best = _best_header(file, candidates, 1)
    if not (best and _is_clear_header(best, candidates[best.dialect])):
        candidates = _with_spaced_rows(file, candidates)
        best = _best_header(file, candidates, limits.HEADER_ROWS)
    if not best:
        return []
    _, index, dialect = best
    rows = candidates[dialect]
    names = [""] * _has_row_names(file, dialect, rows[index], rows[index + 1 :]) + rows[index]
    return [_make_table(file, dialect, names, rows, skip=index + 1)]


def _best_header(file: File, candidates: dict[Dialect, Rows], depth: int) -> _Header | None:
    """Return the row among the first `depth` that fills the most roles, or None if none is a header."""
    headers = [
        _Header(score, index, dialect)
        for dialect, rows in candidates.items()
        for index, row in enumerate(rows[:depth])
        if len(row) > 1
        and _may_be_header(file, dialect, rows, index)
        and (score := header_score(row, "CSV", file.options.columns))
    ]
    return max(headers, key=lambda header: (header.score, -header.row), default=None)


def _is_clear_header(header: _Header, rows: Rows) -> bool:
    """Tell whether the first row names three roles and has data below it, so that no later row is tried."""
    names, below = rows[0], rows[1] if len(rows) > 1 else []
    is_names = header.score >= 3 and not (names[0].startswith(("#", "%")) or any(map(_is_value, names)))
    return is_names and len(below) == len(names) and any(map(_is_value, below))


def without_known_header(file: File, *, is_numbered: bool = False) -> list[SourceTable]:
    """Return the table in a file whose header is unknown or absent, or no table if it has no columns.

    Columns are numbered from 1 if there is no header, if `is_numbered`, or if the settings give numbers.
    """
    skip = len(leading_comments(file))
    candidates = _with_spaced_rows(file, _rows_by_mark(file))
    widths = {dialect: _commonest_width(rows[skip:]) for dialect, rows in candidates.items()}
    dialect = max(widths, key=lambda one: (widths[one] > 1, one.delimiter != " ", widths[one]))
    rows, width = candidates[dialect], widths[dialect]
    if not 1 < width <= limits.COLUMNS:
        return []
    top, *below = [row for row in rows[skip:] if len(row) == width and all(row)] or [[]]
    has_names = bool(top) and not any(map(_is_value, top))
    is_numbered |= any(map(str.isdigit, named_columns(file.options.columns).values()))
    if has_names and not is_numbered:
        return [_make_table(file, dialect, top, rows, skip=rows.index(top) + 1)]
    # A header that is read as a row is usually rejected for its time. Above bare numbers it would pass.
    if has_names and below and all(NUMBER.match(cell) for row in below for cell in row):
        skip = rows.index(top) + 1
    return [_make_table(file, dialect, [str(position + 1) for position in range(width)], rows, skip)]


def leading_comments(file: File) -> list[str]:
    """Return the opening lines that start with `#` or `%`, unless they are rows that start with a hashtag."""
    lines = file.head_text.splitlines()
    found = list(takewhile(lambda line: line.startswith(("#", "%")) or not line.strip(), lines))
    return (
        found
        if len(found) < len(lines) and not any(re.match(r"#\w+[,;].*\d", line) for line in found)
        else []
    )


def _rows_by_mark(file: File) -> dict[Dialect, Rows]:
    """Parse the first rows with the stated delimiter and each plausible mark, and return them by dialect."""
    delimiters = dict.fromkeys(filter(None, [file.options.columns.delimiter, *"\t,;|", "::"]))
    dialects = [Dialect(mark, is_quoted=len(mark) == 1) for mark in delimiters if mark in file.head_text]
    return {one: delimited.first_rows(file, one, SAMPLE_ROWS) for one in dialects or [Dialect(",")]}


def _with_spaced_rows(file: File, by_mark: dict[Dialect, Rows]) -> dict[Dialect, Rows]:
    """Add the first rows as spaces would split them, if that is plausible."""
    found, is_stated = dict(by_mark), file.options.columns.delimiter == " "
    lines = file.head_text.splitlines()[:SAMPLE_ROWS]
    body = "\n".join(lines[len(leading_comments(file)) :])
    # Edge lists have tabs here and spaces there. Among tabs, other spaces are part of a cell.
    if " " in body and not is_stated and ("\t" not in body or all(map(NUMBER.match, body.split()))):
        found.pop(Dialect("\t"), None)
        spaced = csv.reader(_collapse_spaces("\n".join(lines)).split("\n"), delimiter=" ")
        found[Dialect(" ", repair=_collapse_spaces)] = list(spaced)
    return found


def _collapse_spaces(block: str, _: TextIO | None = None) -> str:
    """Rewrite space-separated text so that exactly one space separates cells, and blank its comments.

    Columns may be lined up with runs of spaces, and R leaves the space in a time unquoted.
    """
    text = pl.Series([block]).str.replace_all(r"[ \t]{2,}|\t", " ").str.replace_all(r"(?m)^ | $|^[#%] .*", "")
    return str(text.str.replace_all(r"(-\d\d-\d\d) (\d\d:\d\d)", "${1}T${2}").item())


def _may_be_header(file: File, dialect: Dialect, rows: Rows, index: int) -> bool:
    """Tell whether a row can be the header: it must not be a sentence, nor lie below rows of data.

    Data above the header would be lost without being counted.
    """
    row, settings = rows[index], file.options.columns
    if all(map(str.isdigit, row)):  # pandas numbers columns from 0, and we from 1.
        return index == 0 and "0" in named_columns(settings).values()
    if any(
        len(above) >= len(row) > 2 and all(above) and any(map(_is_value, above)) for above in rows[:index]
    ):
        return False
    is_guessed = dialect.delimiter == " " != settings.delimiter
    return not is_guessed or _commonest_width(rows[index + 1 :]) in (len(row), len(row) + 1)


def _has_row_names(file: File, dialect: Dialect, names: list[str], rows: Rows) -> bool:
    """Tell whether each row starts with a label that the header omits, as in R's write.table."""
    rows = [row for row in rows[:-1] or rows if row]
    is_as_in_r = dialect.delimiter == "\t" or (
        (dialect.delimiter == " " or file.head_text.startswith('"')) and all(row[0].isdigit() for row in rows)
    )
    is_wider = all(len(row) == len(names) + 1 for row in rows)
    return (
        is_as_in_r
        and is_wider
        and any(row[-1] for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _commonest_width(rows: Rows) -> int:
    """Return the commonest number of cells among the non-empty rows."""
    widths = Counter(len(row) for row in rows if row)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _is_value(cell: str) -> bool:
    """Tell whether a cell is a time, a number or a URL, and so is not a column's name."""
    return bool(TIME.match(cell) or NUMBER.match(cell) or cell.startswith(("http://", "https://")))


def _make_table(file: File, dialect: Dialect, names: list[str], rows: Rows, skip: int) -> SourceTable:
    """Build a SourceTable that lazily reads the delimited rows after the first `skip`."""
    saved_as = "TSV" if dialect.delimiter == "\t" else "CSV"
    return SourceTable(
        file,
        saved_as,
        names,
        lambda _: delimited.read_shared(file, dialect, len(names), skip=skip),
        lambda: rows[skip:],
    )
