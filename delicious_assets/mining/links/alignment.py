"""Kernel target alignment: Chen et al. 2008, section 5.1, equations 2 to 4.

Each eigenvector v of a cosine kernel gives a pair (a, b) the term v[a] v[b]. Its weight is the sum of those
terms over the labelled pairs, times their targets, and all weights together are scaled to length one.
"""

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array
from delicious_assets.mining.links.profile import Profile
from delicious_assets.mining.links.settings import LinkSettings
from delicious_assets.mining.links.spectrum import Spectrum, scale_rows, spectrum


def cosine_spectrum(profile: Profile, users: Array, *, settings: LinkSettings, seed: int) -> Spectrum:
    """The top eigenvectors of these users' cosine kernel."""
    rows = scale_rows(profile.counts, profile.norms)
    return spectrum(rows, users, rank=settings.eigenvectors, settings=settings, seed=seed)


def targets(is_tie: Array, *, is_balanced: bool) -> Array:
    """+1 for a tie, and for a non-tie -1, as printed, or what gives the two classes equal weight."""
    non_tie = -is_tie.sum() / (~is_tie).sum() if is_balanced else -1
    return np.where(is_tie, 1, non_tie).astype(np.float32)


class Alignment:
    """The aligned kernel. Each of `vectors` is users by eigenvectors, and each of `pairs` two of its rows."""

    def __init__(self, vectors: list[Array], pairs: Array, target: Array) -> None:
        weights, squares = zip(*(_weights(part, pairs, target) for part in vectors), strict=True)
        length = np.linalg.norm(np.concatenate(weights)) or np.float32(1)
        self.weights = [part / length for part in weights]
        self.left_out: Array = self.entries(vectors, pairs) - target * sum(squares) / length
        """The labelled pairs' entries, each without what its own label added to the weights."""

    def entries(self, vectors: list[Array], pairs: Array) -> Array:
        """The kernel's entries for pairs that it was not fitted on."""
        return np.asarray(sum(_entries(v, pairs, w) for v, w in zip(vectors, self.weights, strict=True)))


@kernel(fastmath=True)
def _weights(vectors: Array, pairs: Array, target: Array) -> tuple[Array, Array]:
    """Each eigenvector's weight before scaling, and each pair's sum of squared terms."""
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
def _entries(vectors: Array, pairs: Array, weights: Array) -> Array:
    entries = np.zeros(len(pairs), vectors.dtype)
    for pair in range(len(pairs)):
        a, b, entry = vectors[pairs[pair, 0]], vectors[pairs[pair, 1]], entries[pair]
        for axis in range(len(weights)):
            entry += a[axis] * b[axis] * weights[axis]
        entries[pair] = entry
    return entries
