"""Stores byte arrays as the rows of a table, so that a few ranges can be read without the rest.

Parquet is read a row group at a time, and DuckDB's row groups have at least 2,048 rows. A row for each user
would therefore bring two thousand users with it, so each row holds a short line of bytes instead.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from threading import Lock

import numpy as np
import polars as pl
import pyarrow as pa

from delicious_assets.compute.engine import Query, block_bytes, row_count, sql
from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.compute.spilling import SpillBuffer

_LINE_BYTES, _LINES_PER_PAGE = 128, 32
_PAGE_BYTES = _LINE_BYTES * _LINES_PER_PAGE
_PAGES_PER_SECTION = 1 << 24
_BYTES_PER_FRAME = 4096 * _PAGE_BYTES


def paginate(sections: Iterable[Iterable[Array]]) -> Query:
    """Return the rows (page, line, bytes) that hold these sections. Each section's last page is padded.

    A section comes as consecutive arrays of bytes, so that it need never be in memory as a whole.
    """
    rows = SpillBuffer()
    for number, section in enumerate(sections):
        first_page = number * _PAGES_PER_SECTION
        for part in _in_whole_pages(section):
            pages, lines = np.divmod(np.arange(len(part) // _LINE_BYTES, dtype=np.int32), _LINES_PER_PAGE)
            values = pa.Array.from_buffers(pa.binary(_LINE_BYTES), len(lines), [None, pa.py_buffer(part)])
            rows.add(pl.DataFrame({"page": first_page + pages, "line": lines, "bytes": pl.Series(values)}))
            first_page += len(part) // _PAGE_BYTES
            # The model that is being stored already fills the step's memory, so few pages wait beside it.
            if len(part) > _BYTES_PER_FRAME // 2:
                rows.flush()
    return rows.rows()


def _in_whole_pages(arrays: Iterable[Array]) -> Iterator[Array]:
    """Yield the bytes of consecutive arrays again, in small parts that end where a page does."""
    rest = np.empty(0, np.uint8)
    for array in arrays:
        for start in range(0, len(array), _BYTES_PER_FRAME):
            part = np.concatenate([rest, array[start : start + _BYTES_PER_FRAME]])
            part, rest = np.split(part, [len(part) - len(part) % _PAGE_BYTES])
            yield part
    yield np.pad(rest, (0, -len(rest) % _PAGE_BYTES))


class PageReader:
    """Reads the sections that `paginate` stored. It keeps those that it has read if the table is small."""

    def __init__(self, table: Query) -> None:
        self._table = table
        self._is_small = row_count(table) * _LINE_BYTES <= block_bytes()
        self._kept: dict[int, bytes] = {}
        self._loading = Lock()

    def section(self, section: int) -> bytes:
        """Return all of one section, with its padding."""
        first = section * _PAGES_PER_SECTION
        return self._read_pages(f"page BETWEEN {first} AND {first + _PAGES_PER_SECTION - 1}")

    def ranges(self, section: int, starts: Array, ends: Array) -> list[bytes]:
        """Return some ranges of a section's bytes. From a large table, one query reads only their pages."""
        ranges = list(zip(starts.tolist(), ends.tolist(), strict=True))
        if self._is_small:
            with self._loading:
                if section not in self._kept:
                    self._kept[section] = self.section(section)
            return [self._kept[section][start:end] for start, end in ranges]
        pages = sorted({p for s, e in ranges for p in range(s // _PAGE_BYTES, e // _PAGE_BYTES + 1)})
        numbers = ", ".join(str(section * _PAGES_PER_SECTION + page) for page in pages)
        found = self._read_pages(f"page IN ({numbers})") if pages else b""
        shifts = {page: (place - page) * _PAGE_BYTES for place, page in enumerate(pages)}
        return [found[s + shifts[s // _PAGE_BYTES] : e + shifts[s // _PAGE_BYTES]] for s, e in ranges]

    def _read_pages(self, condition: str) -> bytes:
        """Return the bytes of the pages that meet an SQL condition, in order."""
        lines = sql(f"FROM t WHERE {condition}", t=self._table).pl().sort("page", "line")["bytes"]
        # Arrow holds a column's values end to end.
        values = lines.to_arrow().cast(pa.large_binary()).buffers()[2]
        return bytes(values[: len(lines) * _LINE_BYTES])


def record_sizes(parts: Sequence[tuple[Array, Array]]) -> Array:
    """Return the bytes of each record, with a column for each part. A part is (starts, values), as in CSR."""
    return np.column_stack([np.diff(starts).astype(np.int64) * values[:1].nbytes for starts, values in parts])


def interleave(parts: Sequence[tuple[Array, Array]]) -> Iterator[Array]:
    """Yield bytes that hold the first record of every part, then every second record, and so on."""
    ends = sum(starts.astype(np.int64) * values[:1].nbytes for starts, values in parts)
    # Each block of records takes about one frame.
    cuts = np.flatnonzero(np.diff(ends // _BYTES_PER_FRAME)) + 1
    for first, end in pairwise(np.unique([0, *cuts, len(parts[0][0]) - 1])):
        block = [(starts[first : end + 1], values) for starts, values in parts]
        sizes = record_sizes(block)
        offsets = np.append(0, sizes.cumsum())
        result = np.empty(offsets[-1], np.uint8)
        for number, (starts, values) in enumerate(block):
            source = np.array(values[starts[0] : starts[-1]], order="C").ravel().view(np.uint8)
            _scatter_records(source, sizes[:, number].copy(), offsets[number :: len(parts)].copy(), result)
        yield result


@kernel()
def _scatter_records(source: Array, sizes: Array, offsets: Array, result: Array) -> None:
    """Copy consecutive records of these sizes to these offsets of `result`."""
    position = 0
    for record, size in enumerate(sizes):
        origin, target = source[position : position + size], result[offsets[record] :]
        for byte in range(len(origin)):
            target[byte] = origin[byte]
        position += size
