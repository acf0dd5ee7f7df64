"""Each user's nearest few, through an inverted index and never over all pairs."""

import numba
import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute import engine
from delicious_assets.compute.sparse import (
    Array,
    csr_from_pairs,
    largest_cap_within,
    overlap,
    row_of_entries,
    top_k_of_product,
    top_k_per_row,
    with_values,
)
from delicious_assets.mining.interests.saves import Saves

# Small studies are searched in full, whatever the steps for each user.
_FEWEST_USERS = 5000
_BATCH_USERS = 1000
# A user's neighbours, tastes and candidates.
_USER_BYTES = 50_000


class Neighbours:
    """Similarity is the product of two users' profiles."""

    def __init__(self, profiles: csr_array, *, steps: int) -> None:
        holders = csr_array(profiles.T)
        sizes = np.diff(holders.indptr)
        self.profiles = profiles
        reach = largest_cap_within(sizes, steps * max(profiles.shape[0], _FEWEST_USERS), sizes)
        self._is_cut = bool((sizes > reach).any())
        self._holders = top_k_per_row(holders, reach) if self._is_cut else holders
        cut = f"A common bookmark or tag leads only to the {reach:,} users for whom it weighs most."
        self.note = cut if self._is_cut else ""

    def of(self, users: Array, most: int, *, spare: int = 0) -> csr_array:
        """A row of similarities for each user.

        A cut index understates them, unless it proposes `spare` times as many, to be measured in full.
        """
        own = self.profiles[users]
        themselves = csr_from_pairs(np.arange(len(users)), users, (len(users), self.profiles.shape[0]))
        if not (spare and self._is_cut):
            return top_k_of_product(own, self._holders, most, barred=themselves)
        met = top_k_of_product(own, self._holders, most * spare, barred=themselves)
        exact = overlap(own, row_of_entries(met), self.profiles, met.indices)
        return top_k_per_row(with_values(met, exact.product), most)


def interest_profiles(saves: Saves, tag_weight: float) -> csr_array:
    """Bookmarks beside tags, such that a product of two rows is the weighted mean of their two cosines."""
    bookmarks, tags = saves.bookmark_profiles(), saves.tag_profiles()
    tag_weight = tag_weight if tags.nnz else 0
    bookmarks.data *= (1 - tag_weight) ** 0.5
    tags.data *= tag_weight**0.5
    # Unlike `hstack`, a sum copies neither part, and leaves out zeros.
    shape = len(saves.users), len(saves.bookmarks) + len(saves.tags)
    bookmarks.resize(shape)
    return bookmarks + csr_array((tags.data, tags.indices + len(saves.bookmarks), tags.indptr), shape=shape)


def batches(users: Array) -> list[Array]:
    """So that a batch on each thread takes about a block in all."""
    most = min(_BATCH_USERS, 1 + engine.block_bytes() // (_USER_BYTES * numba.get_num_threads()))
    return [users[first : first + most] for first in range(0, len(users), most)]


def sampled(users: Array, most: int, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).permutation(users)[:most])


def same_for_all(columns: Array, shape: tuple[int, int], values: Array | None = None) -> csr_array:
    rows = np.repeat(np.arange(shape[0]), len(columns))
    return csr_from_pairs(
        rows, np.tile(columns, shape[0]), shape, None if values is None else np.tile(values, shape[0])
    )
