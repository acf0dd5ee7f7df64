"""Frames and arrays that may be too large for the memory setting, and then lie on disk."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from uuid import uuid4

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from delicious_assets.compute import engine
from delicious_assets.compute.engine import Query, parquet, sql

_ARRAYS_A_BLOCK = 8
_ZEROS = bytes(2**20)


class SpillBuffer:
    """Frames with the same columns, in the order of their coming. A session holds half a block at most."""

    def __init__(self, frames: Iterable[pl.DataFrame] = ()) -> None:
        self._files: list[Path] = []
        self._held: list[pl.DataFrame] = []
        self._bytes = 0.0
        for rows in frames:
            self.add(rows)

    def add(self, rows: pl.DataFrame) -> None:
        self._held.append(rows)
        # The estimate leaves out the 16 bytes that point to each text.
        self._bytes += rows.estimated_size() + 16 * len(rows) * rows.dtypes.count(pl.String())
        if 2 * self._bytes > engine.block_bytes():  # Writing them takes as much again.
            self._write()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """In frames of about a block at most, each of one or more of those that were added."""
        yield from (parquet([file]).pl() for file in self._files)
        yield from self._held

    def rows(self) -> Query:
        """There must have been a frame. One scan, since DuckDB copies a union on one thread."""
        if not self._files:
            return sql("FROM held", held=pl.concat(self._held))
        self._write()
        return parquet(self._files)

    def _write(self) -> None:
        if self._held and (folder := engine.scratch_folder()):
            self._files.append(folder / f"{uuid4().hex}.parquet")
            sql("FROM held", held=pl.concat(self._held)).write(self._files[-1])
            self._held, self._bytes = [], 0


def disk_backed_array(size: int, kind: DTypeLike) -> NDArray[Any]:
    """An array to fill. A large one lies in a scratch file, so the system can take its memory back."""
    folder = engine.scratch_folder()
    if folder is None or size * np.dtype(kind).itemsize <= engine.block_bytes() // _ARRAYS_A_BLOCK:
        return np.empty(size, kind)
    with TemporaryFile(dir=folder) as file:
        # Taking the room now makes a full disk an error, where writing to a page would end the process.
        for _ in range(0, size * np.dtype(kind).itemsize, len(_ZEROS)):
            file.write(_ZEROS)
        return np.asarray(np.memmap(file, kind, "r+", shape=size))


def disk_backed_copy(values: NDArray[Any]) -> NDArray[Any]:
    copy = disk_backed_array(len(values), values.dtype)
    copy[:] = values
    return copy
