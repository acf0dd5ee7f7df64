"""Bayesian optimisation over a finite set of candidates, of which only a few can be simulated."""

from collections.abc import Callable

import numpy as np

from delicious_assets.semantics.posts import Array

_ROUNDS = 10
# The Gaussian process's length scale is in standard deviations, and its noise is a share of its variance.
_LENGTH_SCALE, _NOISE = 2.0, 0.003


def search_candidates(
    features: Array, residuals: Callable[[int], Array], *, trials: int, rng: np.random.Generator
) -> list[int]:
    """Try up to `trials` candidates, and return their rows in `features`, least absolute residuals first.

    A third of the trials are random. In each later round a Gaussian process predicts every candidate's
    residuals from those observed, and the most promising are tried. It models the signed residuals rather
    than their sum, because the signs show that the best candidate lies between an overshoot and an
    undershoot.
    """
    trials = min(trials, len(features))
    batch = rng.choice(len(features), max(trials // 3, 1), replace=False)
    batch_size = -(-(trials - len(batch)) // _ROUNDS)
    tried: list[int] = []
    observed: list[Array] = []
    covariances = np.empty((0, len(features)))
    while True:
        tried += batch.tolist()
        observed += map(residuals, batch.tolist())
        if len(tried) == trials:
            return [tried[index] for index in np.argsort(np.abs(observed).sum(axis=1), kind="stable")]
        covariances = np.vstack([covariances, *(_matern_covariance(features, row) for row in batch)])
        mean = np.mean(observed, axis=0)
        weights = np.linalg.solve(covariances[:, tried] + _NOISE * np.eye(len(tried)), observed - mean)
        # The last bits may vary with the number of BLAS threads, so they are rounded off before ranking.
        expected = np.abs(mean + covariances.T @ weights).sum(axis=1).round(6)
        expected[tried] = np.inf
        batch = np.argsort(expected, kind="stable")[: min(batch_size, trials - len(tried))]


def _matern_covariance(features: Array, row: int) -> Array:
    """Return the Matérn 3/2 covariance between one candidate and every candidate."""
    distances = np.linalg.norm(features - features[row], axis=1) / _LENGTH_SCALE
    return np.asarray((1 + distances) * np.exp(-distances))
