"""The largest entries of each row."""

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import kernel, run_on_each_thread
from delicious_assets.compute.sparse.rows import Array, RowArrays, arrays_of, row_of_entries

_LAST_COLUMN = 2**31 - 1
_BINS = 512
_A_LANE = 500_000


def top_k_per_row(rows: csr_array, most: Array | int) -> csr_array:
    """Each row's largest entries, of which none may be negative. Among equals the first columns stay."""
    starts, columns, values = arrays_of(rows, np.int32 if rows.dtype == np.int32 else np.float32)
    kept_starts = np.append(0, np.minimum(np.diff(starts), most).cumsum()).astype(np.int32)
    kept_columns, kept_bits = (np.empty(kept_starts[-1], np.int32) for _ in range(2))
    run_on_each_thread(
        _largest,
        starts,
        columns,
        values.view(np.int32),
        kept_starts,
        kept_columns,
        kept_bits,
        most=1 + len(columns) // _A_LANE,
    )
    return _in_order(kept_starts, kept_columns, kept_bits.view(values.dtype), rows.shape)


def top_k_of_product(left: csr_array, right: csr_array, most: int, *, barred: csr_array) -> csr_array:
    """`largest(without(left @ right, barred), most)`, holding one row of the product at a time."""
    height, width = left.shape[0], right.shape[1]
    starts = np.zeros(height + 1, np.int32)
    columns, bits = (np.empty(height * min(most, width), np.int32) for _ in range(2))
    sums, met = np.zeros(width, np.float32), np.empty(width + 1, np.int64)
    _largest_of_product(
        arrays_of(left), arrays_of(right), arrays_of(barred), most, sums, met, starts, columns, bits
    )
    return _in_order(starts, columns[: starts[-1]], bits[: starts[-1]].view(np.float32), (height, width))


def _in_order(starts: Array, columns: Array, values: Array, shape: tuple[int, int]) -> csr_array:
    found = csr_array((values, columns, starts), shape=shape)
    found.sort_indices()
    return found


def top_k_positions(rows: Array, scores: Array, most: int) -> tuple[Array, Array]:
    """The positions of each row's best scores, and their ranks from 1. Equals keep their order."""
    order = np.lexsort((-scores, rows))
    rank = np.arange(1, len(rows) + 1) - np.searchsorted(rows[order], rows[order])
    return order[rank <= most], rank[rank <= most]


def in_rank_order(rows: csr_array) -> tuple[Array, Array, Array, Array]:
    """Each entry's row, column, value and rank from 1: the largest first, and of equals the first column."""
    starts, columns, values = arrays_of(rows)
    keys = values.view(np.int32).astype(np.int64) << 32 | _LAST_COLUMN - columns
    ranks = np.empty(len(keys), np.int32)
    run_on_each_thread(_rank, starts, keys, ranks, most=1 + len(keys) // _A_LANE)
    values = (keys >> 32).astype(np.int32).view(np.float32)
    return row_of_entries(rows), _LAST_COLUMN - keys.astype(np.int32), values, ranks


@kernel()
def _largest(
    lane: int,
    lanes: int,
    starts: Array,
    columns: Array,
    bits: Array,
    kept_starts: Array,
    kept_columns: Array,
    kept_bits: Array,
) -> None:
    longest, (first_row, end_row) = 0, _rows_of(lane, lanes, starts)
    for row in range(first_row, end_row):
        longest = max(longest, starts[row + 1] - starts[row])
    keys = np.empty(longest, np.int64)
    for row in range(first_row, end_row):
        size = starts[row + 1] - starts[row]
        for place in range(size):
            keys[place] = _key(bits[starts[row] + place], columns[starts[row] + place])
        first, end = kept_starts[row], kept_starts[row + 1]
        _keep_largest(keys[:size], kept_columns[first:end], kept_bits[first:end])


@kernel()
def _largest_of_product(
    left: RowArrays,
    right: RowArrays,
    barred: RowArrays,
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


@kernel()
def _rows_of(lane: int, lanes: int, starts: Array) -> tuple[int, int]:
    """The first row and the one after the last, such that the lanes have about as many entries."""
    first, end = (
        np.searchsorted(starts, np.int64(starts[-1]) * lane // lanes),
        np.searchsorted(starts, np.int64(starts[-1]) * (lane + 1) // lanes),
    )
    return int(first), int(end)


@kernel(inline="always")
def _key(bits: int, column: np.uint32) -> np.int64:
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
    first_row, end_row = _rows_of(lane, lanes, starts)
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
