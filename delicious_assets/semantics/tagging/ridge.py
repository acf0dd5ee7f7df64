"""This module fits ridge regression on tf-idf, with one output for each of the most common tags."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.compute.sparse import column_sizes, row_of_entries, unit_rows, with_values
from delicious_assets.compute.sparse.rows import RowArrays, csr_arrays

_MAX_TAGS = 128
# Tags are independent, so they are fitted a block at a time, which bounds the memory.
_BLOCK_TAGS = 64
_PENALTY = 2.0


def inverse_frequency(posts: Array, total: float) -> Array:
    """Return the idf of features that occur in so many `posts` out of `total`."""
    return np.asarray(1 + np.log((1 + total) / (1 + posts)))


def tf_idf(features: csr_array, idf: Array) -> csr_array:
    """Weight the columns of a 0-1 matrix by `idf`, and scale each row to length one."""
    return unit_rows(with_values(features, idf[features.indices]))


def fit_ridge(features: csr_array, tags: csr_array, epochs: int = 2) -> Iterator[tuple[Array, Array]]:
    """Regress the 0-1 matrix `tags` on rows of length one. Yield blocks of tags with their weights.

    The rows are posts, the oldest first. Those before a tag's first use do not count against it, since a site
    may have added the tag later. More `epochs` come closer to the exact solution, but rank tags no better.
    """
    uses = column_sizes(tags)
    common = np.argsort(-uses, kind="stable")[: min(_MAX_TAGS, np.count_nonzero(uses))]
    for first in range(0, len(common), _BLOCK_TAGS):
        block = common[first : first + _BLOCK_TAGS]
        weights = np.zeros((features.shape[1], len(block)), np.float32)
        targets = tags[:, block]
        first_rows = np.full(len(block), targets.shape[0], np.int32)
        np.minimum.at(first_rows, targets.indices, row_of_entries(targets))
        _solve(csr_arrays(features), targets.toarray(), first_rows, weights, epochs)
        yield block, weights


@kernel(fastmath=True)
def _solve(features: RowArrays, residuals: Array, first_rows: Array, weights: Array, epochs: int) -> None:
    """Fit `weights` by dual coordinate descent, which converges in a few passes if rows have length one.

    `residuals` starts as the targets, and then holds them less the penalty times the dual variables.
    """
    starts, columns, values = features
    change, penalty = np.empty(weights.shape[1], np.float32), np.float32(_PENALTY)
    for step in range(epochs * len(residuals)):
        row = step % len(residuals)
        if starts[row] == starts[row + 1]:
            continue
        residual = residuals[row]
        for tag in range(len(change)):
            change[tag] = residual[tag]
        for entry in range(starts[row], starts[row + 1]):
            weight, value = weights[columns[entry]], values[entry]
            for tag in range(len(change)):
                change[tag] -= value * weight[tag]
        for tag in range(len(change)):
            change[tag] *= np.float32(row >= first_rows[tag]) / (np.float32(1) + penalty)
            residual[tag] -= penalty * change[tag]
        for entry in range(starts[row], starts[row + 1]):
            weight, value = weights[columns[entry]], values[entry]
            for tag in range(len(change)):
                weight[tag] += value * change[tag]
