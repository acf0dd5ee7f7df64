"""The leading eigenvectors of a users-by-users kernel, found without building it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array, column_sizes, divide_rows, with_values
from delicious_assets.compute.spilling import disk_backed_copy
from delicious_assets.mining.links.settings import LinkSettings

_SPARE, _POWER_STEPS = 10, 7


@dataclass(frozen=True)
class Spectrum:
    """The kernel is `rows @ rows.T`; its eigenvalues are the squares of `values`."""

    rows: csr_array
    axes: Array
    values: Array

    def vectors(self, users: Array) -> Array:
        """Users by eigenvectors. Users who were not fitted on get the Nyström extension."""
        return np.asarray(_times(self.rows[users], self.axes) / self.values)


def spectrum(rows: csr_array, users: Array, *, rank: int, settings: LinkSettings, seed: int) -> Spectrum:
    """A randomized truncated SVD of these users' rows, over the items that two or more of them have."""
    from scipy.linalg import lu, qr

    if len(users) > settings.max_users:
        users = np.sort(np.random.default_rng(seed).choice(users, settings.max_users, replace=False))
    holders = column_sizes(rows[users])
    commonest = np.argsort(-holders, kind="stable")[: settings.max_items]
    rows = rows[:, np.sort(commonest[holders[commonest] > 1])]
    if not rows.shape[1]:
        return Spectrum(rows, np.empty((0, 0), np.float32), np.empty(0, np.float32))
    fitted, size = rows[users], min(rank + _SPARE, len(users), rows.shape[1])
    transposed = csr_array(fitted.T)
    # As in Halko, Martinsson and Tropp (2011). scikit-learn's takes four times as long, in SciPy's products.
    basis = np.random.default_rng(seed).standard_normal((len(users), size), np.float32)
    for _ in range(_POWER_STEPS):
        basis = lu(_times(fitted, _times(transposed, basis)), permute_l=True, check_finite=False)[0]
    images = _times(transposed, qr(basis, mode="economic", check_finite=False)[0])
    squares, turn = np.linalg.eigh(images.T.astype(np.float64) @ images)
    leading = np.flatnonzero(squares > 1e-8 * squares[-1])[::-1][:rank]
    values = np.sqrt(squares[leading])
    return Spectrum(rows, images @ (turn[:, leading] / values).astype(np.float32), values.astype(np.float32))


def scale_rows(matrix: csr_array, norms: Array) -> csr_array:
    """Each row over its norm. The result shares the matrix's indices."""
    return with_values(matrix, disk_backed_copy(divide_rows(matrix, norms).data))


def _times(rows: csr_array, dense: Array) -> Array:
    product = np.zeros((rows.shape[0], dense.shape[1]), np.float32)
    values, dense = (np.ascontiguousarray(part, np.float32) for part in (rows.data, dense))
    _multiply(rows.indptr, rows.indices, values, dense, product)
    return product


@kernel(fastmath=True)
def _multiply(starts: Array, columns: Array, values: Array, dense: Array, product: Array) -> None:
    for row in range(len(product)):
        total = product[row]
        for entry in range(starts[row], starts[row + 1]):
            value, other = values[entry], dense[columns[entry]]
            for axis in range(len(total)):
                total[axis] += value * other[axis]
