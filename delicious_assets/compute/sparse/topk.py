"""Selects and ranks the k largest entries in each row of a sparse matrix."""

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array, kernel, run_on_each_thread
from delicious_assets.compute.sparse.rows import RowArrays, csr_arrays, row_of_entries

_LAST_COLUMN = 2**31 - 1
_BINS = 512
_ENTRIES_PER_THREAD = 500_000


def top_k_per_row(rows: csr_array, most: Array | int) -> csr_array:
    """Return the matrix with only the `most` largest entries of each row.

    No entry may be negative. Among equal values, the lowest columns are kept.
    """
    starts, columns, values = csr_arrays(rows, np.int32 if rows.dtype == np.int32 else np.float32)
    kept_starts = np.append(0, np.minimum(np.diff(starts), most).cumsum()).astype(np.int32)
    kept_columns, kept_bits = (np.empty(kept_starts[-1], np.int32) for _ in range(2))
    run_on_each_thread(
        _fill_top_k,
        starts,
        columns,
        values.view(np.int32),
        kept_starts,
        kept_columns,
        kept_bits,
        most=1 + len(columns) // _ENTRIES_PER_THREAD,
    )
    return _sorted_csr(kept_starts, kept_columns, kept_bits.view(values.dtype), rows.shape)


def top_k_of_product(left: csr_array, right: csr_array, most: int, *, barred: csr_array) -> csr_array:
    """Return the `most` largest entries in each row of `left @ right`, apart from those in `barred`.

    Only one row of the product is in memory at a time.
    """
    height, width = left.shape[0], right.shape[1]
    starts = np.zeros(height + 1, np.int32)
    columns, value_bits = (np.empty(height * min(most, width), np.int32) for _ in range(2))
    sums, touched = np.zeros(width, np.float32), np.empty(width + 1, np.int64)
    _fill_top_k_of_product(
        csr_arrays(left),
        csr_arrays(right),
        csr_arrays(barred),
        most,
        sums,
        touched,
        starts,
        columns,
        value_bits,
    )
    return _sorted_csr(
        starts, columns[: starts[-1]], value_bits[: starts[-1]].view(np.float32), (height, width)
    )


def _sorted_csr(starts: Array, columns: Array, values: Array, shape: tuple[int, int]) -> csr_array:
    """Build a CSR matrix from its three arrays, and sort each row's columns."""
    matrix = csr_array((values, columns, starts), shape=shape)
    matrix.sort_indices()
    return matrix


def top_k_positions(rows: Array, scores: Array, most: int) -> tuple[Array, Array]:
    """Return the positions of the `most` highest scores of each row, and their ranks from 1.

    `rows` gives each score's row. The result is sorted by row and rank, and equal scores keep their order.
    """
    order = np.lexsort((-scores, rows))
    rank = np.arange(1, len(rows) + 1) - np.searchsorted(rows[order], rows[order])
    return order[rank <= most], rank[rank <= most]


def in_rank_order(rows: csr_array) -> tuple[Array, Array, Array, Array]:
    """Return each entry's row, column, value and rank from 1, sorted by row and descending value.

    Among equal values, the lowest column comes first.
    """
    starts, columns, values = csr_arrays(rows)
    keys = values.view(np.int32).astype(np.int64) << 32 | _LAST_COLUMN - columns
    ranks = np.empty(len(keys), np.int32)
    run_on_each_thread(_sort_and_rank_rows, starts, keys, ranks, most=1 + len(keys) // _ENTRIES_PER_THREAD)
    values = (keys >> 32).astype(np.int32).view(np.float32)
    return row_of_entries(rows), _LAST_COLUMN - keys.astype(np.int32), values, ranks


@kernel()
def _fill_top_k(
    thread: int,
    threads: int,
    starts: Array,
    columns: Array,
    value_bits: Array,
    kept_starts: Array,
    kept_columns: Array,
    kept_bits: Array,
) -> None:
    """Fill `kept_columns` and `kept_bits` with the largest entries of each of this thread's rows."""
    longest, (first_row, end_row) = 0, _thread_rows(thread, threads, starts)
    for row in range(first_row, end_row):
        longest = max(longest, starts[row + 1] - starts[row])
    keys = np.empty(longest, np.int64)
    for row in range(first_row, end_row):
        size = starts[row + 1] - starts[row]
        for i in range(size):
            keys[i] = _sort_key(value_bits[starts[row] + i], columns[starts[row] + i])
        first, end = kept_starts[row], kept_starts[row + 1]
        _radix_select(keys[:size], kept_columns[first:end], kept_bits[first:end])


@kernel()
def _fill_top_k_of_product(
    left: RowArrays,
    right: RowArrays,
    barred: RowArrays,
    most: int,
    sums: Array,
    touched: Array,
    starts: Array,
    columns: Array,
    value_bits: Array,
) -> None:
    """Fill `starts`, `columns` and `value_bits` with each product row's largest unbarred entries.

    Rows are multiplied by Gustavson's algorithm, with `sums` and `touched` as scratch space.
    """
    (left_starts, left_columns, weights), (right_starts, right_columns, values) = left, right
    sum_bits = sums.view(np.int32)
    for row in range(len(starts) - 1):
        touched_count = 0
        for entry in range(left_starts[row], left_starts[row + 1]):
            inner, weight = left_columns[entry], weights[entry]
            # Unsigned indices spare Numba's test for negative ones.
            for right_entry in range(np.uint64(right_starts[inner]), np.uint64(right_starts[inner + 1])):
                column, term = np.uint32(right_columns[right_entry]), weight * values[right_entry]
                touched[np.uint32(touched_count)] = column
                touched_count += (sum_bits[column] == 0) & (term > 0)
                sums[column] += term
        for column in barred[1][barred[0][row] : barred[0][row + 1]]:
            sums[column] = 0
        size = 0
        for i in range(touched_count):
            column = np.uint32(touched[i])
            touched[np.uint32(size)] = _sort_key(sum_bits[column], column)
            size += sum_bits[column] != 0
            sum_bits[column] = 0
        first = starts[row]
        starts[row + 1] = end = first + min(size, most)
        _radix_select(touched[:size], columns[first:end], value_bits[first:end])


@kernel()
def _thread_rows(thread: int, threads: int, starts: Array) -> tuple[int, int]:
    """Return a thread's first row and end row, chosen so that all threads get about as many entries."""
    first, end = (
        np.searchsorted(starts, np.int64(starts[-1]) * thread // threads),
        np.searchsorted(starts, np.int64(starts[-1]) * (thread + 1) // threads),
    )
    return int(first), int(end)


@kernel(inline="always")
def _sort_key(value_bits: int, column: np.uint32) -> np.int64:
    """Pack a value and its column into an integer that is larger for a higher value, then a lower column.

    Floats that are not negative sort as their bits do.
    """
    return np.int64(value_bits) << 32 | _LAST_COLUMN - np.int64(column)


@kernel()
def _radix_select(keys: Array, columns: Array, value_bits: Array) -> None:
    """Fill `columns` and `value_bits` from the largest of the distinct `keys`, which are overwritten.

    Each round bins the keys, takes those of the highest bins, and goes on with the bin that is cut.
    """
    kept, size = 0, len(keys)
    while size > len(columns) - kept > 0:
        low, high, shift = keys[0], keys[0], 0
        for i in range(size):
            low, high = min(low, keys[i]), max(high, keys[i])
        while (high - low) >> shift >= _BINS:
            shift += 1
        counts = np.zeros(_BINS, np.int32)
        for i in range(size):
            counts[np.uint64((keys[i] - low) >> shift)] += 1
        cut, room = _BINS - 1, len(columns) - kept
        while counts[cut] <= room:
            room, cut = room - counts[cut], cut - 1
        floor, remaining = low + (cut << shift), 0
        for i in range(size):
            key = keys[i]
            if key < floor:
                continue
            if (key - low) >> shift > cut:
                columns[kept], value_bits[kept] = _LAST_COLUMN - (key & _LAST_COLUMN), key >> 32
                kept += 1
            else:
                keys[remaining] = key
                remaining += 1
        size = remaining
    for i in range(len(columns) - kept):
        columns[kept + i] = _LAST_COLUMN - (keys[i] & _LAST_COLUMN)
        value_bits[kept + i] = keys[i] >> 32


@kernel()
def _sort_and_rank_rows(thread: int, threads: int, starts: Array, keys: Array, ranks: Array) -> None:
    """Shellsort the keys of this thread's rows in descending order, and fill in `ranks` from 1.

    Most rows are too short to repay a call of `sort`.
    """
    first_row, end_row = _thread_rows(thread, threads, starts)
    for row in range(first_row, end_row):
        first, end = starts[row], starts[row + 1]
        gap = end - first
        while gap > 1:
            gap = max(gap * 5 // 14, 1) | 1
            for i in range(first + gap, end):
                key, hole = keys[i], i
                while hole - gap >= first and keys[np.uint32(hole - gap)] < key:
                    keys[np.uint32(hole)] = keys[np.uint32(hole - gap)]
                    hole -= gap
                keys[np.uint32(hole)] = key
        for i in range(first, end):
            ranks[i] = i - first + 1
