"""The curves of the paper's figures, both raw and in logarithmic bins."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from delicious_assets.compute.kernels import kernel
from delicious_assets.semantics.posts import Array

# There are five bins a decade, with whole-number edges. All networks share them, so runs can be compared.
_BIN_EDGES = np.unique(np.ceil(10 ** (np.arange(91) / 5) - 1e-9)).astype(np.int64)
_SMALL_KEYS = 65_536


@dataclass(frozen=True)
class Curve:
    """The x and y values of one measure of a network, raw or in logarithmic bins.

    `point` identifies the same point or bin in every network, and `count` is the observations behind each.
    """

    measure: str
    point: Array
    x: Array
    y: Array
    count: Array
    is_binned: bool = False


def log_spaced_integers(last: int, *, per_decade: int = 40) -> Array:
    """Return whole numbers from 1 to `last`, evenly spaced on a log axis and including the powers of ten."""
    steps = np.round(10 ** (np.arange(per_decade * np.log10(max(last, 1))) / per_decade))
    return np.unique(np.append(steps, last).astype(np.int64))


def distribution_curve(measure: str, values: Array, *, is_binned: bool) -> Curve:
    """Return the frequency distribution of the positive values, raw or in logarithmic bins.

    A bin's share is divided by the number of whole numbers that the bin covers.
    """
    curve = mean_by_key_curve(measure, values, values, is_binned=is_binned)
    width = np.diff(_BIN_EDGES)[curve.point] if is_binned else 1
    return replace(curve, y=curve.count / width / max(len(values), 1))


def mean_by_key_curve(measure: str, keys: Array, values: Array, *, is_binned: bool) -> Curve:
    """Return the mean of `values` for each positive key, such as degree, or for each log bin of the keys."""
    # A raw curve has a bin for each key that occurs.
    edges = _BIN_EDGES if is_binned else np.unique(keys[keys > 0]).astype(np.int64)
    sums = _sum_by_bin(edges, keys.astype(np.int64, copy=False), values.astype(float, copy=False))
    bins = np.flatnonzero(sums[0])
    count, key_sum, value_sum = sums[:, bins]
    point, x = (bins, key_sum / count) if is_binned else (edges, edges)
    return Curve(measure, point, x, value_sum / count, count, is_binned)


def curves_to_frame(curves: list[Curve]) -> pl.DataFrame:
    """Return one row for each point of each curve: measure, is_binned, point, x, y and count."""
    sizes = [len(curve.x) for curve in curves]
    return pl.DataFrame(
        {
            "measure": [curve.measure for curve in curves for _ in range(len(curve.x))],
            "is_binned": np.repeat([curve.is_binned for curve in curves], sizes),
            "point": np.concatenate([curve.point for curve in curves]).astype(np.int64),
            "x": np.concatenate([curve.x for curve in curves]).astype(float),
            "y": np.concatenate([curve.y for curve in curves]).astype(float),
            "count": np.concatenate([curve.count for curve in curves]).astype(np.int64),
        }
    )


def downsample_curve(curve: Curve, *, points: int) -> Curve:
    """Reduce a raw curve to at most `points` points. A binned curve is returned unchanged.

    Half of them are the curve's first points, and the rest are evenly spaced.
    """
    size, head = len(curve.x), points // 2
    if curve.is_binned or size <= points:
        return curve
    stride = math.ceil((size - head) / (points - head))
    kept = np.append(np.arange(head), np.arange(size - 1, head - 1, -stride)[::-1])
    return Curve(curve.measure, curve.point[kept], curve.x[kept], curve.y[kept], curve.count[kept])


def log_log_slope(x: Array, y: Array) -> float | None:
    """Return the least-squares slope of log y on log x, or None with under three distinct positive points."""
    is_used = (x > 0) & (y > 0)
    log_x, log_y = np.log(x[is_used]), np.log(y[is_used])
    if len(np.unique(log_x)) < 3:
        return None
    log_x -= log_x.mean()
    return float(np.sum(log_x * (log_y - log_y[0])) / np.sum(log_x * log_x))


@kernel()
def _sum_by_bin(edges: Array, keys: Array, values: Array) -> Array:
    """Return three rows: each bin's count, sum of keys and sum of values. `edges` are the bins' least keys.

    Keys that are not positive are left out.
    """
    sums = np.zeros((3, len(edges)))
    # Most keys are small, and looking their bins up is far quicker than searching for each.
    small_bins = np.searchsorted(edges, np.arange(min(len(keys) // 8, _SMALL_KEYS)), side="right") - 1
    for index, key in enumerate(keys):
        if key > 0:
            group = small_bins[key] if key < len(small_bins) else np.searchsorted(edges, key, "right") - 1
            sums[0, group] += 1
            sums[1, group] += key
            sums[2, group] += values[index]
    return sums
