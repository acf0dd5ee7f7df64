"""What pairs of rows share."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse.rows import Array, RowArrays, arrays_of

# A row is searched, and not walked, if it is so many times as long as the other, and not short.
_LONGER, _SHORT = 16, 64


class Overlap(NamedTuple):
    """For each pair of rows."""

    product: Array
    size: Array
    """The number of columns that both have."""
    leaders: Array
    """The columns that add most to the product, padded with -1."""


def overlap(left: csr_array, a: Array, right: csr_array, b: Array, *, leaders: int = 0) -> Overlap:
    """What the rows `left[a]` and `right[b]` share, in time that grows with the shorter of each pair.

    The pairs of one left row should stand together, since it is spread out once for all of them.
    """
    a, b = a.astype(np.int32), b.astype(np.int32)
    left_sizes, right_sizes = left.indptr[a + 1] - left.indptr[a], right.indptr[b + 1] - right.indptr[b]
    is_searched = (right_sizes > _SHORT) & (right_sizes // _LONGER > left_sizes)
    right.sort_indices()
    if is_searched.any():
        left.sort_indices()
    found = Overlap(np.zeros(len(a)), np.zeros(len(a), np.int32), np.full((len(a), leaders), -1, np.int32))
    _overlap(arrays_of(left), a, arrays_of(right), b, is_searched, np.zeros(left.shape[1], np.int32), *found)
    return found


@kernel()
def _overlap(
    left: RowArrays,
    a: Array,
    right: RowArrays,
    b: Array,
    is_searched: Array,
    entries: Array,
    product: Array,
    size: Array,
    leaders: Array,
) -> None:
    """`entries` notes where each column is in the left row. What other rows left there lies outside that."""
    (left_starts, left_columns, left_values), (right_starts, right_columns, right_values) = left, right
    best, spread = np.zeros(leaders.shape[1]), -1
    for pair in range(len(a)):
        first, end = left_starts[a[pair]], left_starts[a[pair] + 1]
        j, right_end = right_starts[b[pair]], right_starts[b[pair] + 1]
        if a[pair] != spread:
            spread = a[pair]
            for i in range(first, end):
                entries[np.uint32(left_columns[i])] = i + 1
        best[:] = 0
        wanted, total, shared = first, 0.0, 0
        while j < right_end:
            if is_searched[pair]:
                if wanted == end:
                    break
                j = _first_from(right_columns, j, right_end, left_columns[wanted])
                wanted += 1
                if j == right_end or right_columns[j] != left_columns[wanted - 1]:
                    continue
            column = right_columns[np.uint32(j)]
            i = entries[np.uint32(column)] - 1
            if first <= i < end:
                term, is_placed = float(left_values[np.uint32(i)]) * right_values[np.uint32(j)], False
                total, shared = total + term, shared + 1
                for place in range(len(best)):
                    if is_placed := is_placed or term > best[place]:
                        best[place], term = term, best[place]
                        leaders[pair, place], column = column, leaders[pair, place]
            j += 1
        product[pair], size[pair] = total, shared


@kernel(inline="always")
def _first_from(columns: Array, place: int, end: int, wanted: int) -> int:
    """The first place whose column is not below `wanted`, by halving without a branch."""
    count = end - place
    while count > 1:
        half = count // 2
        place += half * (columns[np.uint32(place + half - 1)] < wanted)
        count -= half
    return place + int(columns[np.uint32(place)] < wanted)
