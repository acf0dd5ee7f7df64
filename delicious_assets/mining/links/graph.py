"""Who follows whom, and which of those follows are to be predicted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array, column_sizes, csr_from_pairs


@dataclass(frozen=True)
class FollowGraph:
    """A tie is a follow that is returned or, if `is_one_way`, any follow."""

    follows: csr_array
    is_one_way: bool = False

    @cached_property
    def ties(self) -> csr_array:
        """Symmetric."""
        back = self.follows.T
        return (self.follows.maximum(back) if self.is_one_way else self.follows.multiply(back)).tocsr()

    @property
    def links(self) -> csr_array:
        """Fans by users: the follows that make up the ties."""
        return self.follows if self.is_one_way else self.ties

    @cached_property
    def degrees(self) -> Array:
        """Each user's number of ties."""
        return np.asarray(np.diff(self.ties.indptr))

    def without(self, a: Array, b: Array) -> "FollowGraph":
        """The graph with no follow between these pairs, in either direction."""
        gone = self.follows.multiply(undirected(a, b, self.follows.shape[0]))
        return FollowGraph((self.follows - gone).tocsr(), self.is_one_way)


def adjacency(a: Array, b: Array, users: int) -> csr_array:
    """The matrix with a one at each (a, b)."""
    return csr_from_pairs(a, b, (users, users))


def undirected(a: Array, b: Array, users: int) -> csr_array:
    """The matrix with a one at each (a, b) and each (b, a)."""
    return adjacency(np.concatenate([a, b]), np.concatenate([b, a]), users)


def out_and_in(matrix: csr_array) -> tuple[Array, Array]:
    """How many entries each row has, and each column."""
    return np.diff(matrix.indptr), column_sizes(matrix)


def holds(matrix: csr_array, a: Array, b: Array) -> Array:
    """Whether there is an entry at each (a, b). SciPy would scan a hub's whole row for every pair."""
    matrix.sort_indices()
    return _holds(matrix.indptr, matrix.indices, a.astype(np.int32), b.astype(np.int32))


@kernel()
def _holds(starts: Array, columns: Array, a: Array, b: Array) -> Array:
    found = np.zeros(len(a), np.bool_)
    for pair in range(len(a)):
        row = columns[starts[a[pair]] : starts[a[pair] + 1]]
        place = np.searchsorted(row, b[pair])
        found[pair] = place < len(row) and row[place] == b[pair]
    return found
