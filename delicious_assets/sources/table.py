"""A table with named columns, whichever way it was saved."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

from delicious_assets.engine import literal, sql
from delicious_assets.errors import InputError
from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.sources import delimited, limits
from delicious_assets.sources.delimited import Cells, Dialect
from delicious_assets.sources.file import File
from delicious_assets.sources.records import Part
from delicious_assets.sources.roles import find_roles, kind_of, plain

HEADER_ROWS = 50
"""How far down a header may stand."""
# Text that describes a table often quotes its header.
_PROSE = re.compile(
    r"(readme|licen[cs]e|copying|changelog)([-_. ].*\.txt|\.txt)?|.*\.(md|rst|py|r|sql|toml)", re.I
)


@dataclass(frozen=True)
class Table:
    """Its cells are read only once a format has accepted its names."""

    file: File
    saved_as: str
    names: Sequence[str]
    read: Callable[[], Cells]
    sheet: str | None = None

    def __post_init__(self) -> None:
        if len(self.names) > limits.COLUMNS:
            raise InputError(f"has more than the limit of {limits.COLUMNS:,} columns. Remove the unused ones")

    @cached_property
    def cells(self) -> Cells:
        return self.read()

    @cached_property
    def roles(self) -> dict[str, int]:
        return find_roles(self.names, self.file.options.columns)

    def has(self, *names: str) -> bool:
        return set(map(plain, names)) <= set(map(plain, self.names))

    def __getitem__(self, name: str) -> str:
        """SQL for a column, or for null if the table lacks it."""
        keys = list(map(plain, self.names))
        return f"c{keys.index(plain(name))}" if plain(name) in keys else "NULL::VARCHAR"

    def part(self, format: str, kind: Literal["posts", "follows"] = "posts", **columns: str) -> Part:
        """A part whose columns are SQL over this table's. Without a user, it is the file's owner."""
        is_named_after_file = "user" not in columns and not self.file.options.columns.user_name
        columns = {"user": literal(self.file.owner), "fault": "fault", **columns}
        select = ", ".join(f'{value} AS "{name}"' for name, value in columns.items())
        return Part(
            format,
            kind,
            sql(f"SELECT row, {select} FROM cells", cells=self.cells.rows),
            self.cells.count,
            member=" / ".join(filter(None, [self.file.member, self.sheet])) or None,
            is_named_after_file=is_named_after_file,
            cut_row=self.cells.cut_row,
        )


def header_score(row: Sequence[str], settings: ColumnSettings) -> int:
    """How much a row looks like a header of posts or follows; 0 if it does not."""
    roles = find_roles(row, settings)
    return len(roles) if kind_of(roles) else 0


def numbered_header(width: int, settings: ColumnSettings) -> list[str] | None:
    """The names 1, 2, 3..., if the settings give columns by number."""
    names = [str(number + 1) for number in range(width)]
    return names if header_score(names, settings) else None


def delimited_table(file: File) -> Table | None:
    """The table in delimited text: the delimiter and row that give the best header."""
    if _PROSE.fullmatch(file.name):
        return None
    settings = file.options.columns
    dialects = [Dialect(mark) for mark in dict.fromkeys([settings.delimiter, *"\t,;|"]) if mark]
    found = {dialect: delimited.first_rows(file, dialect, HEADER_ROWS) for dialect in dialects}
    headers = [(dialect, at + 1, row) for dialect, rows in found.items() for at, row in enumerate(rows)]
    for dialect, rows in found.items():
        if names := numbered_header(max(map(len, rows[:3]), default=0), settings):
            headers.append((dialect, 0, names))
    best = max(headers, key=lambda h: (header_score(h[2], settings), -(h[1] or HEADER_ROWS)), default=None)
    if best is None or not header_score(best[2], settings):
        return None
    dialect, skip, names = best
    read = partial(delimited.read, file, dialect, len(names), skip=skip)
    return Table(file, "TSV" if dialect.delimiter == "\t" else "CSV", names, read)
