"""Compares a power law with other laws fitted to the same tail, by likelihood ratios."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from delicious_assets.mining.fits.histogram import Floats, Histogram, as_histogram
from delicious_assets.mining.fits.power_law import PowerLaw

_EXACT_TERMS = 1000
# Log-likelihoods closer than this differ by the error of the optimiser alone.
_NO_DIFFERENCE = 1e-3


@dataclass(frozen=True)
class Comparison:
    """Holds the likelihood-ratio test against one rival law.

    A positive `log_ratio` favours the power law, and a small `p_value` says that its sign is no accident.
    """

    rival: str
    log_ratio: float
    p_value: float


def compare_rivals(data: Histogram | ArrayLike, law: PowerLaw) -> tuple[Comparison, ...]:
    """Test the power law against the discrete lognormal, exponential and truncated power law.

    This is Clauset et al. 2009, section 5 and appendix C. It uses Vuong's test, but a chi-squared test for
    the truncated power law, which contains the plain one.
    """
    tail = as_histogram(data).tail(law.x_min)
    rivals = {
        "lognormal": _bent_law_log_probabilities(tail, law, lambda x: np.log(x / law.x_min) ** 2),
        "exponential": _exponential_log_probabilities(tail),
        "truncated_power_law": _bent_law_log_probabilities(tail, law, lambda x: x - law.x_min),
    }
    comparisons = []
    for rival, log_probability in rivals.items():
        gains = law.log_probability(tail.values) - log_probability
        ratio = float((tail.counts * gains).sum())
        if abs(ratio) < _NO_DIFFERENCE:
            ratio, z = 0.0, 0.0
        elif rival == "truncated_power_law":
            z = math.sqrt(2 * abs(ratio))
        else:
            z = abs(ratio) / math.sqrt((tail.counts * (gains - ratio / tail.size) ** 2).sum())
        comparisons.append(Comparison(rival, ratio, math.erfc(z / math.sqrt(2))))
    return tuple(comparisons)


def _exponential_log_probabilities(tail: Histogram) -> Floats:
    """Fit a discrete exponential (geometric) law to the tail, and return each value's log probability."""
    excess: Floats = tail.values - tail.values[0]
    mean = float((tail.counts * excess).sum()) / tail.size
    return -excess * math.log1p(1 / mean) - math.log1p(mean)


def _bent_law_log_probabilities(tail: Histogram, law: PowerLaw, bend: Callable[[Floats], Floats]) -> Floats:
    """Fit x ** -a * exp(-b * bend(x)), b > 0, by maximum likelihood, and return each value's log probability.

    The choice of `bend` makes this a lognormal or a truncated power law.
    """
    from scipy.optimize import minimize

    def features(x: Floats) -> Floats:
        """Stack the two terms of the log density, log(x / x_min) and bend(x)."""
        return np.stack([np.log(x / law.x_min), bend(x)])

    points, log_widths = _summation_grid(law.x_min)
    observed = features(tail.values)
    # In units of the data's means, both parameters are of order 1 whatever the scale of the counts.
    means = (observed * tail.counts).sum(axis=1, keepdims=True) / tail.size
    observed, grid = observed / means, features(points) / means

    def log_normalizer(a: float, b: float) -> float:
        """Return the logarithm of the sum of the unnormalised density over all x from x_min up."""
        logs = log_widths - a * grid[0] - b * grid[1]
        return float(logs.max() + np.log(np.exp(logs - logs.max()).sum()))

    def loss(parameters: Floats) -> float:
        """Return the negative mean log-likelihood. The square keeps b from going negative."""
        a, b = parameters[0], parameters[1] ** 2
        return float(a + b + log_normalizer(a, b))

    start = [law.exponent * means[0, 0], 0.3]
    best = minimize(
        loss, start, method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-13, "maxiter": 2000}
    )
    a, b = best.x[0], best.x[1] ** 2
    bent: Floats = -a * observed[0] - b * observed[1] - log_normalizer(a, b)
    plain = law.log_probability(tail.values)
    # The plain law is the limit b = 0, which the optimiser can only approach.
    return bent if (tail.counts * (bent - plain)).sum() > 0 else plain


def _summation_grid(x_min: int) -> tuple[Floats, Floats]:
    """Return points and log weights that approximate a sum over all whole x from `x_min` up.

    The first terms are taken one by one, and the rest as an integral.
    """
    # The integral uses Gauss-Legendre rules over ever wider spans of log x.
    nodes, weights = np.polynomial.legendre.leggauss(8)
    edges = np.concatenate([[0], np.geomspace(1e-3, 300, 100)])
    halves = np.diff(edges)[:, None] / 2
    far = (x_min + _EXACT_TERMS - 0.5) * np.exp(edges[:-1, None] + halves * (nodes + 1))
    points = np.concatenate([x_min + np.arange(_EXACT_TERMS, dtype=np.float64), far.ravel()])
    return points, np.concatenate([np.zeros(_EXACT_TERMS), np.log(far * halves * weights).ravel()])
