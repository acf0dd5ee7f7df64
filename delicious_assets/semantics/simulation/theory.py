"""The expected number of nodes that walks have visited (eqs. s9 to s13 of Cattuto et al.).

As in the paper, the origin counts as visited, so each result is one more than the vocabulary. `rings[l]` is
the number of nodes at distance l from the origin, `walks` holds numbers of walks, and
`length_probabilities[l]` is P(l).
"""

import numpy as np

from delicious_assets.semantics.measures.curves import log_log_slope
from delicious_assets.semantics.posts import Array, TagPosts


def visited_from_sample(sample: TagPosts, walks: Array) -> Array:
    """Estimate the distinct nodes visited after each number of `walks` from a sample of walks (eq. s9).

    This is rarefaction, and assumes nothing about the substrate. Putting sampled frequencies into (1 - p)^n
    would miss the nodes never drawn. The probability that n of the sample's walks all miss a node estimates
    the same term without bias, for n up to the sample's size.
    """
    from scipy.special import gammaln

    visits, nodes = np.unique(sample.frequencies, return_counts=True)
    size, n = len(sample), walks[:, None]
    missing = size - visits
    log_missed = gammaln(missing + 1) - gammaln(np.maximum(missing - n, 0) + 1)
    log_missed += gammaln(size - n + 1) - gammaln(size + 1)
    missed = np.exp(np.where(missing >= n, log_missed, -np.inf))
    return np.asarray(1 + (nodes * (1 - missed)).sum(axis=1))


def visited_at_fixed_length(rings: Array, walks: Array, *, length: int) -> Array:
    """Predict the distinct nodes visited after each number of `walks` of `length` steps (eq. s10).

    It assumes that every step moves outwards, and that all the nodes of a ring are equally likely.
    """
    return visited_at_random_lengths(rings, walks, length_probabilities=np.arange(length + 1) == length)


def visited_at_random_lengths(rings: Array, walks: Array, *, length_probabilities: Array) -> Array:
    """Predict the distinct nodes visited after each number of `walks` of random length (eq. s11).

    The assumptions are those of eq. s10, but only the walks of length l or more reach ring l.
    """
    share_reaching = np.cumsum(length_probabilities[::-1])[::-1][: len(rings)]
    sizes = rings[: len(share_reaching)].astype(float)
    return np.asarray((sizes * (1 - (1 - 1 / sizes) ** np.outer(walks, share_reaching))).sum(axis=1))


def ring_exponent(rings: Array) -> float | None:
    """Fit the exponent a by which the number of nodes at distance l grows as l^a.

    The fit stops at the largest ring, because beyond it the substrate's finite size takes over.
    """
    growing = rings[1 : rings.argmax() + 1]
    return log_log_slope(np.arange(1, len(growing) + 1), growing)


def growth_exponent(*, ring_exponent: float, length_exponent: float) -> float:
    """Return Heaps' exponent for rings that grow as l^a and walk lengths with P(l) ~ l^-b (eq. s12)."""
    return (ring_exponent + 1) / (ring_exponent + length_exponent - 1)


def growth_on_exponential_rings(walks: Array, *, length_exponent: float) -> Array:
    """Predict the nodes visited by n > 1 walks, up to a constant, when rings grow exponentially (eq. s13)."""
    return np.asarray(walks / np.log(walks) ** (length_exponent - 1))
