"""Results that come a frame at a time, and may be too many for the memory."""

from collections.abc import Iterable, Iterator

import polars as pl

from delicious_assets import engine
from delicious_assets.engine import Query, spill, union


class Shelf:
    """Frames with the same columns, in the order of their coming. No more than a block stays in memory."""

    def __init__(self, frames: Iterable[pl.DataFrame] = ()) -> None:
        self._spilt: list[Query] = []
        self._held: list[pl.DataFrame] = []
        self._bytes = 0.0
        for rows in frames:
            self.add(rows)

    def add(self, rows: pl.DataFrame) -> None:
        self._held.append(rows)
        # The estimate leaves out the 16 bytes that point to each text.
        self._bytes += rows.estimated_size() + 16 * len(rows) * rows.dtypes.count(pl.String())
        if self._bytes > engine.block_bytes():
            self._spilt.append(spill(pl.concat(self._held)))
            self._held, self._bytes = [], 0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """In frames of about a block at most, each of one or more of those that were added."""
        yield from map(Query.pl, self._spilt)
        yield from self._held

    def rows(self) -> Query:
        """There must have been a frame."""
        return union([*self._spilt, *([pl.concat(self._held)] if self._held else [])])
