"""Fits the ridge regressions behind bookmark suggestions: one among bookmarks, and one for each user."""

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.compute.sparse import with_values
from delicious_assets.compute.sparse.rows import RowArrays, csr_arrays

_SWEEPS = 3


def ease_weights(rows: csr_array, penalty: float) -> Array:
    """Return the dense matrix whose column j predicts column j of `rows` from all its other columns.

    This is EASE (Steck 2019). The caller limits BLAS to one thread, since its sums depend on its threads.
    """
    if not rows.shape[1]:
        return np.zeros((0, 0), np.float32)
    gram = (csr_array(rows.T) @ rows).toarray()
    gram[np.diag_indices_from(gram)] += penalty
    factor, _ = lapack.spotrf(gram.T, overwrite_a=True)
    triangle, _ = lapack.spotri(factor, overwrite_c=True)
    weights = np.add(triangle, triangle.T, order="C")
    weights /= -triangle.diagonal()
    np.fill_diagonal(weights, 0)
    return np.asarray(weights)


def neighbour_coefficients(
    own: csr_array, neighbours: csr_array, profiles: csr_array, penalty: float
) -> csr_array:
    """Regress each row of `own` on the `profiles` of its `neighbours`, and return the coefficients.

    This is ridge regression without negative coefficients, by coordinate descent. Unlike similarities, the
    coefficients do not count twice what many neighbours have in common.
    """
    coefficients, residuals = np.zeros(neighbours.nnz, np.float32), np.zeros(own.shape[1], np.float32)
    arrays = csr_arrays(own), csr_arrays(neighbours), csr_arrays(profiles)
    _descend(*arrays, np.float32(penalty), residuals, coefficients)
    return with_values(neighbours, coefficients)


@kernel()
def _descend(
    own: RowArrays,
    neighbours: RowArrays,
    profiles: RowArrays,
    penalty: np.float32,
    residuals: Array,
    found: Array,
) -> None:
    """Fill `found` with a coefficient for each entry of `neighbours`. `residuals` is zeroed scratch space."""
    starts, columns, values = profiles
    for row in range(len(own[0]) - 1):
        for entry in range(own[0][row], own[0][row + 1]):
            residuals[own[1][entry]] = own[2][entry]
        for _ in range(_SWEEPS):
            for pair in range(neighbours[0][row], neighbours[0][row + 1]):
                first, end = (
                    np.uint64(starts[neighbours[1][pair]]),
                    np.uint64(starts[neighbours[1][pair] + 1]),
                )
                product = squares = np.float32(0)
                for entry in range(first, end):
                    product += values[entry] * residuals[np.uint32(columns[entry])]
                    squares += values[entry] * values[entry]
                step = max((product - penalty * found[pair]) / (squares + penalty), -found[pair])
                if step:
                    found[pair] += step
                    for entry in range(first, end):
                        residuals[np.uint32(columns[entry])] -= step * values[entry]
        residuals[:] = 0


@kernel()
def dense_products(own: RowArrays, row: Array, column: Array, weights: Array) -> tuple[Array, Array]:
    """Return `(own @ weights)[row, column]`, and the column of `own` that adds most to each, or -1.

    The pairs of one row must be together. A `column` of -1 gives zero.
    """
    products, largest = np.zeros(len(row), np.float32), np.zeros(len(row), np.float32)
    sources, first = np.full(len(row), -1, np.int32), 0
    while first < len(row):
        end = first
        while end < len(row) and row[end] == row[first]:
            end += 1
        for entry in range(own[0][row[first]], own[0][row[first] + 1]):
            source = weights[own[1][entry]]
            for pair in range(first, end):
                if column[pair] >= 0:
                    term = own[2][entry] * source[column[pair]]
                    products[pair] += term
                    if term > largest[pair]:
                        largest[pair], sources[pair] = term, own[1][entry]
        first = end
    return products, sources
