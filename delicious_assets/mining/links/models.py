"""Defines every link model, from baselines to boosted trees, with one way to fit and score them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from delicious_assets.compute.sparse import Array
from delicious_assets.mining.links.alignment import Alignment, alignment_targets
from delicious_assets.mining.links.boosting import BoostedTrees
from delicious_assets.mining.links.evidence import Batch, Evidence
from delicious_assets.mining.links.metrics import best_threshold
from delicious_assets.mining.links.post_features import Features, depends_on_times

Scorer = Callable[[Batch], Array]
"""A function that scores a batch of pairs. A higher score means a likelier tie."""


class Model(NamedTuple):
    """Identifies a link model by the data that it sees (`evidence`) and by its method (`name`)."""

    evidence: str
    name: str

    @property
    def is_aligned(self) -> bool:
        """Return whether the model uses kernel target alignment."""
        return self.name.startswith("aligned")

    @property
    def uses_ties(self) -> bool:
        """Return whether the model reads the follow graph."""
        return "graph" in self.evidence


_KERNELS = {"tags": ["tags"], "bookmarks": ["bookmarks"], "both": ["bookmarks", "tags"]}
# Trees are fitted on this many non-ties per tie. All five take twice as long and do no better.
_FITTED_NON_TIES = 2
# An SVM with a single input needs no more training pairs than this.
_SVM_PAIRS = 10_000
# The threshold is chosen on the last pairs, whose non-ties the classifier has seen least.
_THRESHOLD_PAIRS = 25_000

ALWAYS_TIE, RANDOM_TRAITS = Model("none", "always_tie"), Model("none", "random_traits")
POST_TREES, UNTIMED_TREES = Model("both", "boosted_trees"), Model("both", "boosted_trees_untimed")
ADAMIC_ADAR, MOST_POPULAR = Model("graph", "adamic_adar"), Model("graph", "most_popular")
GRAPH_TREES = Model("both+graph", "boosted_trees")
PAPER_MODELS = (
    ALWAYS_TIE,
    *(Model(evidence, name) for evidence in _KERNELS for name in ("svm", "aligned_svm")),
    Model("both", "aligned_svm_as_printed"),
)
MODELS = (*PAPER_MODELS, RANDOM_TRAITS, POST_TREES, MOST_POPULAR, ADAMIC_ADAR, GRAPH_TREES)


class FittedModel(NamedTuple):
    """A trained model's scoring function, and the score from which it predicts a tie."""

    score: Scorer
    threshold: float


def fit_model(model: Model, evidence: Evidence, batch: Batch, is_tie: Array) -> FittedModel:
    """Train a model on a shuffled batch of labelled pairs, and choose the threshold with the best F1."""
    last = slice(-_THRESHOLD_PAIRS, None)
    if "svm" in model.name:
        score, training_scores = _fit_svm(model, batch, is_tie)
        return FittedModel(score, best_threshold(is_tie[last], training_scores[last]))
    if "trees" in model.name or model == RANDOM_TRAITS:
        rows = is_tie | (np.cumsum(~is_tie) <= _FITTED_NON_TIES * is_tie.sum())
        score = fit_trees(model, evidence, batch[rows], is_tie[rows])
    else:

        def score(pairs: Batch) -> Array:
            """Score pairs by a baseline that needs no training: a constant, or one graph feature."""
            return np.ones(len(pairs.a)) if model == ALWAYS_TIE else pairs.ties[model.name]

    return FittedModel(score, best_threshold(is_tie[last], score(batch[last])))


def fit_all(
    models: Sequence[Model], evidence: Evidence, batch: Batch, is_tie: Array
) -> dict[Model, FittedModel]:
    """Train each of the models on the same labelled pairs."""
    return {model: fit_model(model, evidence, batch, is_tie) for model in models}


def fit_trees(model: Model, evidence: Evidence, batch: Batch, is_tie: Array) -> Scorer:
    """Train boosted trees on the features that this model may see, and return their scoring function."""

    def select_features(pairs: Batch) -> Features:
        """Return the features of the pairs that this model may see."""
        if model == RANDOM_TRAITS:
            return evidence.random_traits(pairs.a, pairs.b)
        if model == UNTIMED_TREES:
            return {name: values for name, values in pairs.posts.items() if not depends_on_times(name)}
        # The baseline's exact counts of ties would give away who has one hidden: see GraphFeatures.
        ties = {name: values for name, values in pairs.ties.items() if name != "most_popular"}
        return pairs.posts | ties if model.uses_ties else pairs.posts

    trees = BoostedTrees(select_features(batch), is_tie, trees=evidence.settings.trees, seed=evidence.seed)
    return lambda pairs: trees(select_features(pairs))


def _fit_svm(model: Model, batch: Batch, is_tie: Array) -> tuple[Scorer, Array]:
    """Fit a linear SVM to each pair's kernel entry. Return its scoring function and its training scores."""
    from sklearn.svm import LinearSVC

    kernels = _KERNELS[model.evidence]
    alignment = None
    if model.is_aligned:
        target = alignment_targets(is_tie, is_balanced=model.name == "aligned_svm")
        alignment = Alignment([batch.vectors[name] for name in kernels], batch.vector_rows, target)

    def kernel_entries(pairs: Batch) -> Array:
        """Return each pair's aligned kernel entry or, without alignment, its mean cosine."""
        if alignment:
            return alignment.entries([pairs.vectors[name] for name in kernels], pairs.vector_rows)
        return np.asarray(np.mean([pairs.posts[f"{name}_cosine"] for name in kernels], axis=0))

    training_entries = (alignment.left_out if alignment else kernel_entries(batch)).astype(np.float64)
    scale = training_entries.std() or 1.0
    svm = LinearSVC(dual=False, class_weight="balanced", random_state=0)
    svm.fit(training_entries[:_SVM_PAIRS, None] / scale, is_tie[:_SVM_PAIRS])
    slope, intercept = svm.coef_.item() / scale, svm.intercept_.item()
    return (
        lambda pairs: slope * kernel_entries(pairs).astype(np.float64) + intercept,
        slope * training_entries + intercept,
    )
