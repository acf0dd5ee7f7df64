"""Computes dynamic time warping (DTW) distances between series of unequal length, with no window.

Each cell of the warping table depends on its neighbours, so one pair cannot use vector instructions. Instead,
one series is warped against `LANES` others at once, which are packed side by side in order of length.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from delicious_assets.compute.kernels import kernel, thread_map

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

LANES = 32
# This many rows of the warping table are filled in one sweep, which keeps most cells in registers.
_BAND = 4


def dtw_matrix(series: Sequence[Floats], others: Sequence[Floats] | None = None) -> Floats:
    """Return the DTW distance from each series to each of `others`, or between all pairs of `series`.

    A distance is the root of the least sum of squared differences, as in tslearn. Time grows with the number
    of pairs times the product of their lengths.
    """
    rows = _pack_into_lanes(series)
    columns = rows if others is None else _pack_into_lanes(others)
    distances = np.empty((len(rows[1]), len(columns[1])))
    longest_first = reversed(range(len(rows[0])))
    thread_map(
        lambda block: _fill_distances(block, *rows, *columns, others is None, distances), longest_first
    )
    # Columns were written in order of length: scattering them one by one would miss the cache every time.
    positions = np.argsort(columns[2])
    for row in distances:
        row[:] = row.take(positions)
    return distances


def _pack_into_lanes(series: Sequence[Floats]) -> tuple[Floats, Ints, Ints]:
    """Sort the series by length, and pack them into zero-padded blocks of `LANES` series.

    Return the values (indexed by block, time step and lane), and each packed series' length and its index in
    `series`.
    """
    lengths = np.array([len(history) for history in series], np.int64)
    origins = np.argsort(lengths, kind="stable")
    values = np.zeros((-(-len(series) // LANES), lengths.max(initial=0), LANES))
    for position, origin in enumerate(origins):
        values[position // LANES, : lengths[origin], position % LANES] = series[origin]
    if not lengths.all() or not np.isfinite(values).all():
        raise ValueError("Every series needs at least one value, and only finite ones.")
    return values, lengths[origins], origins


@kernel()
def _fill_distances(
    row_block: int,
    rows: Floats,
    row_lengths: Ints,
    row_origins: Ints,
    columns: Floats,
    column_lengths: Ints,
    column_origins: Ints,
    is_square: bool,
    out: Floats,
) -> None:
    """Write into `out` the DTW distances from the series of one row block to the column series.

    For a square matrix, only the blocks up to `row_block` are computed, and each distance is mirrored.
    """
    for block in range(row_block + 1 if is_square else len(columns)):
        first, end = block * LANES, min((block + 1) * LANES, len(column_lengths))
        for row in range(row_block * LANES, min((row_block + 1) * LANES, len(row_lengths))):
            costs = _cumulative_costs(
                rows[row_block, : row_lengths[row], row % LANES], columns[block, : column_lengths[end - 1]]
            )
            for column in range(first, end):
                distance = np.sqrt(costs[column_lengths[column] - 1, column - first])
                out[row_origins[row], column] = distance
                if is_square:
                    out[column_origins[column], row] = distance


@kernel(fastmath={"nnan", "nsz", "contract"})
def _cumulative_costs(x: Floats, y: Floats) -> Floats:
    """Warp `x` against every lane of `y`, and return the last row of each table of cumulative costs."""
    costs = np.full(y.shape, np.inf)
    edge = np.empty((_BAND + 1) * LANES)  # This is the previous column of the band and the row above.
    band = np.empty(_BAND)
    # Infinitely costly rows before the first one make the length a multiple of the band.
    for top in range(-(-len(x) % _BAND), len(x), _BAND):
        for row in range(_BAND):
            band[row] = x[top + row] if top + row >= 0 else np.inf
        for cell in range(len(edge)):
            edge[cell] = 0.0 if cell // LANES == -top else np.inf
        for step in range(len(y)):
            for lane in range(LANES):
                value, cost, diagonal = y[step, lane], costs[step, lane], edge[lane]
                edge[lane] = cost
                for row in range(_BAND):
                    left = edge[(row + 1) * LANES + lane]
                    gap = band[row] - value
                    cost = gap * gap + min(min(diagonal, left), cost)
                    edge[(row + 1) * LANES + lane] = cost
                    diagonal = left
                costs[step, lane] = cost
    return costs
