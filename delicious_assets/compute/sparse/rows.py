"""Making sparse matrices, and plain arithmetic on their rows."""

from bisect import bisect_right
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import kernel, sort_in_place

Array: TypeAlias = NDArray[Any]
RowArrays: TypeAlias = tuple[Array, Array, Array]


def csr_from_pairs(
    rows: Array, columns: Array, shape: tuple[int, int], values: Array | None = None
) -> csr_array:
    """Repeated entries add up. Without values, each counts one."""
    values = np.ones(len(rows), np.float32) if values is None else values.astype(np.float32, copy=False)
    places = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    return csr_array((values, places), shape=shape)


def with_values(like: csr_array, values: Array) -> csr_array:
    return csr_array((values.astype(np.float32, copy=False), like.indices, like.indptr), shape=like.shape)


def row_of_entries(rows: csr_array) -> Array:
    return np.repeat(np.arange(rows.shape[0], dtype=np.int32), np.diff(rows.indptr))


def column_sizes(rows: csr_array) -> Array:
    """Unlike `bincount`, without a copy of the columns at twice their size."""
    sizes = np.zeros(rows.shape[1], np.int64)
    np.add.at(sizes, rows.indices, 1)
    return sizes


def divide_rows(rows: csr_array, by: Array) -> csr_array:
    """Each row over its own number."""
    return with_values(rows, rows.data / np.repeat(by.astype(np.float32), np.diff(rows.indptr)))


def unit_rows(rows: csr_array, unseen: Array | float = 0) -> csr_array:
    """Rows of length one. `unseen` is the squared length of the columns that were left out."""
    rows.sort_indices()
    return divide_rows(rows, np.sqrt(with_values(rows, rows.data**2).sum(axis=1) + unseen))


def values_at(rows: csr_array, row: Array, column: Array) -> Array:
    rows.sort_indices()
    # Asked for no entries, SciPy answers with a matrix.
    return np.asarray(rows[row, column]) if len(row) else np.zeros(0)


def drop_entries(rows: csr_array, barred: csr_array) -> csr_array:
    return rows - rows.multiply(barred.astype(bool))


def largest_cap_within(sizes: Array, total: float, costs: Array | int = 1) -> int:
    """The largest cap on the sizes that keeps their cost within `total`; at least 1."""
    caps = range(2, int(sizes.max(initial=1)) + 1)
    return 1 + bisect_right(caps, total, key=lambda cap: (np.minimum(sizes, cap, dtype=float) * costs).sum())


def arrays_of(rows: csr_array, kind: type = np.float32) -> RowArrays:
    """Always of the same types, so that each kernel is compiled once."""
    starts, columns = (np.require(part, np.int32, ("C", "W")) for part in (rows.indptr, rows.indices))
    return starts, columns, np.require(rows.data, kind, ("C", "W"))


def count_packed_pairs(keys: Array, shape: tuple[int, int]) -> csr_array:
    """How often each `row << 32 | column` occurs among the keys, which are sorted in place."""
    sort_in_place(keys)
    size = np.count_nonzero(keys[1:] != keys[:-1]) + bool(len(keys))
    counts, columns = np.empty(size, np.float32), np.empty(size, np.int32)
    _runs(keys, sizes := np.zeros(shape[0] + 1, np.int32), columns, counts)
    return csr_array((counts, columns, sizes.cumsum(dtype=np.int32)), shape=shape)


@kernel()
def _runs(ordered: Array, sizes: Array, columns: Array, counts: Array) -> None:
    entry, count, last = -1, 0, -1
    for key in ordered:
        is_new = key != last
        entry, count, last = entry + is_new, count * (not is_new) + 1, key
        sizes[np.uint32((key >> 32) + 1)] += is_new
        columns[np.uint32(entry)], counts[np.uint32(entry)] = key & 0xFFFFFFFF, count
