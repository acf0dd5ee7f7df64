"""Fits gradient-boosted oblivious trees under the logistic loss.

Every node at one depth uses the same split, the best of a few drawn at random. Such trees overfit less than
ordinary ones and can score a column at a time, which matters because a run fits dozens of models and scores
millions of pairs.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from delicious_assets.compute.kernels import Array, kernel

_DEPTH, _BINS = 6, 32
_FEATURES_TRIED, _CUTS_TRIED = 12, 6
# This is the number of intervals between a feature's cuts, rounded up to a power of two.
_SPANS = 8
_BINNING_SAMPLE = 4000
_RIDGE, _MAX_LEAF_VALUE = 10.0, 4.0
# The learning rate is this total over the number of trees, so that more trees take smaller steps.
_TOTAL_LEARNING_RATE, _MAX_LEARNING_RATE = 21.0, 0.8
# So many rows of every column fit in the processor's cache while all the trees score them.
_ROWS_PER_BLOCK = 1024


class BoostedTrees(NamedTuple):
    """A binary classifier of gradient-boosted oblivious trees, over named float32 columns."""

    names: Array
    """The columns that the trees read."""
    features: Array
    """For each tree and depth, the position in `names` of the column that is split."""
    thresholds: Array
    leaves: Array

    def __call__(self, columns: Mapping[str, Array]) -> Array:
        """Return the predicted log odds of each row."""
        values = np.stack([columns[name] for name in self.names])
        return _sum_leaves(values, self.features, self.thresholds, self.leaves)


def fit_boosted_trees(columns: Mapping[str, Array], labels: Array, *, trees: int, seed: int) -> BoostedTrees:
    """Bin each column by its quantiles, and fit the trees one after another."""
    rng = np.random.default_rng(seed)
    sample = rng.integers(len(labels), size=_BINNING_SAMPLE)
    quantiles = np.arange(1, _BINS) * _BINNING_SAMPLE // _BINS
    edges = np.stack([np.sort(values[sample])[quantiles] for values in columns.values()])
    bins = np.stack([_bin_values(*column) for column in zip(columns.values(), edges, strict=True)])
    varies = bins.any(axis=1)
    tried = rng.choice(np.flatnonzero(varies | ~varies.any()), (trees, _DEPTH, _FEATURES_TRIED))
    cuts = np.sort(rng.integers(_BINS - 1, size=(*tried.shape, _CUTS_TRIED)).astype(np.uint8))
    rate, scores = min(_TOTAL_LEARNING_RATE / trees, _MAX_LEARNING_RATE), np.zeros(len(labels), np.float32)
    cells = np.empty((_FEATURES_TRIED // 2, len(labels)), np.uint16)
    splits, leaves = np.empty((trees, _DEPTH, 2), np.int64), np.empty((trees, 1 << _DEPTH), np.float32)
    for tree in range(trees):
        splits[tree], leaves[tree] = _grow_tree(
            bins, labels, np.tanh(scores / 2), tried[tree], cuts[tree], cells, rate, scores
        )
    used, features = np.unique(splits[..., 0], return_inverse=True)
    return BoostedTrees(
        np.array(list(columns))[used], features, edges[splits[..., 0], splits[..., 1]], leaves
    )


@kernel()
def _bin_values(values: Array, edges: Array) -> Array:
    """Return each value's bin, which is the number of edges below it."""
    bins = np.zeros(len(values), np.uint8)
    for edge in edges:
        for row in range(len(values)):
            bins[row] += values[row] > edge
    return bins


@kernel()
def _sum_leaves(values: Array, features: Array, thresholds: Array, leaves: Array) -> Array:
    """Return the sum over the trees of each row's leaf. `values` is columns by rows."""
    scores = np.zeros(values.shape[1])
    for start in range(0, len(scores), _ROWS_PER_BLOCK):
        end = start + _ROWS_PER_BLOCK
        block = scores[start:end]
        leaf = np.empty(len(block), np.uint32)
        for tree in range(len(leaves)):
            leaf[:] = 0
            for depth in range(_DEPTH):
                column, threshold = values[features[tree, depth]][start:end], thresholds[tree, depth]
                for row in range(len(leaf)):
                    leaf[row] = 2 * leaf[row] + (column[row] > threshold)
            for row in range(len(leaf)):
                block[row] += leaves[tree, leaf[row]]
    return scores


@kernel()
def _grow_tree(
    bins: Array,
    labels: Array,
    tanh_scores: Array,
    features: Array,
    cuts: Array,
    cells: Array,
    rate: float,
    scores: Array,
) -> tuple[Array, Array]:
    """Fit one tree and add it to `scores`. Return its (feature, cut) at each depth, and its leaf values.

    `tanh_scores` is `tanh(scores / 2)`, from which the probabilities follow. `cells` is scratch space.
    """
    rows = len(labels)
    # A row's gradient and curvature are the halves of one integer, and so are summed in one step.
    scale, packed_gradients = np.float32(2**30 / rows), np.empty(rows, np.int64)
    for row in range(rows):
        probability = (np.float32(1) + tanh_scores[row]) / np.float32(2)
        gradient, curvature = (
            np.float32(labels[row]) - probability,
            probability * (np.float32(1) - probability),
        )
        packed_gradients[row] = (np.int64(np.rint(gradient * scale)) << 32) + np.int64(
            np.rint(curvature * scale)
        )
    splits, leaf = np.zeros((_DEPTH, 2), np.int64), np.zeros(rows, np.uint8)
    best_sums = np.zeros((1, _SPANS), np.int64)
    for depth in range(_DEPTH):
        sums, best_gain = (
            _cumulative_histograms(
                bins, packed_gradients, leaf, features[depth], cuts[depth], cells, 1 << depth
            ),
            -1.0,
        )
        for trial in range(_FEATURES_TRIED):
            for span in range(_CUTS_TRIED):
                gain = 0.0
                for node in range(1 << depth):
                    low = sums[trial, node, span]
                    for side in (low, sums[trial, node, -1] - low):
                        gain += (side >> 32) * _newton_step(side, scale)
                if gain > best_gain:
                    best_gain, best_sums, cut = gain, sums[trial], span
                    splits[depth, 0], splits[depth, 1] = features[depth, trial], cuts[depth, trial, span]
        column, highest = bins[splits[depth, 0]], np.uint8(splits[depth, 1])
        for row in range(rows):
            leaf[row] = 2 * leaf[row] + (column[row] > highest)
    leaves = np.empty(1 << _DEPTH, np.float32)
    for leaf_index in range(len(leaves)):
        low = best_sums[leaf_index // 2, cut]
        step = _newton_step(best_sums[leaf_index // 2, -1] - low if leaf_index % 2 else low, scale)
        leaves[leaf_index] = rate * min(max(step, -_MAX_LEAF_VALUE), _MAX_LEAF_VALUE)
    for row in range(rows):
        scores[row] += leaves[leaf[row]]
    return splits, leaves


@kernel(inline="always", error_model="numpy")
def _newton_step(packed_gradients: int, scale: np.float32) -> float:
    """Return the ridge-regularised Newton step from a packed sum of gradients and curvatures."""
    return (packed_gradients >> 32) / ((packed_gradients & 0xFFFFFFFF) + _RIDGE * float(scale))


@kernel()
def _cumulative_histograms(
    bins: Array, packed_gradients: Array, leaf: Array, features: Array, cuts: Array, cells: Array, leaves: int
) -> Array:
    """Return, by feature, leaf and cut, the sum of the packed gradients of the rows up to that cut.

    The last position holds the sum over all of the leaf's rows. Two features share one joint histogram, which
    halves the additions.
    """
    for pair in range(len(cells)):
        one, other = 2 * pair, 2 * pair + 1
        _assign_cells(leaf, bins[features[one]], cuts[one], bins[features[other]], cuts[other], cells[pair])
    joint = np.zeros((_FEATURES_TRIED // 2, leaves * _SPANS**2), np.int64)
    for row in range(len(packed_gradients)):
        packed = packed_gradients[row]
        for pair in range(_FEATURES_TRIED // 2):
            joint[pair, cells[pair, row]] += packed
    sums = np.zeros((_FEATURES_TRIED, leaves, _SPANS), np.int64)
    for pair in range(len(cells)):
        for node in range(leaves):
            for one in range(_SPANS):
                for other in range(_SPANS):
                    packed = joint[pair, (node * _SPANS + one) * _SPANS + other]
                    sums[2 * pair, node, one] += packed
                    sums[2 * pair + 1, node, other] += packed
    for trial in range(_FEATURES_TRIED):
        for node in range(leaves):
            for span in range(1, _SPANS):
                sums[trial, node, span] += sums[trial, node, span - 1]
    return sums


@kernel()
def _assign_cells(
    leaf: Array, bins_a: Array, cuts_a: Array, bins_b: Array, cuts_b: Array, cells: Array
) -> None:
    """Fill `cells` with each row's index in the joint histogram of its leaf and two features' intervals.

    The cuts are unpacked so that the loop is vectorised.
    """
    a0, a1, a2, a3, a4, a5 = cuts_a
    b0, b1, b2, b3, b4, b5 = cuts_b
    for row in range(len(leaf)):
        a, b = bins_a[row], bins_b[row]
        span_a = (a > a0) + (a > a1) + (a > a2) + (a > a3) + (a > a4) + (a > a5)
        span_b = (b > b0) + (b > b1) + (b > b2) + (b > b3) + (b > b4) + (b > b5)
        cells[row] = (leaf[row] * _SPANS + span_a) * _SPANS + span_b
