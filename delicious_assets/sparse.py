"""Rows of sparse matrices: their largest entries, and what two of them share."""

from bisect import bisect_right
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from delicious_assets.kernels import in_lanes, kernel

Array: TypeAlias = NDArray[Any]
_Rows: TypeAlias = tuple[Array, Array, Array]
_LAST_COLUMN = 2**31 - 1
_BINS = 512
# A row is searched, and not walked, if it is so many times as long as the other, and not short.
_LONGER, _SHORT = 16, 64


class Overlap(NamedTuple):
    """For each pair of rows."""

    product: Array
    size: Array
    """The number of columns that both have."""
    leaders: Array
    """The columns that add most to the product, padded with -1."""


def matrix(rows: Array, columns: Array, shape: tuple[int, int], values: Array | None = None) -> csr_array:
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


def divided(rows: csr_array, by: Array) -> csr_array:
    """Each row over its own number."""
    return with_values(rows, rows.data / np.repeat(by.astype(np.float32), np.diff(rows.indptr)))


def unit_rows(rows: csr_array, unseen: Array | float = 0) -> csr_array:
    """Rows of length one. `unseen` is the squared length of the columns that were left out."""
    rows.sort_indices()
    return divided(rows, np.sqrt(with_values(rows, rows.data**2).sum(axis=1) + unseen))


def at(rows: csr_array, row: Array, column: Array) -> Array:
    rows.sort_indices()
    # Asked for no entries, SciPy answers with a matrix.
    return np.asarray(rows[row, column]) if len(row) else np.zeros(0)


def without(rows: csr_array, barred: csr_array) -> csr_array:
    return rows - rows.multiply(barred.astype(bool))


def largest(rows: csr_array, most: Array | int) -> csr_array:
    """Each row's largest entries, of which none may be negative. Among equals the first columns stay."""
    starts, columns, values = _arrays(rows, np.int32 if rows.dtype == np.int32 else np.float32)
    kept_starts = np.append(0, np.minimum(np.diff(starts), most).cumsum()).astype(np.int32)
    kept_columns, kept_bits = (np.empty(kept_starts[-1], np.int32) for _ in range(2))
    _largest(starts, columns, values.view(np.int32), kept_starts, kept_columns, kept_bits)
    return _in_order(kept_starts, kept_columns, kept_bits.view(values.dtype), rows.shape)


def largest_of_product(left: csr_array, right: csr_array, most: int, *, barred: csr_array) -> csr_array:
    """`largest(without(left @ right, barred), most)`, holding one row of the product at a time."""
    height, width = left.shape[0], right.shape[1]
    starts = np.zeros(height + 1, np.int32)
    columns, bits = (np.empty(height * min(most, width), np.int32) for _ in range(2))
    sums, met = np.zeros(width, np.float32), np.empty(width + 1, np.int64)
    _largest_of_product(
        _arrays(left), _arrays(right), _arrays(barred), most, sums, met, starts, columns, bits
    )
    return _in_order(starts, columns[: starts[-1]], bits[: starts[-1]].view(np.float32), (height, width))


def _in_order(starts: Array, columns: Array, values: Array, shape: tuple[int, int]) -> csr_array:
    found = csr_array((values, columns, starts), shape=shape)
    found.sort_indices()
    return found


def ranked(rows: Array, scores: Array, most: int) -> tuple[Array, Array]:
    """The positions of each row's best scores, and their ranks from 1. Equals keep their order."""
    order = np.lexsort((-scores, rows))
    rank = np.arange(1, len(rows) + 1) - np.searchsorted(rows[order], rows[order])
    return order[rank <= most], rank[rank <= most]


def in_rank_order(rows: csr_array) -> tuple[Array, Array, Array, Array]:
    """Each entry's row, column, value and rank from 1: the largest first, and of equals the first column."""
    starts, columns, values = _arrays(rows)
    keys = values.view(np.int32).astype(np.int64) << 32 | _LAST_COLUMN - columns
    ranks = np.empty(len(keys), np.int32)
    in_lanes(_rank, starts, keys, ranks)
    values = (keys >> 32).astype(np.int32).view(np.float32)
    return row_of_entries(rows), _LAST_COLUMN - keys.astype(np.int32), values, ranks


def allowance(sizes: Array, total: float, costs: Array | int = 1) -> int:
    """The largest cap on the sizes that keeps their cost within `total`; at least 1."""
    caps = range(2, int(sizes.max(initial=1)) + 1)
    return 1 + bisect_right(caps, total, key=lambda cap: (np.minimum(sizes, cap, dtype=float) * costs).sum())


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
    _overlap(_arrays(left), a, _arrays(right), b, is_searched, np.zeros(left.shape[1], np.int32), *found)
    return found


def _arrays(rows: csr_array, kind: type = np.float32) -> _Rows:
    """Always of the same types, so that each kernel is compiled once."""
    starts, columns = (np.require(part, np.int32, ("C", "W")) for part in (rows.indptr, rows.indices))
    return starts, columns, np.require(rows.data, kind, ("C", "W"))


@kernel()
def _largest(
    starts: Array, columns: Array, bits: Array, kept_starts: Array, kept_columns: Array, kept_bits: Array
) -> None:
    longest = 0
    for row in range(len(starts) - 1):
        longest = max(longest, starts[row + 1] - starts[row])
    keys = np.empty(longest, np.int64)
    for row in range(len(starts) - 1):
        size = starts[row + 1] - starts[row]
        for place in range(size):
            keys[place] = _key(bits[starts[row] + place], columns[starts[row] + place])
        first, end = kept_starts[row], kept_starts[row + 1]
        _keep_largest(keys[:size], kept_columns[first:end], kept_bits[first:end])


@kernel()
def _largest_of_product(
    left: _Rows,
    right: _Rows,
    barred: _Rows,
    most: int,
    sums: Array,
    met: Array,
    starts: Array,
    columns: Array,
    bits: Array,
) -> None:
    (left_starts, vias, weights), (right_starts, others, values) = left, right
    as_bits = sums.view(np.int32)
    for row in range(len(starts) - 1):
        found = 0
        for entry in range(left_starts[row], left_starts[row + 1]):
            via, weight = vias[entry], weights[entry]
            # Unsigned indices spare Numba's test for negative ones.
            for far in range(np.uint64(right_starts[via]), np.uint64(right_starts[via + 1])):
                column, term = np.uint32(others[far]), weight * values[far]
                met[np.uint32(found)] = column
                found += (as_bits[column] == 0) & (term > 0)
                sums[column] += term
        for column in barred[1][barred[0][row] : barred[0][row + 1]]:
            sums[column] = 0
        size = 0
        for place in range(found):
            column = np.uint32(met[place])
            met[np.uint32(size)] = _key(as_bits[column], column)
            size += as_bits[column] != 0
            as_bits[column] = 0
        first = starts[row]
        starts[row + 1] = end = first + min(size, most)
        _keep_largest(met[:size], columns[first:end], bits[first:end])


@kernel(inline="always")
def _key(bits: int, column: int) -> np.int64:
    """Orders by value, and then by column. Floats that are not negative sort as their bits do."""
    return np.int64(bits) << 32 | _LAST_COLUMN - np.int64(column)


@kernel()
def _keep_largest(keys: Array, columns: Array, bits: Array) -> None:
    """Fill `columns` and `bits` from the largest of distinct keys, which are overwritten.

    Each round bins the keys, takes those of the highest bins, and goes on with the bin that is cut.
    """
    kept, size = 0, len(keys)
    while size > len(columns) - kept > 0:
        low, high, shift = keys[0], keys[0], 0
        for place in range(size):
            low, high = min(low, keys[place]), max(high, keys[place])
        while (high - low) >> shift >= _BINS:
            shift += 1
        counts = np.zeros(_BINS, np.int32)
        for place in range(size):
            counts[np.uint64((keys[place] - low) >> shift)] += 1
        cut, room = _BINS - 1, len(columns) - kept
        while counts[cut] <= room:
            room, cut = room - counts[cut], cut - 1
        floor, left = low + (cut << shift), 0
        for place in range(size):
            key = keys[place]
            if key < floor:
                continue
            if (key - low) >> shift > cut:
                columns[kept], bits[kept] = _LAST_COLUMN - (key & _LAST_COLUMN), key >> 32
                kept += 1
            else:
                keys[left] = key
                left += 1
        size = left
    for place in range(len(columns) - kept):
        columns[kept + place] = _LAST_COLUMN - (keys[place] & _LAST_COLUMN)
        bits[kept + place] = keys[place] >> 32


@kernel()
def _rank(lane: int, lanes: int, starts: Array, keys: Array, ranks: Array) -> None:
    """Shell's sort of each row, from the largest key. Most rows are too short to repay a call of `sort`."""
    first_row, end_row = np.searchsorted(starts, np.array([lane, lane + 1]) * len(keys) // lanes)
    for row in range(first_row, end_row):
        first, end = starts[row], starts[row + 1]
        gap = end - first
        while gap > 1:
            gap = max(gap * 5 // 14, 1) | 1
            for place in range(first + gap, end):
                key, hole = keys[place], place
                while hole - gap >= first and keys[np.uint32(hole - gap)] < key:
                    keys[np.uint32(hole)] = keys[np.uint32(hole - gap)]
                    hole -= gap
                keys[np.uint32(hole)] = key
        for place in range(first, end):
            ranks[place] = place - first + 1


@kernel()
def _overlap(
    left: _Rows,
    a: Array,
    right: _Rows,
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
