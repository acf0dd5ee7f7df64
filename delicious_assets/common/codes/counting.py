"""Counts pairs of codes into sparse matrices, such as users by tags.

There are nearly as many such pairs as tag assignments, so they are counted as sorted integers, one partition
at a time. That is far quicker than grouping them, and its memory is bounded.
"""

from collections.abc import Iterator
from functools import reduce
from operator import add

from scipy.sparse import csr_array

from delicious_assets.compute.engine import Query, partitions, row_count, sql
from delicious_assets.compute.sparse import count_packed_pairs

_BYTES_PER_PAIR = 24


def pair_counts(pairs: Query, row: str, column: str, shape: tuple[int, int]) -> Iterator[csr_array]:
    """Yield CSR matrices that count each (row, column) pair, one for each partition of the rows.

    Each has the full shape, and a row is filled in only one of them. `row` and `column` are SQL expressions.
    """
    keys = sql(f"SELECT ({row})::BIGINT << 32 | ({column}) AS pair FROM pairs", pairs=pairs)
    for part in partitions(keys, "pair >> 32", size=row_count(pairs) * _BYTES_PER_PAIR):
        yield count_packed_pairs(part.drop_in_place("pair").to_numpy(writable=True), shape)


def count_matrix(pairs: Query, row: str, column: str, shape: tuple[int, int]) -> csr_array:
    """Return one CSR matrix that counts each pair of the SQL expressions `row` and `column`."""
    return reduce(add, pair_counts(pairs, row, column, shape))
