"""Cross-validates the popularity tree against two baselines, and against boosted trees as a ceiling."""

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
from delicious_assets.mining.tree.rules import tree_to_rows
from delicious_assets.mining.tree.settings import DEFAULTS, TreeSettings

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_SMALLEST_LEAF_SHARE = 0.01
_SHUFFLES = 10
_SIGNIFICANCE_LEVEL = 0.05
_UNTRUSTED_NOTE = "This tree does no better than calling every user popular, so its rules may well be noise."


class PopularityTree(Result):
    """Holds the fitted tree, every model's cross-validated scores, and the features' importance."""

    nodes: pl.DataFrame
    """Each row is a node of the tree that was fitted on all labelled users."""
    scores: pl.DataFrame
    """The columns are model, f1, f1_std, precision, recall, p_value, is_better, verdict and f1_all_users."""
    importance: pl.DataFrame
    """The columns are model, feature, importance and importance_std."""


@dataclass(frozen=True)
class _Classifier:
    """Pairs a fitted model with the probability from which it answers 'popular'."""

    model: Any
    cutoff: float

    def predict(self, x: Floats) -> Flags:
        """Return whether each row's probability of being popular reaches the cutoff."""
        return np.asarray(self.model.predict_proba(x)[:, 1] >= self.cutoff)


@analysis(
    features="user_id is_popular posts early_adoptions tag_popularity",
    unlabelled="user_id posts early_adoptions tag_popularity",
)
def popularity_tree(
    features: Rows, unlabelled: Rows | None = None, *, settings: TreeSettings = DEFAULTS, seed: int = 0
) -> PopularityTree:
    """Fit a decision tree that predicts `is_popular`, and score it by stratified cross-validation.

    Telling the two ends of a ranking apart is the easy task. With `unlabelled`, each fold's model is also
    scored on its test users together with a fold of those in between, who count as not popular.
    """
    users, folds = collect(features).sort("user_id"), settings.folds
    if users.is_empty():
        raise TooLittleData("No users stand out by their fans, as the data have too few follows.")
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
    f1_drops: dict[str, list[Floats]] = {name: [] for name in models}
    middle_users = (
        x[:0] if unlabelled is None else collect(unlabelled).sort("user_id").select(*FEATURES).to_numpy()
    )
    splits = StratifiedKFold(folds, shuffle=True, random_state=seed).split(x, y)
    with threadpool_limits(1):
        for fold, (train, test) in enumerate(splits):
            everyone = np.vstack([x[test], middle_users[fold::folds]])
            truth = np.pad(y[test], (0, len(everyone) - len(test)))
            predictions: dict[str, Flags | Floats] = {
                "always_popular": np.ones(len(everyone)),
                "random": np.full(len(everyone), y[train].mean()),
            }
            for name, model in models.items():
                fitted = _fit_with_cutoff(model, x[train], y[train])
                predictions[name] = fitted.predict(everyone)
                f1_drops[name].append(_permutation_importance(fitted, x[test], y[test], rng))
            for name, predicted in predictions.items():
                scores[name].append(
                    np.append(
                        _f1_precision_recall(y[test], predicted[: len(test)]),
                        _f1_precision_recall(truth, predicted)[0],
                    )
                )
        tree = _fit_with_cutoff(models["tree"], x, y)

    importance = [
        (name, feature, drop.mean(), drop.std(ddof=1))
        for name in models
        for feature, drop in zip(FEATURES, np.transpose(f1_drops[name]), strict=True)
    ]
    summary = _summarise_folds({name: np.array(by_fold) for name, by_fold in scores.items()})
    if unlabelled is None:
        summary = summary.with_columns(f1_all_users=pl.lit(None, pl.Float64))
    return PopularityTree(
        tree_to_rows(tree.model.tree_, tree.cutoff),
        summary,
        pl.DataFrame(importance, schema=["model", "feature", "importance", "importance_std"], orient="row"),
        notes=collect_notes(
            nodes=None if summary.filter(model="tree")["is_better"].item() else _UNTRUSTED_NOTE
        ),
    )


def _fit_with_cutoff(model: Any, x: Floats, y: Flags) -> _Classifier:
    """Fit the model, and choose the probability cutoff with the best F1 on the training data.

    For a rare class, that cutoff is under one half.
    """
    from sklearn.metrics import precision_recall_curve

    precision, recall, cutoffs = precision_recall_curve(y, model.fit(x, y).predict_proba(x)[:, 1])
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    return _Classifier(model, cutoffs[f1[:-1].argmax()])


def _f1_precision_recall(truth: Flags, predictions: Flags | Floats) -> Floats:
    """Return F1, precision and recall. Predictions between 0 and 1 are scored by their expected counts."""
    hits = predictions[truth].sum()
    return np.array(
        [2 * hits / (predictions.sum() + truth.sum()), hits / (predictions.sum() or 1), hits / truth.sum()]
    )


def _permutation_importance(fitted: _Classifier, x: Floats, y: Flags, rng: np.random.Generator) -> Floats:
    """Return, for each feature, the mean fall in F1 when that feature alone is shuffled."""
    copies = np.tile(x, (len(FEATURES), _SHUFFLES, 1, 1))
    for feature, repeats in enumerate(copies):
        repeats[:, :, feature] = rng.permuted(repeats[:, :, feature], axis=1)
    predictions = fitted.predict(copies.reshape(-1, len(FEATURES))).reshape(copies.shape[:-1])
    baseline_f1 = _f1_precision_recall(y, fitted.predict(x))[0]
    return np.array(
        [
            np.mean([baseline_f1 - _f1_precision_recall(y, predicted)[0] for predicted in repeats])
            for repeats in predictions
        ]
    )


def _summarise_folds(scores: dict[str, Floats]) -> pl.DataFrame:
    """Average each model's scores over the folds, and test whether it beats always answering 'popular'."""
    baseline = scores["always_popular"][:, 0]
    rows = []
    for name, by_fold in scores.items():
        f1, precision, recall, f1_all_users = by_fold.mean(axis=0)
        subject = {"tree": "The tree", "boosted": "The boosted model"}.get(name)
        p_value = is_better = verdict = None
        if subject:
            p_value = _corrected_t_test(by_fold[:, 0] - baseline)
            is_better = p_value < _SIGNIFICANCE_LEVEL
            finding = "does better than" if is_better else "does no better, beyond chance, than"
            verdict = (
                f"{subject} {finding} calling every user popular: F1 {f1:.3f} against {baseline.mean():.3f}."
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


def _corrected_t_test(gains: Floats) -> float:
    """Return the one-sided p-value that the folds' mean gain is above zero.

    Nadeau and Bengio's correction allows for the training data that the folds share.
    """
    from scipy.special import stdtr

    folds = len(gains)
    error = np.sqrt(gains.var(ddof=1) * (1 / folds + 1 / (folds - 1)))
    return float(stdtr(folds - 1, -gains.mean() / error) if error else gains.mean() <= 0)
