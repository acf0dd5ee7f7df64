"""Fits a discrete power law by maximum likelihood (Clauset, Shalizi and Newman 2009)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from delicious_assets.errors import TooLittleData
from delicious_assets.mining.fits.histogram import Floats, Histogram, as_histogram
from delicious_assets.mining.fits.scan import MIN_DISTINCT, scan_x_min, zeta
from delicious_assets.mining.fits.settings import DEFAULTS


@dataclass(frozen=True)
class PowerLaw:
    """Describes a fitted law: P(x) is proportional to x ** -exponent from `x_min` up.

    `tail_size` observations lie in that range.
    """

    exponent: float
    x_min: int
    ks_distance: float
    tail_size: int
    min_tail: int
    """The fit allowed no smaller tail than this, and a bootstrap must use the same limit."""

    def log_probability(self, values: Floats) -> Floats:
        """Return the natural logarithm of each value's probability under the law."""
        return -self.exponent * np.log(values / self.x_min) - math.log(self._tail_sum(self.x_min))

    def share_at_least(self, value: float) -> float:
        """Return the share of the tail that the law puts at `value` or above."""
        return self._tail_sum(value) / self._tail_sum(self.x_min)

    def _tail_sum(self, value: float) -> float:
        """Return the sum of (x / x_min) ** -exponent over all whole x from `value` up."""
        return zeta(self.exponent, float(value), float(self.x_min))[0]


def power_law_fit(data: Histogram | ArrayLike, *, min_tail: int = DEFAULTS.min_tail) -> PowerLaw:
    """Fit the exponent by exact maximum likelihood, from the x-min that gives the least KS distance.

    The distance is taken at the observed values, as igraph and `powerlaw` take it. The exponent has no
    upper bound. A tail needs `min_tail` observations and three distinct values.
    """
    counts = as_histogram(data)
    x_min, exponent, distance = scan_x_min(counts.values, counts.counts, min_tail)
    if math.isinf(distance):
        raise TooLittleData(
            f"A power law needs {min_tail} positive values (fits.min_tail), {MIN_DISTINCT} of them distinct; "
            f"it has {counts.size:,} and {len(counts.values):,}."
        )
    return PowerLaw(exponent, int(x_min), distance, counts.tail(x_min).size, min_tail)
