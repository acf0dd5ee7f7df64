"""The curves of the paper's figures, both raw and in logarithmic bins."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.semantics.posts import Array

# There are five bins a decade, with whole-number edges. All networks share them, so runs can be compared.
_BIN_EDGES = np.unique(np.ceil(10 ** (np.arange(91) / 5) - 1e-9)).astype(np.int64)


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


def distribution_curves(measure: str, values: Array) -> list[Curve]:
    """Return the frequency distribution of the positive values as two curves, raw and log-binned.

    A bin's share is divided by the number of whole numbers that the bin covers.
    """
    x, count = np.unique(values[values > 0], return_counts=True)
    bins, bin_counts, mean_x = _bin_logarithmically(x, count, x * count)
    total, width = max(len(values), 1), np.diff(_BIN_EDGES)[bins]
    binned = Curve(measure, bins, mean_x, bin_counts / width / total, bin_counts, is_binned=True)
    return [Curve(measure, x, x, count / total, count), binned]


def mean_by_key_curves(measure: str, keys: Array, values: Array) -> list[Curve]:
    """Return the mean of `values` for each positive key, such as degree, as a raw and a log-binned curve."""
    x, group, count = np.unique(keys[keys > 0], return_inverse=True, return_counts=True)
    sums = np.bincount(group, values[keys > 0])
    bins, bin_counts, mean_x, mean_y = _bin_logarithmically(x, count, x * count.astype(float), sums)
    binned = Curve(measure, bins, mean_x, mean_y, bin_counts, is_binned=True)
    return [Curve(measure, x, x, sums / count, count), binned]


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

    The first `points

    2` points are all kept, and the rest are evenly spaced.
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


def _bin_logarithmically(x: Array, count: Array, *sums: Array) -> tuple[Array, ...]:
    """Group x into log bins. Return the occupied bins, their counts, and each of `sums` as a bin mean."""
    group = np.searchsorted(_BIN_EDGES, x, side="right") - 1
    bin_counts = np.bincount(group, count)
    bins = np.flatnonzero(bin_counts)
    return bins, bin_counts[bins], *(np.bincount(group, part)[bins] / bin_counts[bins] for part in sums)
