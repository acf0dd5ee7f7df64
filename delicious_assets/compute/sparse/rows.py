"""Builds CSR matrices, and does plain arithmetic on their rows."""

from bisect import bisect_right
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array, kernel, sort_in_place

RowArrays: TypeAlias = tuple[Array, Array, Array]
"""The `indptr`, `indices` and `data` of a CSR matrix, which is how a kernel takes it."""


def csr_from_pairs(
    rows: Array, columns: Array, shape: tuple[int, int], values: Array | None = None
) -> csr_array:
    """Build a float32 CSR matrix from coordinates. Values default to one, and repeats add up."""
    values = np.ones(len(rows), np.float32) if values is None else values.astype(np.float32, copy=False)
    coordinates = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    return csr_array((values, coordinates), shape=shape)


def with_values(like: csr_array, values: Array) -> csr_array:
    """Return a float32 matrix with the sparsity pattern of `like` and these values, sharing its indices."""
    return csr_array((values.astype(np.float32, copy=False), like.indices, like.indptr), shape=like.shape)


def row_of_entries(rows: csr_array) -> Array:
    """Return the row index of each stored entry."""
    return np.repeat(np.arange(rows.shape[0], dtype=np.int32), np.diff(rows.indptr))


def column_sizes(rows: csr_array) -> Array:
    """Count the stored entries in each column. `bincount` would first copy the indices to 64 bits."""
    sizes = np.zeros(rows.shape[1], np.int64)
    np.add.at(sizes, rows.indices, 1)
    return sizes


def divide_rows(rows: csr_array, by: Array) -> csr_array:
    """Return the matrix with each row divided by its element of `by`."""
    return with_values(rows, rows.data / np.repeat(by.astype(np.float32), np.diff(rows.indptr)))


def unit_rows(rows: csr_array, unseen: Array | float = 0) -> csr_array:
    """Scale each row to Euclidean length one, counting columns that the matrix leaves out.

    `unseen` is each row's sum of squares in those columns.
    """
    rows.sort_indices()
    return divide_rows(rows, np.sqrt(with_values(rows, rows.data**2).sum(axis=1) + unseen))


def values_at(rows: csr_array, row: Array, column: Array) -> Array:
    """Return the matrix's value at each (row, column), which is zero where it has no entry."""
    rows.sort_indices()
    # SciPy returns a matrix instead of an array when it is asked for no entries.
    return np.asarray(rows[row, column]) if len(row) else np.zeros(0)


def keep_entries(rows: csr_array, is_kept: Array) -> csr_array:
    """Return the matrix with only the stored entries that `is_kept` marks."""
    kept = np.flatnonzero(is_kept)
    starts = np.searchsorted(kept, rows.indptr).astype(np.int32)
    return csr_array((rows.data[kept], rows.indices[kept], starts), shape=rows.shape)


def drop_entries(rows: csr_array, barred: csr_array) -> csr_array:
    """Return `rows` without the entries at which `barred` is nonzero."""
    return rows - rows.multiply(barred.astype(bool))


def largest_cap_within(sizes: Array, total: float, costs: Array | int = 1) -> int:
    """Return the largest cap, at least 1, for which `sum(min(sizes, cap) * costs) <= total`.

    The cap does not exceed the largest size.
    """
    caps = range(2, int(sizes.max(initial=1)) + 1)
    return 1 + bisect_right(caps, total, key=lambda cap: (np.minimum(sizes, cap, dtype=float) * costs).sum())


def csr_arrays(rows: csr_array, dtype: type = np.float32) -> RowArrays:
    """Return a CSR matrix's `indptr`, `indices` and `data` in fixed types, so that a kernel compiles once."""
    starts, columns = (np.require(part, np.int32, ("C", "W")) for part in (rows.indptr, rows.indices))
    return starts, columns, np.require(rows.data, dtype, ("C", "W"))


def count_packed_pairs(keys: Array, shape: tuple[int, int]) -> csr_array:
    """Return a CSR matrix that counts each key `row << 32 | column`. The keys are sorted in place."""
    sort_in_place(keys)
    size = np.count_nonzero(keys[1:] != keys[:-1]) + bool(len(keys))
    counts, columns = np.empty(size, np.float32), np.empty(size, np.int32)
    _count_runs(keys, sizes := np.zeros(shape[0] + 1, np.int32), columns, counts)
    return csr_array((counts, columns, sizes.cumsum(dtype=np.int32)), shape=shape)


@kernel()
def _count_runs(sorted_keys: Array, row_sizes: Array, columns: Array, counts: Array) -> None:
    """Run-length encode sorted packed keys into the `columns` and `counts` of a CSR matrix.

    `row_sizes[row + 1]` receives each row's number of distinct keys.
    """
    entry, count, last = -1, 0, -1
    for key in sorted_keys:
        is_new = key != last
        entry, count, last = entry + is_new, count * (not is_new) + 1, key
        row_sizes[np.uint32((key >> 32) + 1)] += is_new
        columns[np.uint32(entry)], counts[np.uint32(entry)] = key & 0xFFFFFFFF, count
