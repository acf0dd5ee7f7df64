"""How often each pair of codes occurs.

There are nearly as many such pairs as tag assignments, so they are counted as sorted integers, a share of
the rows at a time. That is far quicker than grouping them, and its memory is bounded.
"""

from collections.abc import Iterator
from functools import reduce
from operator import add

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.engine import Query, partitions, row_count, sql
from delicious_assets.kernels import kernel, sort_in_place
from delicious_assets.sparse import Array

_BYTES_A_PAIR = 24


def pair_counts(pairs: Query, row: str, column: str, shape: tuple[int, int]) -> Iterator[csr_array]:
    """Matrices of the whole shape, each with some of the rows filled. `row` and `column` are SQL."""
    keys = sql(f"SELECT ({row})::BIGINT << 32 | ({column}) AS pair FROM pairs", pairs=pairs)
    for part in partitions(keys, "pair >> 32", size=row_count(pairs) * _BYTES_A_PAIR):
        yield counted(part.drop_in_place("pair").to_numpy(writable=True), shape)


def counted(keys: Array, shape: tuple[int, int]) -> csr_array:
    """How often each `row << 32 | column` occurs among the keys, which are sorted in place."""
    sort_in_place(keys)
    size = np.count_nonzero(keys[1:] != keys[:-1]) + bool(len(keys))
    counts, columns = np.empty(size, np.float32), np.empty(size, np.int32)
    _runs(keys, sizes := np.zeros(shape[0] + 1, np.int32), columns, counts)
    return csr_array((counts, columns, sizes.cumsum(dtype=np.int32)), shape=shape)


def count_matrix(pairs: Query, row: str, column: str, shape: tuple[int, int]) -> csr_array:
    """All of `pair_counts` in one."""
    return reduce(add, pair_counts(pairs, row, column, shape))


@kernel()
def _runs(ordered: Array, sizes: Array, columns: Array, counts: Array) -> None:
    entry, count, last = -1, 0, -1
    for key in ordered:
        is_new = key != last
        entry, count, last = entry + is_new, count * (not is_new) + 1, key
        sizes[np.uint32((key >> 32) + 1)] += is_new
        columns[np.uint32(entry)], counts[np.uint32(entry)] = key & 0xFFFFFFFF, count
