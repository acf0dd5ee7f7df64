"""Fits kernel target alignment, as in Chen et al. 2008, section 5.1, equations 2 to 4.

Each eigenvector v of a cosine kernel gives a pair (a, b) the term v[a] v[b]. Its weight is the sum of those
terms over the labelled pairs, times their targets, and all weights together are scaled to length one.
"""

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array
from delicious_assets.mining.links.settings import LinkSettings
from delicious_assets.mining.links.svd import TruncatedSVD, divide_rows_on_disk, randomized_svd
from delicious_assets.mining.links.usage import UsageMatrix


def cosine_kernel_svd(usage: UsageMatrix, users: Array, *, settings: LinkSettings, seed: int) -> TruncatedSVD:
    """Return the truncated SVD that gives the top eigenvectors of these users' cosine kernel."""
    rows = divide_rows_on_disk(usage.counts, usage.norms)
    return randomized_svd(rows, users, rank=settings.eigenvectors, settings=settings, seed=seed)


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
        weights, squares = zip(*(_eigenvector_weights(part, pairs, target) for part in vectors), strict=True)
        length = np.linalg.norm(np.concatenate(weights)) or np.float32(1)
        self.weights = [part / length for part in weights]
        self.left_out: Array = self.entries(vectors, pairs) - target * sum(squares) / length
        """The training pairs' leave-one-out entries, each without what its own label added to the weights."""

    def entries(self, vectors: list[Array], pairs: Array) -> Array:
        """Return each user pair's similarity: the dot product of its rows of `vectors`, with fitted weights.

        For training pairs use `left_out` instead, because their own labels shaped the weights.
        """
        return np.asarray(
            sum(_weighted_pair_dots(v, pairs, w) for v, w in zip(vectors, self.weights, strict=True))
        )


@kernel(fastmath=True)
def _eigenvector_weights(vectors: Array, pairs: Array, target: Array) -> tuple[Array, Array]:
    """Return each eigenvector's weight before scaling, and each pair's sum of squared terms."""
    weights, squares = np.zeros(vectors.shape[1], vectors.dtype), np.zeros(len(pairs), vectors.dtype)
    for pair in range(len(pairs)):
        a, b, label, square = vectors[pairs[pair, 0]], vectors[pairs[pair, 1]], target[pair], squares[pair]
        for axis in range(len(weights)):
            term = a[axis] * b[axis]
            weights[axis] += label * term
            square += term * term
        squares[pair] = square
    return weights, squares


@kernel(fastmath=True)
def _weighted_pair_dots(vectors: Array, pairs: Array, weights: Array) -> Array:
    """Return the weighted dot product of the two users' vectors for each pair."""
    entries = np.zeros(len(pairs), vectors.dtype)
    for pair in range(len(pairs)):
        a, b, entry = vectors[pairs[pair, 0]], vectors[pairs[pair, 1]], entries[pair]
        for axis in range(len(weights)):
            entry += a[axis] * b[axis] * weights[axis]
        entries[pair] = entry
    return entries
