"""How far to trust a fitted power law. Replicates are drawn as histograms, never one value at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from delicious_assets.compute.kernels import thread_map
from delicious_assets.mining.fits.histogram import Floats, Histogram, Integers, histogram
from delicious_assets.mining.fits.power_law import PowerLaw
from delicious_assets.mining.fits.scan import scan
from delicious_assets.mining.fits.settings import DEFAULTS

_REPLICATES_PER_TASK = 50
# The law's first values are drawn exactly. Past them, a rounded continuous law is the same to six digits.
_EXACT_VALUES = 1000
# An exponent near 1 would otherwise draw values that overflow.
_LARGEST_LOG = 500

Draw = Callable[[np.random.Generator], tuple[Floats, Integers]]


def goodness_of_fit(
    data: Histogram | ArrayLike, law: PowerLaw, *, replicates: int = DEFAULTS.replicates, seed: int = 0
) -> float | None:
    """The p-value: how often data drawn from the law fit their own law as badly as these do.

    Clauset et al. 2009, section 4.1. Values below x-min are resampled from the data, and each replicate
    chooses its own x-min. The data count as one replicate, so p is never 0. None if few could be fitted.
    """
    _, distances = _refit(law_sampler(histogram(data), law), law, replicates, seed)
    if 2 * len(distances) < replicates:
        return None
    return (1 + int((distances >= law.ks_distance).sum())) / (1 + len(distances))


def exponent_interval(
    data: Histogram | ArrayLike, law: PowerLaw, *, replicates: int = DEFAULTS.replicates, seed: int = 0
) -> tuple[float, float] | None:
    """The central 95% of exponents fitted to resampled data, which includes the doubt about x-min."""
    counts = histogram(data)
    size = counts.size
    shares = counts.counts / size

    def draw(random: np.random.Generator) -> tuple[Floats, Integers]:
        drawn = random.multinomial(size, shares)
        return counts.values[drawn > 0], drawn[drawn > 0]

    exponents, _ = _refit(draw, law, replicates, seed)
    if 2 * len(exponents) < replicates:
        return None
    low, high = np.quantile(exponents, [0.025, 0.975])
    return float(low), float(high)


def law_sampler(counts: Histogram, law: PowerLaw) -> Draw:
    """Draws histograms of the data's size that follow the data below x-min and the law from there up."""
    size = counts.size
    below = counts.values < law.x_min
    exact = law.x_min + np.arange(_EXACT_VALUES, dtype=np.float64)
    values = np.concatenate([counts.values[below], exact])
    far_start = law.x_min + _EXACT_VALUES
    tail_shares = np.append(np.exp(law.log_probability(exact)), law.share_at_least(far_start))
    weights = np.concatenate([counts.counts[below], law.tail_size * tail_shares])
    shares = weights / weights.sum()

    def draw(random: np.random.Generator) -> tuple[Floats, Integers]:
        drawn = random.multinomial(size, shares)
        near = np.flatnonzero(drawn[:-1])
        logs = np.minimum(random.standard_exponential(drawn[-1]) / (law.exponent - 1), _LARGEST_LOG)
        far, far_counts = np.unique(np.floor((far_start - 0.5) * np.exp(logs) + 0.5), return_counts=True)
        return np.concatenate([values[near], far]), np.concatenate([drawn[near], far_counts])

    return draw


def _refit(draw: Draw, law: PowerLaw, replicates: int, seed: int) -> tuple[Floats, Floats]:
    """The exponents and KS distances of the replicates that have enough distinct values for a fit."""

    def task(first: int) -> list[tuple[float, float, float]]:
        random = np.random.default_rng([seed, first])
        return [
            scan(*draw(random), law.min_tail) for _ in range(min(_REPLICATES_PER_TASK, replicates - first))
        ]

    _, exponents, distances = np.concatenate(thread_map(task, range(0, replicates, _REPLICATES_PER_TASK))).T
    is_fitted = np.isfinite(distances)
    return exponents[is_fitted], distances[is_fitted]
