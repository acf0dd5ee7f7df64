"""Finds the leading eigenvectors of a users-by-users kernel by truncated SVD, without building it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.compute.sparse import column_sizes, divide_rows, with_values
from delicious_assets.compute.spilling import disk_backed_copy
from delicious_assets.mining.links.settings import LinkSettings

_OVERSAMPLING = 10
# Past this rank, further power steps cost much and change no score. scikit-learn also takes 7 and 4.
_HIGH_RANK, _POWER_STEPS, _POWER_STEPS_AT_HIGH_RANK = 100, 7, 4


@dataclass(frozen=True)
class TruncatedSVD:
    """A truncated SVD of `rows`, with right singular vectors `axes` and singular `values`.

    The eigenvalues of the kernel `rows @ rows.T` are the squares of `values`.
    """

    rows: csr_array
    axes: Array
    values: Array

    def vectors(self, users: Array) -> Array:
        """Return each user's coordinates in the kernel's eigenvectors.

        Users whom the SVD was not fitted on get the Nyström extension.
        """
        return np.asarray(_sparse_dense_product(self.rows[users], self.axes) / self.values)


def randomized_svd(
    rows: csr_array, users: Array, *, rank: int, settings: LinkSettings, seed: int
) -> TruncatedSVD:
    """Fit a randomized truncated SVD to these users' rows, over the items that two or more of them have.

    Users and items are limited to `max_users` and `max_items`.
    """
    from scipy.linalg import lu, qr

    if len(users) > settings.max_users:
        users = np.sort(np.random.default_rng(seed).choice(users, settings.max_users, replace=False))
    users_per_item = column_sizes(rows[users])
    commonest = np.argsort(-users_per_item, kind="stable")[: settings.max_items]
    rows = rows[:, np.sort(commonest[users_per_item[commonest] > 1])]
    if not rows.shape[1]:
        return TruncatedSVD(rows, np.empty((0, 0), np.float32), np.empty(0, np.float32))
    fitted, size = rows[users], min(rank + _OVERSAMPLING, len(users), rows.shape[1])
    transposed = csr_array(fitted.T)
    # This follows Halko, Martinsson and Tropp (2011). scikit-learn's version takes four times as long.
    basis = np.random.default_rng(seed).standard_normal((len(users), size), np.float32)
    for _ in range(_POWER_STEPS_AT_HIGH_RANK if rank > _HIGH_RANK else _POWER_STEPS):
        basis = lu(
            _sparse_dense_product(fitted, _sparse_dense_product(transposed, basis)),
            permute_l=True,
            check_finite=False,
        )[0]
    projected = _sparse_dense_product(transposed, qr(basis, mode="economic", check_finite=False)[0])
    eigenvalues, rotation = np.linalg.eigh(projected.T.astype(np.float64) @ projected)
    leading = np.flatnonzero(eigenvalues > 1e-8 * eigenvalues[-1])[::-1][:rank]
    values = np.sqrt(eigenvalues[leading])
    return TruncatedSVD(
        rows, projected @ (rotation[:, leading] / values).astype(np.float32), values.astype(np.float32)
    )


def divide_rows_on_disk(matrix: csr_array, norms: Array) -> csr_array:
    """Divide each row by its norm. The result shares the indices, and keeps large values on disk."""
    return with_values(matrix, disk_backed_copy(divide_rows(matrix, norms).data))


def _sparse_dense_product(rows: csr_array, dense: Array) -> Array:
    """Return `rows @ dense` in float32."""
    product = np.zeros((rows.shape[0], dense.shape[1]), np.float32)
    values, dense = (np.ascontiguousarray(part, np.float32) for part in (rows.data, dense))
    _add_product(rows.indptr, rows.indices, values, dense, product)
    return product


@kernel(fastmath=True)
def _add_product(starts: Array, columns: Array, values: Array, dense: Array, product: Array) -> None:
    """Add the product of a CSR matrix and `dense` to `product`."""
    for row in range(len(product)):
        total = product[row]
        first, end = starts[row], starts[row + 1]
        # Taking four entries at a time saves stores of the total, and overlaps the waits for memory.
        rest = first + (end - first) // 4 * 4
        for entry in range(first, rest, 4):
            p, q, r, s = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
            a, b = dense[columns[entry]], dense[columns[entry + 1]]
            c, d = dense[columns[entry + 2]], dense[columns[entry + 3]]
            for axis in range(len(total)):
                total[axis] += p * a[axis] + q * b[axis] + r * c[axis] + s * d[axis]
        for entry in range(rest, end):
            value, other = values[entry], dense[columns[entry]]
            for axis in range(len(total)):
                total[axis] += value * other[axis]
