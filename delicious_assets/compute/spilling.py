"""Keeps frames and arrays on disk when they are too large for the memory setting."""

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

_ARRAYS_PER_BLOCK = 8
_ZEROS = bytes(2**20)


class SpillBuffer:
    """An ordered collection of frames with the same columns, which moves to disk as it grows.

    Inside an engine session it keeps at most half a block in memory. Outside one it keeps everything.
    """

    def __init__(self, frames: Iterable[pl.DataFrame] = ()) -> None:
        self._files: list[Path] = []
        self._in_memory: list[pl.DataFrame] = []
        self._bytes = 0.0
        for rows in frames:
            self.add(rows)

    def add(self, rows: pl.DataFrame) -> None:
        """Append a frame, and write the buffered frames to disk if they exceed half a block."""
        self._in_memory.append(rows)
        # The estimate leaves out the 16 bytes that point to each text.
        self._bytes += rows.estimated_size() + 16 * len(rows) * rows.dtypes.count(pl.String())
        if 2 * self._bytes > engine.block_bytes():  # Writing them takes as much again.
            self.flush()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Yield the rows in order, in frames of at most about a block. An added frame is never split."""
        yield from (parquet([file]).pl() for file in self._files)
        yield from self._in_memory

    def rows(self) -> Query:
        """Return all the rows as one query. At least one frame must have been added.

        The query is a single scan, because DuckDB copies a union on one thread.
        """
        if not self._files:
            return sql("FROM held", held=pl.concat(self._in_memory))
        self.flush()
        return parquet(self._files)

    def flush(self) -> None:
        """Move the frames in memory to a Parquet file, if a session provides a scratch folder."""
        if self._in_memory and (folder := engine.scratch_folder()):
            self._files.append(folder / f"{uuid4().hex}.parquet")
            sql("FROM held", held=pl.concat(self._in_memory)).write(self._files[-1])
            self._in_memory, self._bytes = [], 0


def disk_backed_array(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return an uninitialised array, memory-mapped to a scratch file if it is large.

    The operating system can then reclaim its memory.
    """
    folder = engine.scratch_folder()
    if folder is None or size * np.dtype(dtype).itemsize <= engine.block_bytes() // _ARRAYS_PER_BLOCK:
        return np.empty(size, dtype)
    with TemporaryFile(dir=folder) as file:
        # Allocating the file now makes a full disk an error. A failed write to a mapped page would kill the
        # process.
        for _ in range(0, size * np.dtype(dtype).itemsize, len(_ZEROS)):
            file.write(_ZEROS)
        return np.asarray(np.memmap(file, dtype, "r+", shape=size))


def disk_backed_copy(values: NDArray[Any]) -> NDArray[Any]:
    """Return a copy of a one-dimensional array, memory-mapped to a scratch file if it is large."""
    copy = disk_backed_array(len(values), values.dtype)
    copy[:] = values
    return copy
