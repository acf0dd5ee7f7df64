"""Represent a table with named columns, whatever its file type."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from delicious_assets.errors import InputError
from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.sources import limits
from delicious_assets.sources.file import File
from delicious_assets.sources.tables.delimited import Cells

SAMPLE_ROWS = 200


@dataclass(frozen=True)
class SourceTable:
    """This is a table whose cells are read only on demand. With no header, its column names are numbers."""

    file: File
    saved_as: str
    """This is the file type, such as CSV or JSON Lines."""
    names: Sequence[str]
    read: Callable[[Collection[int]], Cells]
    """This reads the cells of at least the columns at the given positions, with `source_id` and `row`."""
    first_rows: Callable[[], Sequence[Sequence[str | None]]]
    sheet: str | None = None

    def __post_init__(self) -> None:
        """Refuse a table that has too many columns."""
        if len(self.names) > limits.COLUMNS:
            raise InputError(f"has more than the limit of {limits.COLUMNS:,} columns. Remove the unused ones")

    @property
    def settings(self) -> ColumnSettings:
        """Return the `columns` settings that apply to this table's file."""
        return self.file.options.columns

    @cached_property
    def sample(self) -> list[list[str]]:
        """Return the first cells of each column, trimmed, with "" for a missing value."""
        blank = {*self.settings.no_value, "[]"}
        rows = [[(cell or "").strip() for cell in row] for row in self.first_rows() if any(row)]
        return [
            [row[position] if position < len(row) and row[position] not in blank else "" for row in rows]
            for position in range(len(self.names))
        ]

    def fraction(self, position: int, test: Callable[[str], object]) -> float:
        """Return the fraction of a column's non-empty sampled values that pass a test, or 0 if none."""
        values = [value for value in self.sample[position] if value]
        return sum(bool(test(value)) for value in values) / max(len(values), 1)
