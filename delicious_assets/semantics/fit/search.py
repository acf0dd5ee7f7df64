"""Bayesian optimisation over a finite set of candidates, of which only a few can be simulated."""

from collections.abc import Callable

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.semantics.posts import Array

# The random trials are at most a third of all, and each later round tries a fifteenth.
_RANDOM_TRIALS_PER_FEATURE, _RANDOM_SHARE, _ROUND_SHARE = 8, 3, 15
# Candidates with more features are harder to find, so their search goes on longer without a gain.
_PATIENCE_ROUNDS, _PATIENCE_PER_FEATURE = 2, 10
# The Gaussian process's length scale is in standard deviations, and its noise is a share of its variance.
_LENGTH_SCALE, _NOISE = 2.0, 0.003


def search_candidates(
    features: Array,
    residuals: Callable[[int], Array],
    *,
    trials: int,
    leaders: int,
    rng: np.random.Generator,
) -> list[int]:
    """Try up to `trials` candidates, and return their rows in `features`, least absolute residuals first.

    The first trials are random. In each later round a Gaussian process predicts every candidate's residuals
    from those observed, and the most promising are tried. It models the signed residuals rather than their
    sum, because the signs show that the best candidate lies between an overshoot and an undershoot. The
    search stops once two rounds, and ten trials for each feature, have added nothing to the best `leaders`.
    """
    trials = min(trials, len(features))
    random_trials = min(trials // _RANDOM_SHARE, _RANDOM_TRIALS_PER_FEATURE * features.shape[1])
    batch = rng.choice(len(features), max(random_trials, 1), replace=False)
    batch_size = -(-trials // _ROUND_SHARE)
    patience = max(_PATIENCE_ROUNDS * batch_size, _PATIENCE_PER_FEATURE * features.shape[1])
    tried: list[int] = []
    observed: list[Array] = []
    covariances = np.empty((trials, len(features)))
    while True:
        for row in batch.tolist():
            covariances[len(tried)] = _matern_covariance(features, row)
            tried.append(row)
            observed.append(residuals(row))
        ranking = np.argsort(np.abs(observed).sum(axis=1), kind="stable")
        last_gain = max(ranking[:leaders].max() + 1, random_trials)
        if len(tried) == trials or len(tried) - last_gain >= patience:
            return [tried[index] for index in ranking]
        known, mean = covariances[: len(tried)], np.mean(observed, axis=0)
        weights = np.linalg.solve(known[:, tried] + _NOISE * np.eye(len(tried)), observed - mean)
        # The last bits may vary with the number of BLAS threads, so they are rounded off before ranking.
        expected = _absolute_sums(weights.T @ known, mean).round(6)
        expected[tried] = np.inf
        batch = np.argsort(expected, kind="stable")[: min(batch_size, trials - len(tried))]


@kernel()
def _absolute_sums(deviations: Array, mean: Array) -> Array:
    """Return, for each column of `deviations`, the sum of its absolute values once `mean` is added."""
    sums = np.zeros(deviations.shape[1])
    for row in range(len(mean)):
        for column in range(len(sums)):
            sums[column] += abs(mean[row] + deviations[row, column])
    return sums


@kernel()
def _matern_covariance(features: Array, row: int) -> Array:
    """Return the Matérn 3/2 covariance between one candidate and every candidate."""
    covariances = np.empty(len(features))
    for other in range(len(features)):
        squares = 0.0
        for column in range(features.shape[1]):
            squares += (features[other, column] - features[row, column]) ** 2
        distance = np.sqrt(squares) / _LENGTH_SCALE
        covariances[other] = (1 + distance) * np.exp(-distance)
    return covariances
