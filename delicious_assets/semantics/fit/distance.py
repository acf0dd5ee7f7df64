"""The distance between two networks, over the measures of Cattuto et al."""

from typing import TypeAlias

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.semantics.measures.measured import Measured
from delicious_assets.semantics.measures.network import argsort_by_degree
from delicious_assets.semantics.posts import Array

Signature: TypeAlias = dict[str, Array]

# Each curve is read at these shares of the nodes, edges or posts, so networks of any size can be compared.
_SHARES = np.geomspace(0.002, 1, 10)
_SHARES_OF_POSTS = np.geomspace(0.1, 1, 10)
# Values are raised to this floor before the logarithm, so that a zero gives a finite distance.
_FLOOR = 1e-3


def network_signature(measured: Measured) -> Signature:
    """Summarise a network as a short vector of logarithms for each measure, so that networks can be compared.

    The vocabulary is sampled along the posts. Frequency, degree, strength and weight are the means of their
    largest values, from the top 0.2% to all of them. The other node measures are means over the nodes of
    highest degree, in the same way. Similarity is given by its nine deciles.
    """
    posts, nodes, histogram = measured.posts, measured.nodes, measured.similarity
    by_degree = argsort_by_degree(nodes.degree)
    sizes = {
        "frequency": posts.frequencies,
        "degree": nodes.degree,
        "strength": nodes.strength,
        "weight": measured.weights.data,
    }
    by_node = {
        name: getattr(nodes, name) for name in ("clustering", "weighted_clustering", "knn", "weighted_knn")
    }
    upper_edges = np.linspace(0, 1, len(histogram.counts) + 1)
    deciles = np.interp(np.arange(1, 10) / 10, np.append(0, np.cumsum(histogram.shares)), upper_edges)
    curves = {
        "vocabulary": posts.vocabulary(np.ceil(_SHARES_OF_POSTS * len(posts)).astype(np.int64)),
        **{name: _prefix_means(np.sort(values)[::-1]) for name, values in sizes.items()},
        **{name: _prefix_means(values[by_degree]) for name, values in by_node.items()},
        "similarity": deciles,
    }
    return {name: np.log(np.maximum(values, _FLOOR)) for name, values in curves.items()}


def distance_by_measure(a: Signature, b: Signature) -> dict[str, float]:
    """Return the mean absolute log ratio of two signatures for each measure. 0.1 is about 10% apart."""
    return {name: float(np.abs(a[name] - b[name]).mean()) for name in a}


def residuals(a: Signature, b: Signature) -> Array:
    """Return the signed log ratios of two signatures, scaled so that their magnitudes sum to `distance`."""
    return np.concatenate([(a[name] - b[name]) / (len(a) * len(a[name])) for name in a])


def distance(a: Signature, b: Signature) -> float:
    """Return the distance between two signatures: the mean of `distance_by_measure` over the measures."""
    return float(np.abs(residuals(a, b)).sum())


@kernel()
def _prefix_means(values: Array) -> Array:
    """Return the mean of the first part of `values`, for each share in `_SHARES` from 0.2% to all of them."""
    means, total, used = np.zeros(len(_SHARES)), 0.0, 0
    for point, share in enumerate(_SHARES):
        while used < np.ceil(share * len(values)):
            total += values[used]
            used += 1
        means[point] = total / max(used, 1)
    return means
