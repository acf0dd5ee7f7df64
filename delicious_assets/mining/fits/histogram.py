"""Stores counts as (value, frequency) pairs, so that a fit's cost grows only with the distinct values."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Histogram:
    """Holds the distinct positive `values` in rising order, their `counts`, and the number of zeros."""

    values: Floats
    counts: Integers
    zeros: int = 0

    @property
    def size(self) -> int:
        """Return the number of positive observations."""
        return int(self.counts.sum())

    @property
    def at_least(self) -> Integers:
        """Return, for each value, the number of observations that are at least as large."""
        return np.cumsum(self.counts[::-1])[::-1]

    def tail(self, x_min: float) -> "Histogram":
        """Return the histogram of the values from `x_min` up."""
        kept = self.values >= x_min
        return Histogram(self.values[kept], self.counts[kept])


def as_histogram(data: Histogram | ArrayLike) -> Histogram:
    """Return the histogram of a sequence of counts, or `data` itself if it is a histogram already."""
    if isinstance(data, Histogram):
        return data
    return _validated_histogram(*np.unique(np.asarray(data), return_counts=True))


def column_histogram(rows: Rows, expression: str) -> Histogram:
    """Return the histogram of a column or an SQL expression, without loading the rows into memory."""
    frequencies = sql(
        f"SELECT {expression} AS x, count(*) AS n FROM counted GROUP BY 1 ORDER BY 1", counted=rows
    ).pl()
    return _validated_histogram(frequencies["x"].to_numpy(), frequencies["n"].to_numpy())


def _validated_histogram(values: Floats, counts: Integers) -> Histogram:
    """Build a histogram with the zeros set apart. Raise InputError for a value that is not a count."""
    values = values.astype(np.float64)
    is_count = np.isfinite(values) & (values >= 0) & (values == np.floor(values))
    if not is_count.all():
        raise InputError(f"Counts must be whole numbers from 0 up; found {values[~is_count][0]}.")
    kept = values > 0
    return Histogram(values[kept], counts[kept].astype(np.int64), int(counts[~kept].sum()))
