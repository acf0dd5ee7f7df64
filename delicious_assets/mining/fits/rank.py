"""Fits a straight line through frequency against rank on log axes."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from delicious_assets.compute.analysis import Result
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.fits.histogram import Floats, Histogram, as_histogram

_MIN_DISTINCT_VALUES = 3
# This does not follow the memory setting, because it decides the order of a floating-point sum.
_RANKS_AT_ONCE = 1 << 20


class RankFit(Result):
    """Describes the fitted line frequency = scale * rank ** -exponent. `rmse` is in powers of ten."""

    exponent: float
    scale: float
    rmse: float
    r_squared: float
    observations: int
    zeros: int

    def predict(self, rank: ArrayLike) -> Floats:
        """Return the frequency that the line gives at each rank."""
        return self.scale * np.asarray(rank, dtype=np.float64) ** -self.exponent


def rank_fit(data: Histogram | ArrayLike) -> RankFit:
    """Fit log frequency on log rank by least squares, over the positive counts.

    This is Chen et al. 2008, section 3.1. Equal counts take consecutive ranks, from 1 for the largest.
    """
    from scipy.special import gammaln

    counts = as_histogram(data)
    if len(counts.values) < _MIN_DISTINCT_VALUES:
        raise TooLittleData(f"A line needs {_MIN_DISTINCT_VALUES} distinct positive values.")
    n = counts.size
    y = np.log(counts.values)
    mean_x, mean_y = gammaln(n + 1) / n, (counts.counts * y).sum() / n
    # A value holds a run of ranks, whose logarithms add up to a difference of log factorials.
    sum_x = gammaln(counts.at_least + 1) - gammaln(counts.at_least - counts.counts + 1)
    xy = ((sum_x - counts.counts * mean_x) * (y - mean_y)).sum()
    yy = (counts.counts * (y - mean_y) ** 2).sum()
    slope = xy / _log_rank_sum_of_squares(n, mean_x)
    residual = max(yy - slope * xy, 0.0)
    return RankFit(
        exponent=float(-slope),
        scale=float(np.exp(mean_y - slope * mean_x)),
        rmse=float(np.sqrt(residual / n) / np.log(10)),
        r_squared=float(1 - residual / yy),
        observations=n,
        zeros=counts.zeros,
    )


def sample_exponents(counts: Histogram, size: int, *, repeats: int, rng: np.random.Generator) -> list[float]:
    """Draw `repeats` samples of `size` counts without replacement, and return each one's rank exponent.

    A sample with too few distinct values for a line is left out.
    """
    draws = rng.multivariate_hypergeometric(counts.counts, size, repeats)
    return [
        rank_fit(Histogram(counts.values[drawn > 0], drawn[drawn > 0])).exponent
        for drawn in draws
        if np.count_nonzero(drawn) >= _MIN_DISTINCT_VALUES
    ]


@lru_cache(maxsize=1)
def _log_rank_sum_of_squares(n: int, mean: float) -> float:
    """Return the sum of (log(rank) - mean) ** 2 over the ranks 1 to `n`.

    It is cached because all samples of one size share it.
    """
    return float(
        sum(
            ((np.log(np.arange(start, min(start + _RANKS_AT_ONCE, n + 1))) - mean) ** 2).sum()
            for start in range(1, n + 1, _RANKS_AT_ONCE)
        )
    )
