"""Searches for the x-min whose power law has the least KS distance. This is the fit's hot loop."""

import math

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.mining.fits.histogram import Floats, Integers

MIN_DISTINCT = 3
# Each pass steps through the candidates for x-min with a finer stride, and skips those already tried.
_COARSEST_STRIDE, _STRIDE_FACTOR = 256, 16

# These are B(2j) / (2j)!, the coefficients of the Euler-Maclaurin series.
_EULER_MACLAURIN = (1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160)


@kernel(error_model="numpy")
def zeta(exponent: float, start: float, unit: float) -> tuple[float, float]:
    """Return the sums of w = (x / unit) ** -exponent and of w * log(x / unit) over x = start, start + 1, ...

    The first is Hurwitz's zeta function, scaled so that a steep tail far from 1 does not underflow.
    """
    total = moment = 0.0
    x = start
    while True:
        log = math.log(x / unit)
        weight = math.exp(-exponent * log)
        if x >= exponent + 10:  # From here the series is good to about ten digits.
            break
        total += weight
        moment += weight * log
        if weight <= 1e-18 * total:
            return total, moment
        x += 1
    rest = x / (exponent - 1) + 0.5
    slope = -x / (exponent - 1) ** 2
    step = 1 / (x * x)
    term, term_slope = exponent / x, 1 / x
    rising = exponent + 1
    for coefficient in _EULER_MACLAURIN:
        rest += coefficient * term
        slope += coefficient * term_slope
        term_slope = (term_slope * rising * (rising + 1) + term * (2 * rising + 1)) * step
        term *= rising * (rising + 1) * step
        rising += 2
    return total + weight * rest, moment + weight * (log * rest - slope)


@kernel(error_model="numpy")
def _mle_exponent(x_min: float, mean_log: float) -> tuple[float, float]:
    """Return the maximum-likelihood exponent for a given x-min, and the law's normalising sum.

    That is the exponent at which the law's mean of log(x / x_min) equals the data's, `mean_log`. The secant
    method finds it, starting from the continuous approximation (Clauset et al. 2009, eq. 3.7).
    """
    exponent = 1 + 1 / (mean_log - math.log1p(-0.5 / x_min))
    step = last_error = total = 0.0
    for attempt in range(100):
        total, moment = zeta(exponent, x_min, x_min)
        error = math.log(moment / (total * mean_log))
        if abs(error) < 1e-9 or error == last_error:
            break
        step = error * (exponent - 1) if attempt == 0 else step * error / (last_error - error)
        step = max(step, (1 - exponent) / 2)
        exponent += step
        last_error = error
    return exponent, total


@kernel(error_model="numpy")
def scan_x_min(values: Floats, counts: Integers, min_tail: int) -> tuple[float, float, float]:
    """Return the x-min, exponent and KS distance of the power law that fits a histogram most closely.

    The distance is infinite if no tail is large enough. The result equals that of trying every x-min against
    every value, but takes about linear time, because a candidate is dropped at the first value that makes it
    worse than the best so far. A coarse pass finds a good candidate early, and the value that ruled out one
    candidate is tried first on the next.
    """
    size = len(values)
    at_least, log_sum = np.zeros(size + 1), np.zeros(size + 1)
    for i in range(size - 1, -1, -1):
        at_least[i] = at_least[i + 1] + counts[i]
        log_sum[i] = log_sum[i + 1]
        if i + 1 < size:
            log_sum[i] += at_least[i + 1] * math.log(values[i + 1] / values[i])

    best_x_min, best_exponent, best_distance = 0.0, 0.0, math.inf
    worst_index = 0
    for stride in (_COARSEST_STRIDE, _COARSEST_STRIDE // _STRIDE_FACTOR, 1):
        for first in range(0, size - MIN_DISTINCT + 1, stride):
            if at_least[first] < min_tail:
                break
            if stride < _COARSEST_STRIDE and first % (_STRIDE_FACTOR * stride) == 0:
                continue
            x_min = values[first]
            exponent, total = _mle_exponent(x_min, log_sum[first] / at_least[first])
            distance = 0.0
            for turn in range(first, size):
                i = max(worst_index, first + 1) if turn == first else turn
                gap = abs(zeta(exponent, values[i], x_min)[0] / total - at_least[i] / at_least[first])
                if gap > distance:
                    distance, worst_index = gap, i
                    if distance > best_distance:
                        break
            if distance < best_distance or (distance == best_distance and x_min < best_x_min):
                best_x_min, best_exponent, best_distance = x_min, exponent, distance
    return best_x_min, best_exponent, best_distance
