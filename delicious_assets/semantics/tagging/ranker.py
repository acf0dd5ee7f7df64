"""The ranker gives the probability that a candidate tag will be used.

It is a neural network with one hidden layer, whose inputs are the logarithms of the signals. It is trained on
the log loss, which rewards calibrated probabilities, and stored as a table of weights.
"""

import numpy as np
import polars as pl
from numpy.lib.recfunctions import structured_to_unstructured
from scipy.special import expit
from threadpoolctl import threadpool_limits

from delicious_assets.compute.kernels import Array
from delicious_assets.semantics.tagging.signals import SIGNALS

BIAS, OUTPUT = "(bias)", "(output)"

_LOG_OFFSET, _MIN_STD = 0.03, 0.5
_HIDDEN_UNITS, _MIN_NEW_TAG_SCORE = 48, 0.02
_STEPS, _BATCH_ROWS, _LEARNING_RATE, _WEIGHT_DECAY = 1200, 512, 0.03, 0.1


class Ranker:
    """A ranker holds the rows of `tag_ranker` as matrices. Without rows, it applies a fixed rule."""

    def __init__(self, weights: pl.DataFrame | None) -> None:
        self._layers = None
        if weights is not None and len(weights):
            ordered = weights.sort(pl.col("signal").cast(pl.Enum([*SIGNALS, BIAS, OUTPUT])), "unit")
            matrix = ordered["weight"].to_numpy().reshape(len(SIGNALS) + 2, -1)
            self._layers = matrix[:-2], matrix[-2], matrix[-1]

    def top_tags(self, candidates: Array, top: int) -> tuple[Array, Array, Array]:
        """Return the positions of each request's `top` likeliest candidates, their ranks and scores."""
        scores = self.probabilities(candidates)
        # A site with a fixed list of tags must not be offered other words, even at the end of a list.
        is_tag = candidates["popular"] + candidates["own_posts"] + candidates["crowd"] > 0
        offered = np.flatnonzero(is_tag | (scores >= _MIN_NEW_TAG_SCORE))
        best, ranks = best_rows(candidates["request"][offered], scores[offered], top)
        return offered[best], ranks, scores[offered[best]]

    def probabilities(self, candidates: Array) -> Array:
        """Return the probability that each candidate is used."""
        if self._layers is None:
            return _fixed_rule(candidates)
        hidden, bias, output = self._layers
        units = _log_signals(candidates).astype(float) @ hidden + bias
        # Scores are rounded, because their last digits depend on a row's position in its batch.
        return np.asarray(expit(units.clip(0, out=units) @ output).round(8))


def _fixed_rule(candidates: Array) -> Array:
    """Return a weighted mean of a tag's shares of the user's, the bookmark's, the cues' and all posts."""
    posts, savers, cues = (candidates[name].astype(float) for name in ("posts", "savers", "cues"))
    is_named = (candidates["in_title"] + candidates["in_address"] > 0) * (candidates["popular"] > 0)
    parts: list[tuple[Array | float, Array | float]] = [
        (posts / (posts + 1), candidates["bll"]),
        (savers / (savers + 1), candidates["crowd"]),
        (0.5 * (cues > 0), candidates["best_share"]),
        (0.5 * is_named, 1),
        (0.1, candidates["popular"]),
    ]
    return np.asarray(sum(weight * share for weight, share in parts) / sum(weight for weight, _ in parts))


def fit(candidates: Array, is_used: Array, *, seed: int) -> pl.DataFrame:
    """Train the network by Adam with weight decay, and return rows of unit, signal and weight."""
    random, inputs = np.random.default_rng(seed), _log_signals(candidates)
    sample = inputs[random.integers(len(inputs), size=20_000)].astype(float)
    mean = sample.mean(axis=0)
    # A signal that is constant in training keeps its random weights, so it is scaled to zero.
    scale = (np.ptp(sample, axis=0) > 0) / np.maximum(sample.std(axis=0), _MIN_STD)
    # The last input is a constant, whose weights are the biases.
    inputs = np.column_stack(
        [(inputs - mean.astype(np.float32)) * scale.astype(np.float32), np.ones(len(inputs), np.float32)]
    )
    # Unlikely candidates that were not used teach little, so they are drawn seldom and weighted up.
    chance = np.where(is_used, 1, 0.05 + 1 / np.sqrt(candidates["place"], dtype=float) / 2)
    evenly = np.linspace(0, chance.sum(), _STEPS * _BATCH_ROWS, endpoint=False)
    drawn = random.permutation(chance.cumsum().searchsorted(evenly)).reshape(_STEPS, _BATCH_ROWS)
    row_weights, labels = (1 / chance).astype(np.float32), is_used.astype(np.float32)
    width = inputs.shape[1]
    weights = random.normal(0, width**-0.5, (width + 1, _HIDDEN_UNITS)).astype(np.float32)
    hidden, output = weights[:-1], weights[-1]
    first, second = np.zeros_like(weights), np.zeros_like(weights)
    with threadpool_limits(1):
        for step, rows in enumerate(drawn):
            batch = inputs.take(rows, axis=0)
            units = np.maximum(batch @ hidden, 0)
            error = (expit(units @ output) - labels[rows]) * row_weights[rows]
            gradient = np.vstack(
                [(batch * error[:, None]).T @ (units > 0).astype(np.float32) * output, error @ units]
            )
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            direction = first / (np.sqrt(second / (1 - 0.99 ** (step + 1))) + 1e-6)
            weights -= _LEARNING_RATE * (1 - step / _STEPS) * (direction + _WEIGHT_DECAY * weights)
        slopes = hidden[:-1] * scale[:, None]
        matrix = np.vstack([slopes, hidden[-1] - mean @ slopes, output])
    table = pl.DataFrame(matrix, [*SIGNALS, BIAS, OUTPUT], orient="col").with_row_index("unit")
    return table.unpivot(index="unit", variable_name="signal", value_name="weight")


def best_rows(requests: Array, scores: Array, top: int) -> tuple[Array, Array]:
    """Return the positions of each request's `top` highest scores, and their ranks. Ties keep their order."""
    order = np.lexsort((-scores, requests))
    ranks = np.arange(1, len(order) + 1) - requests.searchsorted(requests)
    return order[ranks <= top], ranks[ranks <= top]


def _log_signals(candidates: Array) -> Array:
    """Return the network's input matrix, which is the logarithm of each signal plus an offset."""
    return np.asarray(np.log(structured_to_unstructured(candidates[list(SIGNALS)]) + np.float32(_LOG_OFFSET)))
