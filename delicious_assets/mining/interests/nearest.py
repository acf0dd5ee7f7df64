"""Finds each user's nearest neighbours through an inverted index, without comparing all pairs."""

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute import engine
from delicious_assets.compute.kernels import Array, thread_count
from delicious_assets.compute.sparse import (
    csr_from_pairs,
    largest_cap_within,
    overlap,
    row_of_entries,
    top_k_of_product,
    top_k_per_row,
    with_values,
)

OVERSAMPLE = 5
"""The users who are scored exactly for each one listed, where the index is truncated."""

# The search budget is for at least this many users, so that small studies are searched in full.
_MIN_BUDGET_USERS = 5000
_BATCH_USERS = 1000
# One user's neighbours, tag profile and candidates take this much memory.
_BYTES_PER_USER = 50_000


class NeighbourIndex:
    """An inverted index that finds the rows of `profiles` with the highest dot product with a given row."""

    def __init__(self, profiles: csr_array, *, steps: int) -> None:
        """Build the index, truncating the longest posting lists so that a search averages `steps` steps."""
        postings = csr_array(profiles.T)
        sizes = np.diff(postings.indptr)
        self.profiles = profiles
        max_length = largest_cap_within(sizes, steps * max(profiles.shape[0], _MIN_BUDGET_USERS), sizes)
        self._is_truncated = bool((sizes > max_length).any())
        self._postings = top_k_per_row(postings, max_length) if self._is_truncated else postings
        note = f"To save time, the search compares only the {max_length:,} keenest users of a common item."
        self.note = note if self._is_truncated else ""

    def search(self, own: csr_array, users: Array, k: int, *, candidates: int = 0) -> csr_array:
        """Return a sparse row for each row of `own`, with its similarity to the `k` nearest profiles.

        `users` gives each row's own position among the profiles, which is skipped, or -1. A truncated index
        understates similarities, so it can propose a larger number of `candidates`, who are scored exactly.
        """
        known = np.flatnonzero(users >= 0)
        themselves = csr_from_pairs(known, users[known], (len(users), self.profiles.shape[0]))
        if not (candidates and self._is_truncated):
            return top_k_of_product(own, self._postings, k, barred=themselves)
        proposed = top_k_of_product(own, self._postings, candidates, barred=themselves)
        exact = overlap(own, row_of_entries(proposed), self.profiles, proposed.indices)
        return top_k_per_row(with_values(proposed, exact.product), k)


def split_into_batches(users: Array) -> list[Array]:
    """Split users into batches so small that one on each thread takes about a block of memory in all."""
    size = min(_BATCH_USERS, 1 + engine.block_bytes() // (_BYTES_PER_USER * thread_count()))
    return [users[first : first + size] for first in range(0, len(users), size)]


def sample_users(users: Array, size: int, seed: int) -> Array:
    """Return a sorted random sample of at most `size` users."""
    return np.sort(np.random.default_rng(seed).permutation(users)[:size])


def repeat_row(columns: Array, shape: tuple[int, int], values: Array | None = None) -> csr_array:
    """Return a sparse matrix in which every row has the same `columns`, with `values` or ones."""
    rows = np.repeat(np.arange(shape[0]), len(columns))
    return csr_from_pairs(
        rows, np.tile(columns, shape[0]), shape, None if values is None else np.tile(values, shape[0])
    )


def top_indices(counts: Array, k: int) -> Array:
    """Return the sorted indices of the `k` largest positive counts. Among equals, the first are kept."""
    return np.asarray(top_k_per_row(csr_array(counts[None].astype(np.float32)), k).indices)
