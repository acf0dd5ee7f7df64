"""Holds who follows whom as a sparse matrix, and defines which follows count as ties."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.compute.sparse import column_sizes, csr_from_pairs


@dataclass(frozen=True)
class FollowGraph:
    """The fans-by-users matrix of follows. A tie is a mutual follow or, if `is_one_way`, any follow."""

    follows: csr_array
    is_one_way: bool = False

    @cached_property
    def ties(self) -> csr_array:
        """Return the symmetric adjacency matrix of the ties."""
        reverse = self.follows.T
        return (self.follows.maximum(reverse) if self.is_one_way else self.follows.multiply(reverse)).tocsr()

    @property
    def links(self) -> csr_array:
        """Return the fans-by-users matrix of the follows that make up the ties."""
        return self.follows if self.is_one_way else self.ties

    @cached_property
    def degrees(self) -> Array:
        """Return each user's number of ties."""
        return np.asarray(np.diff(self.ties.indptr))

    def without(self, a: Array, b: Array) -> "FollowGraph":
        """Return the graph with no follow between the pairs (a, b), in either direction."""
        removed = self.follows.multiply(symmetric_adjacency(a, b, self.follows.shape[0]))
        return FollowGraph((self.follows - removed).tocsr(), self.is_one_way)


def adjacency(a: Array, b: Array, user_count: int) -> csr_array:
    """Return the square adjacency matrix with a one at each (a, b)."""
    return csr_from_pairs(a, b, (user_count, user_count))


def symmetric_adjacency(a: Array, b: Array, user_count: int) -> csr_array:
    """Return the square adjacency matrix with a one at each (a, b) and each (b, a)."""
    return adjacency(np.concatenate([a, b]), np.concatenate([b, a]), user_count)


def out_and_in_degrees(matrix: csr_array) -> tuple[Array, Array]:
    """Return the number of entries in each row, and the number in each column."""
    return np.diff(matrix.indptr), column_sizes(matrix)


def has_edges(matrix: csr_array, a: Array, b: Array) -> Array:
    """Return whether the matrix has an entry at each (a, b).

    SciPy would scan a hub's whole row for every pair.
    """
    matrix.sort_indices()
    return _search_edges(matrix.indptr, matrix.indices, a.astype(np.int32), b.astype(np.int32))


@kernel()
def _search_edges(starts: Array, columns: Array, a: Array, b: Array) -> Array:
    """Return whether row `a` has column `b` for each pair, by binary search of the sorted row."""
    found = np.zeros(len(a), np.bool_)
    for pair in range(len(a)):
        row = columns[starts[a[pair]] : starts[a[pair] + 1]]
        position = np.searchsorted(row, b[pair])
        found[pair] = position < len(row) and row[position] == b[pair]
    return found
