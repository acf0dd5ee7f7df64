"""The popularity tree, cross-validated beside trivial answers and a boosted ceiling."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Rows, collect
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.tree.features import FEATURES
from delicious_assets.mining.tree.rules import describe
from delicious_assets.mining.tree.settings import DEFAULTS, TreeSettings

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_SMALLEST_LEAF_SHARE = 0.01
_SHUFFLES = 10
_SIGNIFICANT = 0.05
_UNTRUSTED = "This tree does no better than calling every user popular, so its rules may well be noise."


class PopularityTree(Result):
    nodes: pl.DataFrame
    """The tree fitted on all labelled users, one row a node."""
    scores: pl.DataFrame
    """model, f1, f1_std, precision, recall, p_value, is_better, verdict, f1_all_users."""
    importance: pl.DataFrame
    """model, feature, importance, importance_std."""


@dataclass(frozen=True)
class _Classifier:
    """A fitted model, and the probability from which it answers 'popular'."""

    model: Any
    cutoff: float

    def predict(self, x: Floats) -> Flags:
        return np.asarray(self.model.predict_proba(x)[:, 1] >= self.cutoff)


@analysis(
    features="user_id is_popular posts early_adoptions tag_popularity",
    unlabelled="user_id posts early_adoptions tag_popularity",
)
def popularity_tree(
    features: Rows, unlabelled: Rows | None = None, *, settings: TreeSettings = DEFAULTS, seed: int = 0
) -> PopularityTree:
    """Predict `is_popular` from the paper's three features, over stratified folds.

    Telling the two ends of a ranking apart is the easy task. With `unlabelled`, each fold's model is also
    scored on its test users together with a fold of those in between, who count as not popular.
    """
    users, folds = collect(features).sort("user_id"), settings.folds
    if users.is_empty():
        raise TooLittleData("No users stand out by their fans; add more follows.")
    x, y = users.select(*FEATURES).to_numpy().astype(float), users["is_popular"].to_numpy()
    if min(y.sum(), (~y).sum()) < folds:
        raise TooLittleData(
            f"{folds} folds need {folds} users of each class, and the study has {y.sum()} popular and "
            f"{(~y).sum()} unpopular; raise tree.popular_share or lower tree.folds."
        )

    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import StratifiedKFold
    from sklearn.tree import DecisionTreeClassifier

    models = {
        "tree": DecisionTreeClassifier(
            max_leaf_nodes=settings.leaves, min_samples_leaf=_SMALLEST_LEAF_SHARE, random_state=seed
        ),
        "boosted": HistGradientBoostingClassifier(
            max_iter=40,
            max_depth=3,
            min_samples_leaf=min(20, y.sum() // 4 + 1),
            early_stopping=False,
            random_state=seed,
        ),
    }
    rng = np.random.default_rng(seed)
    scores: dict[str, list[Floats]] = {name: [] for name in [*models, "always_popular", "random"]}
    drops: dict[str, list[Floats]] = {name: [] for name in models}
    between = (
        x[:0] if unlabelled is None else collect(unlabelled).sort("user_id").select(*FEATURES).to_numpy()
    )
    splits = StratifiedKFold(folds, shuffle=True, random_state=seed).split(x, y)
    with threadpool_limits(1):
        for fold, (train, test) in enumerate(splits):
            everyone = np.vstack([x[test], between[fold::folds]])
            truth = np.pad(y[test], (0, len(everyone) - len(test)))
            answers: dict[str, Flags | Floats] = {
                "always_popular": np.ones(len(everyone)),
                "random": np.full(len(everyone), y[train].mean()),
            }
            for name, model in models.items():
                fitted = _fit(model, x[train], y[train])
                answers[name] = fitted.predict(everyone)
                drops[name].append(_importance(fitted, x[test], y[test], rng))
            for name, given in answers.items():
                scores[name].append(np.append(_score(y[test], given[: len(test)]), _score(truth, given)[0]))
        tree = _fit(models["tree"], x, y)

    importance = [
        (name, feature, drop.mean(), drop.std(ddof=1))
        for name in models
        for feature, drop in zip(FEATURES, np.transpose(drops[name]), strict=True)
    ]
    summary = _summarise({name: np.array(by_fold) for name, by_fold in scores.items()})
    if unlabelled is None:
        summary = summary.with_columns(f1_all_users=pl.lit(None, pl.Float64))
    return PopularityTree(
        describe(tree.model.tree_, tree.cutoff),
        summary,
        pl.DataFrame(importance, schema=["model", "feature", "importance", "importance_std"], orient="row"),
        notes=collect_notes(nodes=None if summary.filter(model="tree")["is_better"].item() else _UNTRUSTED),
    )


def _fit(model: Any, x: Floats, y: Flags) -> _Classifier:
    """Fit, and take the cutoff with the best F1 on these same users: for a rare class it is under a half."""
    from sklearn.metrics import precision_recall_curve

    precision, recall, cutoffs = precision_recall_curve(y, model.fit(x, y).predict_proba(x)[:, 1])
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    return _Classifier(model, cutoffs[f1[:-1].argmax()])


def _score(truth: Flags, answers: Flags | Floats) -> Floats:
    """F1, precision and recall. Answers between 0 and 1 are chances, scored by their expected counts."""
    hits = answers[truth].sum()
    return np.array(
        [2 * hits / (answers.sum() + truth.sum()), hits / (answers.sum() or 1), hits / truth.sum()]
    )


def _importance(fitted: _Classifier, x: Floats, y: Flags, rng: np.random.Generator) -> Floats:
    """For each feature, the mean fall in F1 when it alone is shuffled."""
    copies = np.tile(x, (len(FEATURES), _SHUFFLES, 1, 1))
    for feature, repeats in enumerate(copies):
        repeats[:, :, feature] = rng.permuted(repeats[:, :, feature], axis=1)
    answers = fitted.predict(copies.reshape(-1, len(FEATURES))).reshape(copies.shape[:-1])
    intact = _score(y, fitted.predict(x))[0]
    return np.array([np.mean([intact - _score(y, answer)[0] for answer in repeats]) for repeats in answers])


def _summarise(scores: dict[str, Floats]) -> pl.DataFrame:
    constant = scores["always_popular"][:, 0]
    rows = []
    for name, by_fold in scores.items():
        f1, precision, recall, f1_all_users = by_fold.mean(axis=0)
        subject = {"tree": "The tree", "boosted": "The boosted model"}.get(name)
        p_value = is_better = verdict = None
        if subject:
            p_value = _p_value(by_fold[:, 0] - constant)
            is_better = p_value < _SIGNIFICANT
            finding = "does better than" if is_better else "does no better, beyond chance, than"
            verdict = (
                f"{subject} {finding} calling every user popular: F1 {f1:.3f} against {constant.mean():.3f}."
            )
        f1_std = by_fold[:, 0].std(ddof=1)
        rows.append((name, f1, f1_std, precision, recall, p_value, is_better, verdict, f1_all_users))
    names = [
        "model",
        "f1",
        "f1_std",
        "precision",
        "recall",
        "p_value",
        "is_better",
        "verdict",
        "f1_all_users",
    ]
    return pl.DataFrame(rows, schema=names, orient="row")


def _p_value(gains: Floats) -> float:
    """One-sided t-test of the folds' gains, allowing for their shared training data (Nadeau and Bengio)."""
    from scipy.special import stdtr

    folds = len(gains)
    error = np.sqrt(gains.var(ddof=1) * (1 / folds + 1 / (folds - 1)))
    return float(stdtr(folds - 1, -gains.mean() / error) if error else gains.mean() <= 0)
