"""Gradient boosting of oblivious trees under the logistic loss.

Every node at one depth asks the same question, the best of a few drawn at random. Such trees memorise less
than free ones, and score a column at a time: a run fits dozens of models and scores millions of pairs.
"""

from collections.abc import Mapping

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array

_DEPTH, _BINS = 6, 32
_FEATURES_TRIED, _CUTS_TRIED = 12, 6
# The spans between a feature's cuts, rounded up to a power of two.
_SPANS = 8
_BINNED_ON = 4000
_RIDGE, _LARGEST_LEAF = 10.0, 4.0
# The learning rate times the number of trees, so that more trees take smaller steps.
_TOTAL_STEP, _LARGEST_STEP = 21.0, 0.8


class BoostedTrees:
    """Fitted on named columns of float32."""

    def __init__(self, columns: Mapping[str, Array], labels: Array, *, trees: int, seed: int) -> None:
        rng, names = np.random.default_rng(seed), np.array(list(columns))
        sample = rng.integers(len(labels), size=_BINNED_ON)
        quantiles = np.arange(1, _BINS) * _BINNED_ON // _BINS
        edges = np.stack([np.sort(values[sample])[quantiles] for values in columns.values()])
        bins = np.stack([_binned(*column) for column in zip(columns.values(), edges, strict=True)])
        varies = bins.any(axis=1)
        tried = rng.choice(np.flatnonzero(varies | ~varies.any()), (trees, _DEPTH, _FEATURES_TRIED))
        rate, scores = min(_TOTAL_STEP / trees, _LARGEST_STEP), np.zeros(len(labels), np.float32)
        cells = np.empty((_FEATURES_TRIED // 2, len(labels)), np.uint16)
        self._trees: list[tuple[list[str], Array, Array]] = []
        for features, cuts in zip(
            tried, rng.integers(_BINS - 1, size=(*tried.shape, _CUTS_TRIED)).astype(np.uint8), strict=True
        ):
            asked, leaves = _grow(
                bins, labels, np.tanh(scores / 2), features, np.sort(cuts), cells, rate, scores
            )
            self._trees.append((names[asked[:, 0]].tolist(), edges[*asked.T], leaves))

    def __call__(self, columns: Mapping[str, Array]) -> Array:
        """Log odds."""
        scores = np.zeros(len(next(iter(columns.values()))))
        for names, thresholds, leaves in self._trees:
            _add_tree(tuple(columns[name] for name in names), thresholds, leaves, scores)
        return scores


@kernel()
def _binned(values: Array, edges: Array) -> Array:
    bins = np.zeros(len(values), np.uint8)
    for edge in edges:
        for row in range(len(values)):
            bins[row] += values[row] > edge
    return bins


@kernel()
def _add_tree(columns: tuple[Array, ...], thresholds: Array, leaves: Array, scores: Array) -> None:
    leaf = np.zeros(len(scores), np.uint8)
    for depth in range(_DEPTH):
        column, threshold = columns[depth], thresholds[depth]
        for row in range(len(leaf)):
            leaf[row] = 2 * leaf[row] + (column[row] > threshold)
    for row in range(len(leaf)):
        scores[row] += leaves[leaf[row]]


@kernel()
def _grow(
    bins: Array,
    labels: Array,
    leaning: Array,
    features: Array,
    cuts: Array,
    cells: Array,
    rate: float,
    scores: Array,
) -> tuple[Array, Array]:
    """One tree, added to `scores`: the (feature, cut) at each depth, and the leaves. `cells` is scratch."""
    rows = len(labels)
    # A row's gradient and curvature are the halves of one integer, and so are summed in one step.
    unit, slopes = np.float32(2**30 / rows), np.empty(rows, np.int64)
    for row in range(rows):
        chance = (np.float32(1) + leaning[row]) / np.float32(2)
        gradient, curvature = np.float32(labels[row]) - chance, chance * (np.float32(1) - chance)
        slopes[row] = (np.int64(np.rint(gradient * unit)) << 32) + np.int64(np.rint(curvature * unit))
    asked, leaf = np.zeros((_DEPTH, 2), np.int64), np.zeros(rows, np.uint8)
    chosen = np.zeros((1, _SPANS), np.int64)
    for depth in range(_DEPTH):
        sums, best = _running_sums(bins, slopes, leaf, features[depth], cuts[depth], cells, 1 << depth), -1.0
        for trial in range(_FEATURES_TRIED):
            for span in range(_CUTS_TRIED):
                gain = 0.0
                for node in range(1 << depth):
                    low = sums[trial, node, span]
                    for side in (low, sums[trial, node, -1] - low):
                        gain += (side >> 32) * _step(side, unit)
                if gain > best:
                    best, chosen, cut = gain, sums[trial], span
                    asked[depth, 0], asked[depth, 1] = features[depth, trial], cuts[depth, trial, span]
        column, highest = bins[asked[depth, 0]], np.uint8(asked[depth, 1])
        for row in range(rows):
            leaf[row] = 2 * leaf[row] + (column[row] > highest)
    leaves = np.empty(1 << _DEPTH, np.float32)
    for place in range(len(leaves)):
        low = chosen[place // 2, cut]
        step = _step(chosen[place // 2, -1] - low if place % 2 else low, unit)
        leaves[place] = rate * min(max(step, -_LARGEST_LEAF), _LARGEST_LEAF)
    for row in range(rows):
        scores[row] += leaves[leaf[row]]
    return asked, leaves


@kernel(inline="always", error_model="numpy")
def _step(slopes: int, unit: np.float32) -> float:
    """Newton's, from a sum of slopes."""
    return (slopes >> 32) / ((slopes & 0xFFFFFFFF) + _RIDGE * float(unit))


@kernel()
def _running_sums(
    bins: Array, slopes: Array, leaf: Array, features: Array, cuts: Array, cells: Array, leaves: int
) -> Array:
    """Features by leaves by cuts: the sum over the rows up to that cut. The last is the sum over all.

    Two features share a table, with a cell for each span of the one and span of the other: half the sums.
    """
    for pair in range(len(cells)):
        one, other = 2 * pair, 2 * pair + 1
        _place(leaf, bins[features[one]], cuts[one], bins[features[other]], cuts[other], cells[pair])
    joint = np.zeros((_FEATURES_TRIED // 2, leaves * _SPANS**2), np.int64)
    for row in range(len(slopes)):
        slope = slopes[row]
        for pair in range(_FEATURES_TRIED // 2):
            joint[pair, cells[pair, row]] += slope
    sums = np.zeros((_FEATURES_TRIED, leaves, _SPANS), np.int64)
    for pair in range(len(cells)):
        for node in range(leaves):
            for one in range(_SPANS):
                for other in range(_SPANS):
                    slope = joint[pair, (node * _SPANS + one) * _SPANS + other]
                    sums[2 * pair, node, one] += slope
                    sums[2 * pair + 1, node, other] += slope
    for trial in range(_FEATURES_TRIED):
        for node in range(leaves):
            for span in range(1, _SPANS):
                sums[trial, node, span] += sums[trial, node, span - 1]
    return sums


@kernel()
def _place(leaf: Array, one: Array, ones_cuts: Array, other: Array, others_cuts: Array, cells: Array) -> None:
    """The cuts are unpacked so that the loop is vectorised."""
    a0, a1, a2, a3, a4, a5 = ones_cuts
    b0, b1, b2, b3, b4, b5 = others_cuts
    for row in range(len(leaf)):
        a, b = one[row], other[row]
        span_a = (a > a0) + (a > a1) + (a > a2) + (a > a3) + (a > a4) + (a > a5)
        span_b = (b > b0) + (b > b1) + (b > b2) + (b > b3) + (b > b4) + (b > b5)
        cells[row] = (leaf[row] * _SPANS + span_a) * _SPANS + span_b
