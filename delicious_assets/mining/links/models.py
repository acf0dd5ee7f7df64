"""Fits every link model, from baselines to boosted trees, with one way to score them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from delicious_assets.compute.kernels import Array
from delicious_assets.mining.links.alignment import Alignment, alignment_targets
from delicious_assets.mining.links.boosting import BoostedTrees, fit_boosted_trees
from delicious_assets.mining.links.evidence import Batch, Evidence
from delicious_assets.mining.links.metrics import best_threshold
from delicious_assets.mining.links.model_names import (
    ALWAYS_TIE,
    KERNELS,
    PAPER_MODELS,
    RANDOM_TRAITS,
    UNTIMED_TREES,
    Model,
)
from delicious_assets.mining.links.post_features import Features, depends_on_times

Scorer = Callable[[Batch], Array]
"""A function that scores a batch of pairs. A higher score means a likelier tie."""

# Trees are fitted on this many non-ties per tie. All five take twice as long and do no better.
_FITTED_NON_TIES = 2
# An SVM with a single input needs no more training pairs than this.
_SVM_PAIRS = slice(10_000)
# The threshold is chosen on the last pairs, whose non-ties the classifier has seen least.
_THRESHOLD_PAIRS = slice(-25_000, None)


class FittedModel(NamedTuple):
    """A trained model's scoring function, and the score from which it predicts a tie."""

    score: Scorer
    threshold: float


def fit_all(
    models: Sequence[Model], evidence: Evidence, batch: Batch, is_tie: Array
) -> dict[Model, FittedModel]:
    """Train each model on a shuffled batch of labelled pairs, and choose the threshold with the best F1."""
    rows = rows_for_trees(is_tie)
    for_trees = batch[rows]

    def fit(model: Model) -> FittedModel:
        if model in PAPER_MODELS:
            return fit_paper_model(model, batch, is_tie)
        if model.evidence == "graph":
            return _with_threshold(partial(untrained_score, model), batch, is_tie)
        trees = fit_trees(model, evidence, for_trees, is_tie[rows])
        return _with_threshold(lambda pairs: trees(_features_for(model, evidence, pairs)), batch, is_tie)

    return {model: fit(model) for model in models}


def rows_for_trees(is_tie: Array) -> Array:
    """Return which of the shuffled pairs trees are fitted on: every tie, and some of the non-ties."""
    return np.asarray(is_tie | (np.cumsum(~is_tie) <= _FITTED_NON_TIES * is_tie.sum()))


def fit_trees(model: Model, evidence: Evidence, batch: Batch, is_tie: Array) -> BoostedTrees:
    """Train boosted trees on the features that this model may see."""
    features = _features_for(model, evidence, batch)
    return fit_boosted_trees(features, is_tie, trees=evidence.settings.trees, seed=evidence.seed)


def untrained_score(model: Model, pairs: Batch) -> Array:
    """Score pairs without training: by a constant, one graph feature, or the cosine that an SVM is given."""
    if model.evidence in KERNELS:
        return np.asarray(
            np.mean([pairs.posts[f"{name}_cosine"] for name in KERNELS[model.evidence]], axis=0)
        )
    return np.ones(len(pairs.a)) if model == ALWAYS_TIE else pairs.ties[model.name]


def fit_paper_model(model: Model, batch: Batch, is_tie: Array) -> FittedModel:
    """Fit a linear SVM to each pair's kernel entry, or return the constant answer that it is set beside."""
    from sklearn.svm import LinearSVC

    kernel_entries: Scorer = partial(untrained_score, model)
    if model == ALWAYS_TIE:
        return _with_threshold(kernel_entries, batch, is_tie)
    if model.is_aligned:
        target = alignment_targets(is_tie, is_balanced=model.name == "aligned_svm")
        alignment = Alignment(
            [batch.vectors[name] for name in KERNELS[model.evidence]], batch.vector_rows, target
        )
        first, last = alignment.left_out(_SVM_PAIRS), alignment.left_out(_THRESHOLD_PAIRS)

        def kernel_entries(pairs: Batch) -> Array:
            return alignment.entries(pairs.vector_rows)

    else:
        first, last = kernel_entries(batch[_SVM_PAIRS]), kernel_entries(batch[_THRESHOLD_PAIRS])
    scale = first.std(dtype=np.float64) or 1.0
    svm = LinearSVC(dual=False, class_weight="balanced", random_state=0)
    svm.fit(first.astype(np.float64)[:, None] / scale, is_tie[_SVM_PAIRS])
    slope, intercept = svm.coef_.item() / scale, svm.intercept_.item()

    def decision(entries: Array) -> Array:
        return np.asarray(slope * entries.astype(np.float64) + intercept)

    return FittedModel(
        lambda pairs: decision(kernel_entries(pairs)),
        best_threshold(is_tie[_THRESHOLD_PAIRS], decision(last)),
    )


def _with_threshold(score: Scorer, batch: Batch, is_tie: Array) -> FittedModel:
    """Choose a scoring function's threshold on the last training pairs."""
    return FittedModel(score, best_threshold(is_tie[_THRESHOLD_PAIRS], score(batch[_THRESHOLD_PAIRS])))


def _features_for(model: Model, evidence: Evidence, pairs: Batch) -> Features:
    """Return the features of the pairs that this model's trees may see."""
    if model == RANDOM_TRAITS:
        return evidence.random_traits(pairs.a, pairs.b)
    if model == UNTIMED_TREES:
        return {name: values for name, values in pairs.posts.items() if not depends_on_times(name)}
    # The baseline's exact counts of ties would give away who has one hidden: see GraphFeatures.
    ties = {name: values for name, values in pairs.ties.items() if name != "most_popular"}
    return pairs.posts | ties if model.uses_ties else pairs.posts
