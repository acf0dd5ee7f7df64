"""Fits kernel target alignment, as in Chen et al. 2008, section 5.1, equations 2 to 4.

Each eigenvector v of a cosine kernel gives a pair (a, b) the term v[a] v[b]. Its weight is the sum of those
terms over the labelled pairs, times their targets, and all weights together are scaled to length one.
"""

from collections.abc import Mapping

import numpy as np

from delicious_assets.compute.kernels import Array, kernel, thread_map
from delicious_assets.mining.links.settings import LinkSettings
from delicious_assets.mining.links.svd import divide_rows_on_disk, randomized_svd
from delicious_assets.mining.links.usage import UsageMatrix


def kernel_eigenvectors(
    usage: Mapping[str, UsageMatrix], users: Array, *, settings: LinkSettings, seed: int
) -> dict[str, Array]:
    """Return the top eigenvectors of these users' cosine kernel of each matrix, with a row for each user."""

    def eigenvectors(uses: UsageMatrix) -> Array:
        rows = divide_rows_on_disk(uses.counts, uses.norms)
        return randomized_svd(rows, users, rank=settings.eigenvectors, settings=settings, seed=seed).vectors(
            users
        )

    return dict(zip(usage, thread_map(eigenvectors, usage.values()), strict=True))


def alignment_targets(is_tie: Array, *, is_balanced: bool) -> Array:
    """Return each pair's target: 1 for a tie, and -1 for a non-tie, as the paper prints it.

    If `is_balanced`, non-ties are scaled so that the two classes have equal total weight.
    """
    non_tie = -is_tie.sum() / (~is_tie).sum() if is_balanced else -1
    return np.where(is_tie, 1, non_tie).astype(np.float32)


class Alignment:
    """A kernel whose eigenvectors are reweighted to agree with the targets of labelled pairs.

    Each array of `vectors` is users by eigenvectors, and each row of `pairs` names two of those users.
    """

    def __init__(self, vectors: list[Array], pairs: Array, target: Array) -> None:
        self._vectors, self._pairs, self._target = vectors, pairs, target
        weights = [_eigenvector_weights(part, pairs, target) for part in vectors]
        self._length = np.linalg.norm(np.concatenate(weights)) or np.float32(1)
        self._weights = [part / self._length for part in weights]

    def entries(self, pairs: Array) -> Array:
        """Return each user pair's similarity: the dot product of its rows of `vectors`, with fitted weights.

        For training pairs use `left_out` instead, because their own labels shaped the weights.
        """
        return self._entries(pairs, np.zeros(len(pairs), np.float32))

    def left_out(self, rows: slice) -> Array:
        """Return some training pairs' entries, each without what its own label added to the weights."""
        return self._entries(self._pairs[rows], self._target[rows] / self._length)

    def _entries(self, pairs: Array, own_shares: Array) -> Array:
        parts = zip(self._vectors, self._weights, strict=True)
        return np.asarray(
            sum(_weighted_pair_dots(part, pairs, weights, own_shares) for part, weights in parts)
        )


@kernel(fastmath=True)
def _eigenvector_weights(vectors: Array, pairs: Array, target: Array) -> Array:
    """Return each eigenvector's weight before scaling."""
    weights = np.zeros(vectors.shape[1], vectors.dtype)
    for pair in range(len(pairs)):
        a, b, label = vectors[pairs[pair, 0]], vectors[pairs[pair, 1]], target[pair]
        for axis in range(len(weights)):
            weights[axis] += label * a[axis] * b[axis]
    return weights


@kernel(fastmath=True)
def _weighted_pair_dots(vectors: Array, pairs: Array, weights: Array, own_shares: Array) -> Array:
    """Return each pair's weighted dot product, with its own share of each term taken out of the weights."""
    entries = np.zeros(len(pairs), vectors.dtype)
    for pair in range(len(pairs)):
        a, b, entry, own = vectors[pairs[pair, 0]], vectors[pairs[pair, 1]], entries[pair], own_shares[pair]
        for axis in range(len(weights)):
            term = a[axis] * b[axis]
            entry += term * (weights[axis] - own * term)
        entries[pair] = entry
    return entries
