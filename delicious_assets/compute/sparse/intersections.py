"""Finds the dot product and the shared columns of many pairs of sparse rows."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.compute.sparse.rows import RowArrays, csr_arrays

# A right row is binary-searched instead of scanned if it is long, and this many times the left row.
_SEARCH_RATIO, _MIN_SEARCHED_LENGTH = 16, 64


class Overlap(NamedTuple):
    """The dot product, number of shared columns and top shared columns of each pair of rows."""

    product: Array
    size: Array
    """The number of columns in which both rows have an entry."""
    top_columns: Array
    """The columns that add most to the product, largest first and padded with -1."""


def overlap(left: csr_array, a: Array, right: csr_array, b: Array, *, top_columns: int = 0) -> Overlap:
    """Return the `Overlap` of each pair of rows `left[a]` and `right[b]`, with so many `top_columns`.

    Time grows with the shorter row of each pair. Keep the pairs of one left row together, because that row is
    scattered into a dense array once for all of them.
    """
    a, b = a.astype(np.int32), b.astype(np.int32)
    left_sizes, right_sizes = left.indptr[a + 1] - left.indptr[a], right.indptr[b + 1] - right.indptr[b]
    is_searched = (right_sizes > _MIN_SEARCHED_LENGTH) & (right_sizes // _SEARCH_RATIO > left_sizes)
    right.sort_indices()
    if is_searched.any():
        left.sort_indices()
    result = Overlap(
        np.zeros(len(a)), np.zeros(len(a), np.int32), np.full((len(a), top_columns), -1, np.int32)
    )
    _fill_overlaps(
        csr_arrays(left), a, csr_arrays(right), b, is_searched, np.zeros(left.shape[1], np.int32), *result
    )
    return result


@kernel()
def _fill_overlaps(
    left: RowArrays,
    a: Array,
    right: RowArrays,
    b: Array,
    is_searched: Array,
    left_positions: Array,
    product: Array,
    size: Array,
    top_columns: Array,
) -> None:
    """Fill in `product`, `size` and `top_columns` for each pair of rows.

    `left_positions` maps a column to its position in the left row, plus one. It needs no clearing, because
    positions from earlier rows fall outside the current row.
    """
    (left_starts, left_columns, left_values), (right_starts, right_columns, right_values) = left, right
    top_terms, scattered_row = np.zeros(top_columns.shape[1]), -1
    for pair in range(len(a)):
        first, end = left_starts[a[pair]], left_starts[a[pair] + 1]
        j, right_end = right_starts[b[pair]], right_starts[b[pair] + 1]
        if a[pair] != scattered_row:
            scattered_row = a[pair]
            for i in range(first, end):
                left_positions[np.uint32(left_columns[i])] = i + 1
        top_terms[:] = 0
        wanted, total, shared = first, 0.0, 0
        while j < right_end:
            if is_searched[pair]:
                if wanted == end:
                    break
                j = _lower_bound(right_columns, j, right_end, left_columns[wanted])
                wanted += 1
                if j == right_end or right_columns[j] != left_columns[wanted - 1]:
                    continue
            column = right_columns[np.uint32(j)]
            i = left_positions[np.uint32(column)] - 1
            if first <= i < end:
                term, is_placed = float(left_values[np.uint32(i)]) * right_values[np.uint32(j)], False
                total, shared = total + term, shared + 1
                for slot in range(len(top_terms)):
                    if is_placed := is_placed or term > top_terms[slot]:
                        top_terms[slot], term = term, top_terms[slot]
                        top_columns[pair, slot], column = column, top_columns[pair, slot]
            j += 1
        product[pair], size[pair] = total, shared


@kernel(inline="always")
def _lower_bound(columns: Array, start: int, end: int, wanted: int) -> int:
    """Return the first position in `columns[start:end]` not below `wanted`, by branchless binary search."""
    count = end - start
    while count > 1:
        half = count // 2
        start += half * (columns[np.uint32(start + half - 1)] < wanted)
        count -= half
    return start + int(columns[np.uint32(start)] < wanted)
