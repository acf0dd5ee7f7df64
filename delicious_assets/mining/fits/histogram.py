"""Counts as (value, how often) pairs, so that the cost of a fit follows the number of distinct values."""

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
    """The distinct positive `values` in rising order, how often each occurs, and the zeros left out."""

    values: Floats
    counts: Integers
    zeros: int = 0

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    @property
    def at_least(self) -> Integers:
        """How many observations reach each value."""
        return np.cumsum(self.counts[::-1])[::-1]

    def tail(self, x_min: float) -> "Histogram":
        kept = self.values >= x_min
        return Histogram(self.values[kept], self.counts[kept])


def histogram(data: Histogram | ArrayLike) -> Histogram:
    """The histogram of a sequence of counts."""
    if isinstance(data, Histogram):
        return data
    return _without_zeros(*np.unique(np.asarray(data), return_counts=True))


def column_histogram(rows: Rows, expression: str) -> Histogram:
    """The histogram of a column or an SQL expression, for rows of any size."""
    found = sql(
        f"SELECT {expression} AS x, count(*) AS n FROM counted GROUP BY 1 ORDER BY 1", counted=rows
    ).pl()
    return _without_zeros(found["x"].to_numpy(), found["n"].to_numpy())


def _without_zeros(values: Floats, counts: Integers) -> Histogram:
    values = values.astype(np.float64)
    is_count = np.isfinite(values) & (values >= 0) & (values == np.floor(values))
    if not is_count.all():
        raise InputError(f"Counts must be whole numbers from 0 up; found {values[~is_count][0]}.")
    kept = values > 0
    return Histogram(values[kept], counts[kept].astype(np.int64), int(counts[~kept].sum()))
