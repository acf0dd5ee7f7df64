"""How often each pair of codes occurs.

There are nearly as many such pairs as tag assignments, so they are counted as sorted integers, a share of
the rows at a time. That is far quicker than grouping them, and its memory is bounded.
"""

from collections.abc import Iterator
from functools import reduce
from operator import add

from scipy.sparse import csr_array

from delicious_assets.compute.engine import Query, partitions, row_count, sql
from delicious_assets.compute.sparse import count_packed_pairs

_BYTES_A_PAIR = 24


def pair_counts(pairs: Query, row: str, column: str, shape: tuple[int, int]) -> Iterator[csr_array]:
    """Matrices of the whole shape, each with some of the rows filled. `row` and `column` are SQL."""
    keys = sql(f"SELECT ({row})::BIGINT << 32 | ({column}) AS pair FROM pairs", pairs=pairs)
    for part in partitions(keys, "pair >> 32", size=row_count(pairs) * _BYTES_A_PAIR):
        yield count_packed_pairs(part.drop_in_place("pair").to_numpy(writable=True), shape)


def count_matrix(pairs: Query, row: str, column: str, shape: tuple[int, int]) -> csr_array:
    """All of `pair_counts` in one."""
    return reduce(add, pair_counts(pairs, row, column, shape))
