"""Bootstraps a fitted power law's p-value and confidence interval.

Replicates are drawn as whole histograms, never one value at a time.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from delicious_assets.compute.kernels import thread_map
from delicious_assets.mining.fits.histogram import Floats, Histogram, Integers, as_histogram
from delicious_assets.mining.fits.power_law import PowerLaw
from delicious_assets.mining.fits.scan import scan_x_min
from delicious_assets.mining.fits.settings import DEFAULTS

_REPLICATES_PER_TASK = 50
# After every so many replicates, a p-value is settled if it is this many standard errors from the level.
_REPLICATES_PER_LOOK, _SETTLED_ERRORS = 4 * _REPLICATES_PER_TASK, 4
# The law's first values are drawn exactly. Past them, a rounded continuous law is the same to six digits.
_EXACT_VALUES = 1000
# An exponent near 1 would otherwise draw values that overflow.
_LARGEST_LOG = 500

Sampler = Callable[[np.random.Generator], tuple[Floats, Integers]]


def goodness_of_fit(
    data: Histogram | ArrayLike,
    law: PowerLaw,
    *,
    replicates: int = DEFAULTS.replicates,
    level: float | None = None,
    seed: int = 0,
) -> float | None:
    """Return the bootstrap p-value: how often data drawn from the law have a KS distance as large as `data`.

    This is Clauset et al. 2009, section 4.1. Values below x-min are resampled from the data, and each
    replicate chooses its own x-min. The data count as one replicate, so p is never 0. The result is None if
    under half of the replicates could be fitted. Given the `level` at which the law is rejected, it stops as
    soon as p is clearly on one side of that.
    """
    draw, fitted, as_far = law_sampler(as_histogram(data), law), 0, 0
    stride = _REPLICATES_PER_LOOK if level else replicates
    for first in range(0, replicates, stride):
        drawn = min(first + stride, replicates)
        _, distances = _fit_replicates(draw, law, range(first, drawn), seed)
        fitted, as_far = fitted + len(distances), as_far + int((distances >= law.ks_distance).sum())
        if level and abs(as_far - level * fitted) > _SETTLED_ERRORS * np.sqrt(fitted * level * (1 - level)):
            break
    return None if 2 * fitted < drawn else (1 + as_far) / (1 + fitted)


def exponent_interval(
    data: Histogram | ArrayLike, law: PowerLaw, *, replicates: int = DEFAULTS.replicates, seed: int = 0
) -> tuple[float, float] | None:
    """Return the 95% bootstrap interval of the exponent, or None if under half of the replicates fit.

    Each replicate chooses its own x-min, so the interval includes the uncertainty about it.
    """
    counts = as_histogram(data)
    size = counts.size
    shares = counts.counts / size

    def draw(random: np.random.Generator) -> tuple[Floats, Integers]:
        """Resample the data with replacement, and return the distinct values and their counts."""
        drawn = random.multinomial(size, shares)
        return counts.values[drawn > 0], drawn[drawn > 0]

    exponents, _ = _fit_replicates(draw, law, range(replicates), seed)
    if 2 * len(exponents) < replicates:
        return None
    low, high = np.quantile(exponents, [0.025, 0.975])
    return float(low), float(high)


def law_sampler(counts: Histogram, law: PowerLaw) -> Sampler:
    """Return a function that draws histograms which follow the data below x-min and the law from there up.

    Each has as many observations as the data.
    """
    size = counts.size
    below = counts.values < law.x_min
    exact = law.x_min + np.arange(_EXACT_VALUES, dtype=np.float64)
    values = np.concatenate([counts.values[below], exact])
    far_start = law.x_min + _EXACT_VALUES
    tail_shares = np.append(np.exp(law.log_probability(exact)), law.share_at_least(far_start))
    weights = np.concatenate([counts.counts[below], law.tail_size * tail_shares])
    shares = weights / weights.sum()

    def draw(random: np.random.Generator) -> tuple[Floats, Integers]:
        """Draw one synthetic data set, and return its distinct values and their counts."""
        drawn = random.multinomial(size, shares)
        near = np.flatnonzero(drawn[:-1])
        logs = np.minimum(random.standard_exponential(drawn[-1]) / (law.exponent - 1), _LARGEST_LOG)
        far, far_counts = np.unique(np.floor((far_start - 0.5) * np.exp(logs) + 0.5), return_counts=True)
        return np.concatenate([values[near], far]), np.concatenate([drawn[near], far_counts])

    return draw


def _fit_replicates(draw: Sampler, law: PowerLaw, replicates: range, seed: int) -> tuple[Floats, Floats]:
    """Draw the replicates with these numbers, fit a law to each, and return exponents and KS distances.

    Replicates with too few distinct values for a fit are left out.
    """

    def fit_batch(first: int) -> list[tuple[float, float, float]]:
        """Draw and fit the batch of replicates from `first`, and return each x-min, exponent and distance."""
        random = np.random.default_rng([seed, first])
        return [
            scan_x_min(*draw(random), law.min_tail)
            for _ in range(min(_REPLICATES_PER_TASK, replicates.stop - first))
        ]

    _, exponents, distances = np.concatenate(thread_map(fit_batch, replicates[::_REPLICATES_PER_TASK])).T
    is_fitted = np.isfinite(distances)
    return exponents[is_fitted], distances[is_fitted]
