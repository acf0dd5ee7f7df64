"""A network with one hidden layer, over the logarithms of the signals. It is kept as a table of weights.

Its loss is a softmax over each request's candidates, which scikit-learn does not offer. Boosted trees rank
no better here, and take three times as long to fit.
"""

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from delicious_assets.compute.sparse import Array

_OWN = pl.col("bll") / pl.col("tags_a_post").clip(1)
_CROWD = pl.col("crowd") / pl.col("crowd").sum().over("request").clip(1)
BLL = _OWN + _CROWD
"""The user's frequent and recent tags, and the bookmark's, each as shares of a whole."""
RULE = BLL + 0.1 * (pl.col("by_site") + pl.col("by_words")) + 0.001 * pl.col("popular")
"""Ranks where there is too little to learn from, and between candidates with equal scores."""
BIAS, OUTPUT = "(bias)", "(output)"

_FLOOR, _LEAST_SPREAD = 0.02, 0.5
_NETWORKS, _UNITS = 2, 32
_STEPS, _REQUESTS_A_STEP, _RATE, _DECAY = 800, 64, 0.01, 0.3


def fit(candidates: pl.DataFrame, targets: Array, *, seed: int) -> pl.DataFrame:
    """Rows of unit, signal and weight. `targets` are positive for the tags that were used, and else 0."""
    request = candidates["request"].to_numpy()
    can_teach = (np.bincount(request, targets) > 0)[request]
    names = candidates.drop("request", "tag").columns
    inputs = _inputs(candidates.filter(can_teach), names)
    mean = inputs.mean(axis=0)
    # A signal that never varied has taught nothing, so it must not count when it does.
    scale = (np.ptp(inputs, axis=0) > 0) / np.maximum(inputs.std(axis=0), _LEAST_SPREAD)
    inputs = ((inputs - mean) * scale).astype(np.float32)
    sizes, random = np.unique_counts(request[can_teach]).counts, np.random.default_rng(seed)
    with threadpool_limits(1):
        fitted = [_descend(inputs, targets[can_teach], sizes, random) for _ in range(_NETWORKS)]
        # Networks side by side are one wider network, whose score is the sum of theirs.
        hidden, bias, output = (np.hstack(part) for part in zip(*fitted, strict=True))
        hidden = hidden * scale[:, None]
        weights = np.vstack([hidden, bias - mean @ hidden, output])
    table = pl.DataFrame(weights, [*names, BIAS, OUTPUT], orient="col").with_row_index("unit")
    return table.unpivot(index="unit", variable_name="signal", value_name="weight")


def scores(candidates: pl.DataFrame, ranker: pl.DataFrame) -> Array:
    """All equal, if the ranker has no rows."""
    if ranker.is_empty():
        return np.zeros(len(candidates))
    weights = ranker.sort("unit", "signal").pivot("signal", index="unit", values="weight")
    hidden = weights.drop("unit", BIAS, OUTPUT)
    with threadpool_limits(1):
        units = _inputs(candidates, hidden.columns) @ hidden.to_numpy().T
        units += weights[BIAS].to_numpy()
        # The last digits depend on a row's place in its batch.
        return np.asarray(units.clip(0, out=units) @ weights[OUTPUT].to_numpy()).round(8)


def best(candidates: pl.DataFrame, score: pl.Expr | Array, most: int) -> pl.DataFrame:
    """Each request's best tags: request, tag, rank."""
    return (
        candidates.select("request", "tag", score=score, rule=RULE)
        .sort("request", "score", "rule", descending=[False, True, True], maintain_order=True)
        .select("request", "tag", rank=pl.int_range(1, pl.len() + 1).over("request"))
        .filter(pl.col("rank") <= most)
    )


def _inputs(candidates: pl.DataFrame, names: list[str]) -> Array:
    return np.asarray(np.log(candidates.select(names).cast(pl.Float64).to_numpy(order="c") + _FLOOR))


def _descend(inputs: Array, targets: Array, sizes: Array, random: np.random.Generator) -> list[Array]:
    """Adam with weight decay. Each request has `sizes` rows, one request after another."""
    width, ends = inputs.shape[1], sizes.cumsum()
    initial = random.normal(0, width**-0.5, (width, _UNITS)), np.zeros(_UNITS), random.normal(0, 0.1, _UNITS)
    hidden, bias, output = weights = [part.astype(np.float32) for part in initial]
    means, squares = [0 * part for part in weights], [0 * part for part in weights]
    for step in range(_STEPS):
        drawn = random.integers(len(sizes), size=_REQUESTS_A_STEP)
        request = np.repeat(np.arange(_REQUESTS_A_STEP), sizes[drawn])
        rows = np.arange(len(request)) + (ends[drawn] - sizes[drawn].cumsum())[request]
        given, wanted = inputs[rows], targets[rows]
        units = np.maximum(given @ hidden + bias, 0)
        odds = np.exp(units @ output, dtype=float)
        expected = odds * (np.bincount(request, wanted) / np.bincount(request, odds))[request]
        error = (expected - wanted).astype(np.float32)
        back = (units > 0) * np.outer(error, output)
        gradients = given.T @ back, back.sum(axis=0), error @ units
        for weight, mean, square, gradient in zip(weights, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            direction = mean / (np.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-6)
            weight -= _RATE * (1 - step / _STEPS) * (direction + _DECAY * weight)
    return weights
