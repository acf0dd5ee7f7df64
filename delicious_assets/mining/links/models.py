"""Every model, from the trivial to the boosted, behind one way to fit and score."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from delicious_assets.compute.sparse import Array
from delicious_assets.mining.links.alignment import Alignment, targets
from delicious_assets.mining.links.boosting import BoostedTrees
from delicious_assets.mining.links.evidence import Batch, Evidence
from delicious_assets.mining.links.features import Features, reads_times
from delicious_assets.mining.links.metrics import best_threshold

Scorer = Callable[[Batch], Array]


class Model(NamedTuple):
    evidence: str
    name: str

    @property
    def is_aligned(self) -> bool:
        return self.name.startswith("aligned")

    @property
    def uses_ties(self) -> bool:
        return "graph" in self.evidence


_KERNELS = {"tags": ["tags"], "bookmarks": ["bookmarks"], "both": ["bookmarks", "tags"]}
# Non-ties per tie that trees are fitted on. All five take twice as long and do no better.
_FITTED_NON_TIES = 2
# An SVM with one input needs no more.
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


class Fitted(NamedTuple):
    score: Scorer
    """Higher is likelier a tie."""
    threshold: float


def fit(model: Model, evidence: Evidence, batch: Batch, is_tie: Array) -> Fitted:
    """Train on a shuffled batch of labelled pairs, and take the threshold of their best F1."""
    last = slice(-_THRESHOLD_PAIRS, None)
    if "svm" in model.name:
        score, own = _svm(model, batch, is_tie)
        return Fitted(score, best_threshold(is_tie[last], own[last]))
    if "trees" in model.name or model == RANDOM_TRAITS:
        rows = is_tie | (np.cumsum(~is_tie) <= _FITTED_NON_TIES * is_tie.sum())
        score = boost(model, evidence, batch[rows], is_tie[rows])
    else:

        def score(pairs: Batch) -> Array:
            return np.ones(len(pairs.a)) if model == ALWAYS_TIE else pairs.ties[model.name]

    return Fitted(score, best_threshold(is_tie[last], score(batch[last])))


def fit_all(models: Sequence[Model], evidence: Evidence, batch: Batch, is_tie: Array) -> dict[Model, Fitted]:
    return {model: fit(model, evidence, batch, is_tie) for model in models}


def boost(model: Model, evidence: Evidence, batch: Batch, is_tie: Array) -> Scorer:
    def columns(pairs: Batch) -> Features:
        if model == RANDOM_TRAITS:
            return evidence.random_traits(pairs.a, pairs.b)
        if model == UNTIMED_TREES:
            return {name: values for name, values in pairs.posts.items() if not reads_times(name)}
        # The baseline's exact counts of ties would give away who has one hidden: see KnownTies.
        ties = {name: values for name, values in pairs.ties.items() if name != "most_popular"}
        return pairs.posts | ties if model.uses_ties else pairs.posts

    trees = BoostedTrees(columns(batch), is_tie, trees=evidence.settings.trees, seed=evidence.seed)
    return lambda pairs: trees(columns(pairs))


def _svm(model: Model, batch: Batch, is_tie: Array) -> tuple[Scorer, Array]:
    """A linear SVM on a pair's kernel entry, and its scores for the training pairs."""
    from sklearn.svm import LinearSVC

    kernels = _KERNELS[model.evidence]
    alignment = None
    if model.is_aligned:
        target = targets(is_tie, is_balanced=model.name == "aligned_svm")
        alignment = Alignment([batch.vectors[name] for name in kernels], batch.places, target)

    def entries(pairs: Batch) -> Array:
        if alignment:
            return alignment.entries([pairs.vectors[name] for name in kernels], pairs.places)
        return np.asarray(np.mean([pairs.posts[f"{name}_cosine"] for name in kernels], axis=0))

    own = (alignment.left_out if alignment else entries(batch)).astype(np.float64)
    scale = own.std() or 1.0
    svm = LinearSVC(dual=False, class_weight="balanced", random_state=0)
    svm.fit(own[:_SVM_PAIRS, None] / scale, is_tie[:_SVM_PAIRS])
    slope, intercept = svm.coef_.item() / scale, svm.intercept_.item()
    return lambda pairs: slope * entries(pairs).astype(np.float64) + intercept, slope * own + intercept
