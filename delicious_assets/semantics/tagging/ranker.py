"""The ranker is a neural network with one hidden layer, whose inputs are the logarithms of the signals.

It is stored as a table of weights. Its loss is a softmax over each request's candidates, which scikit-learn
does not offer. Boosted trees rank no better here, and take three times as long to fit.
"""

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from delicious_assets.compute.sparse import Array

_USER_SHARE = pl.col("bll") / pl.col("tags_a_post").clip(1)
_BOOKMARK_SHARE = pl.col("crowd") / pl.col("crowd").sum().over("request").clip(1)
BLL = _USER_SHARE + _BOOKMARK_SHARE
"""This baseline adds a tag's share of the user's frequent and recent tags to its share of the bookmark's."""
FALLBACK_SCORE = BLL + 0.1 * (pl.col("by_site") + pl.col("by_words")) + 0.001 * pl.col("popular")
"""This fixed rule breaks ties, and so decides the whole ranking when no ranker could be fitted."""
BIAS, OUTPUT = "(bias)", "(output)"

_LOG_OFFSET, _MIN_STD = 0.02, 0.5
_NETWORKS, _HIDDEN_UNITS = 2, 32
_STEPS, _BATCH_REQUESTS, _LEARNING_RATE, _WEIGHT_DECAY = 800, 64, 0.01, 0.3


def fit(candidates: pl.DataFrame, targets: Array, *, seed: int) -> pl.DataFrame:
    """Train the network on the candidates' signals, and return rows of unit, signal and weight.

    `targets` are positive for the tags that were used, and 0 for the others.
    """
    request = candidates["request"].to_numpy()
    has_positive = (np.bincount(request, targets) > 0)[request]
    names = candidates.drop("request", "tag").columns
    inputs = _log_signals(candidates.filter(has_positive), names)
    mean = inputs.mean(axis=0)
    # A signal that is constant in training keeps its random weights, so it is scaled to zero.
    scale = (np.ptp(inputs, axis=0) > 0) / np.maximum(inputs.std(axis=0), _MIN_STD)
    inputs = ((inputs - mean) * scale).astype(np.float32)
    sizes, random = np.unique_counts(request[has_positive]).counts, np.random.default_rng(seed)
    with threadpool_limits(1):
        fitted = [_train_network(inputs, targets[has_positive], sizes, random) for _ in range(_NETWORKS)]
        # Networks side by side are one wider network, whose score is the sum of theirs.
        hidden, bias, output = (np.hstack(part) for part in zip(*fitted, strict=True))
        hidden = hidden * scale[:, None]
        weights = np.vstack([hidden, bias - mean @ hidden, output])
    table = pl.DataFrame(weights, [*names, BIAS, OUTPUT], orient="col").with_row_index("unit")
    return table.unpivot(index="unit", variable_name="signal", value_name="weight")


def predict(candidates: pl.DataFrame, weight_rows: pl.DataFrame) -> Array:
    """Return the network's score for each candidate, or all zeros if there are no weights."""
    if weight_rows.is_empty():
        return np.zeros(len(candidates))
    weights = weight_rows.sort("unit", "signal").pivot("signal", index="unit", values="weight")
    hidden = weights.drop("unit", BIAS, OUTPUT)
    with threadpool_limits(1):
        units = _log_signals(candidates, hidden.columns) @ hidden.to_numpy().T
        units += weights[BIAS].to_numpy()
        # Scores are rounded, because their last digits depend on a row's position in its batch.
        return np.asarray(units.clip(0, out=units) @ weights[OUTPUT].to_numpy()).round(8)


def top_tags(candidates: pl.DataFrame, score: pl.Expr | Array, top: int) -> pl.DataFrame:
    """Return request, tag and rank for each request's `top` highest-scoring candidates.

    `FALLBACK_SCORE` breaks ties, and after that the candidates' order does.
    """
    return (
        candidates.select("request", "tag", score=score, rule=FALLBACK_SCORE)
        .sort("request", "score", "rule", descending=[False, True, True], maintain_order=True)
        .select("request", "tag", rank=pl.int_range(1, pl.len() + 1).over("request"))
        .filter(pl.col("rank") <= top)
    )


def _log_signals(candidates: pl.DataFrame, names: list[str]) -> Array:
    """Return the network's input matrix, which is the logarithm of the named signals plus an offset."""
    return np.asarray(np.log(candidates.select(names).cast(pl.Float64).to_numpy(order="c") + _LOG_OFFSET))


def _train_network(inputs: Array, targets: Array, sizes: Array, random: np.random.Generator) -> list[Array]:
    """Train one network by Adam with weight decay. Return its hidden weights, biases and output weights.

    The rows of `inputs` are grouped by request, and `sizes` has each request's number of rows.
    """
    width, ends = inputs.shape[1], sizes.cumsum()
    initial = (
        random.normal(0, width**-0.5, (width, _HIDDEN_UNITS)),
        np.zeros(_HIDDEN_UNITS),
        random.normal(0, 0.1, _HIDDEN_UNITS),
    )
    hidden, bias, output = weights = [part.astype(np.float32) for part in initial]
    means, squares = [0 * part for part in weights], [0 * part for part in weights]
    for step in range(_STEPS):
        drawn = random.integers(len(sizes), size=_BATCH_REQUESTS)
        request = np.repeat(np.arange(_BATCH_REQUESTS), sizes[drawn])
        rows = np.arange(len(request)) + (ends[drawn] - sizes[drawn].cumsum())[request]
        batch, batch_targets = inputs[rows], targets[rows]
        units = np.maximum(batch @ hidden + bias, 0)
        odds = np.exp(units @ output, dtype=float)
        expected = odds * (np.bincount(request, batch_targets) / np.bincount(request, odds))[request]
        error = (expected - batch_targets).astype(np.float32)
        unit_errors = (units > 0) * np.outer(error, output)
        gradients = batch.T @ unit_errors, unit_errors.sum(axis=0), error @ units
        for weight, mean, square, gradient in zip(weights, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            direction = mean / (np.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-6)
            weight -= _LEARNING_RATE * (1 - step / _STEPS) * (direction + _WEIGHT_DECAY * weight)
    return weights
