"""Summarises the folds' scores in one table, and tests the paper's two claims against it."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from delicious_assets.mining.links.model_names import (
    ADAMIC_ADAR,
    GRAPH_TREES,
    MOST_POPULAR,
    POST_TREES,
    Model,
)

if TYPE_CHECKING:
    from delicious_assets.mining.links.scoring import FoldScore

METRICS = ("f1", "precision", "recall", "roc_auc", "average_precision", "recall_at_10", "mrr")

# This is the Haybittle-Peto boundary. Looking after every fold then hardly raises the rate of false verdicts.
_SETTLING_ERRORS = 3
# Fewer hidden ties could settle a verdict, but would leave the scores themselves uncertain.
_SETTLING_TIES = 1000
_KEY_COLUMNS = ("protocol", "evidence", "model")
# These are from Table 5 of Chen et al. 2008, on their crawl of del.icio.us, with targets as printed.
_PUBLISHED = pl.DataFrame(
    [
        ("paper", "tags", "svm", 0.2656, 0.1639, 0.6999),
        ("paper", "tags", "aligned_svm", 0.2693, 0.1770, 0.5629),
        ("paper", "bookmarks", "svm", 0.2851, 0.1866, 0.9599),
        ("paper", "bookmarks", "aligned_svm", 0.3064, 0.1976, 0.6826),
        ("paper", "both", "svm", 0.4661, 0.3221, 0.7436),
        ("paper", "both", "aligned_svm", 0.5167, 0.5143, 0.5192),
    ],
    schema=[*_KEY_COLUMNS, "published_f1", "published_precision", "published_recall"],
    orient="row",
)


def summarise_folds(results: list["FoldScore"], *, is_one_way: bool) -> pl.DataFrame:
    """Return the table `link_scores`, with each metric's mean and standard deviation over the folds.

    NumPy does the sums, because its results do not depend on the number of threads.
    """
    groups: dict[tuple[str, Model], list[FoldScore]] = {}
    for result in results:
        groups.setdefault((result.protocol, result.model), []).append(result)
    rows = []
    for (protocol, model), folds in groups.items():
        row: dict[str, object] = dict(zip(_KEY_COLUMNS, (protocol, *model), strict=True))
        row |= {"folds": len(folds), "pairs": sum(f.pairs for f in folds), "ties": sum(f.ties for f in folds)}
        for name in folds[0].metrics:
            values = np.array([fold.metrics[name] for fold in folds])
            spread = values.std(ddof=1) if len(folds) > 1 else folds[0].errors.get(name)
            row |= {name: values.mean(), f"{name}_std": spread}
        baselines = [groups.get((protocol, baseline), []) for baseline in (ADAMIC_ADAR, MOST_POPULAR)]
        rows.append(
            row | _gain_over_baseline(folds, baselines) | {"target": "follows" if is_one_way else "ties"}
        )
    schema = (
        dict.fromkeys((*_KEY_COLUMNS, "target"), pl.String)
        | {f"{name}{suffix}": pl.Float64 for name in METRICS for suffix in ("", "_std")}
        | dict.fromkeys(("gain", "gain_se"), pl.Float64)
        | dict.fromkeys(("folds", "pairs", "ties"), pl.Int64)
    )
    scores = pl.DataFrame(rows, schema=schema).sort("protocol", maintain_order=True)
    # The paper predicted mutual ties, so its figures are not shown beside scores for one-way follows.
    published = _PUBLISHED.clear() if is_one_way else _PUBLISHED
    return scores.join(published, on=_KEY_COLUMNS, how="left", maintain_order="left")


def is_settled(protocol: str, results: list["FoldScore"]) -> bool:
    """Return whether the folds so far show clearly that the trees beat their best baseline, or lose to it."""
    folds = [result for result in results if result.protocol == protocol]
    trees, evidence = (POST_TREES, "none") if protocol == "unseen_users" else (GRAPH_TREES, "graph")
    if sum(fold.ties for fold in folds if fold.model == trees) < _SETTLING_TIES:
        return False
    scores = summarise_folds(folds, is_one_way=False)
    ours = scores.filter(evidence=trees.evidence, model=trees.name).row(0, named=True)
    lead, error = ours["gain"], ours["gain_se"]
    if ours["f1"] is not None:
        rival = scores.filter(evidence=evidence).sort("f1").row(-1, named=True)
        lead, error = (
            ours["f1"] - rival["f1"],
            np.hypot(ours["f1_std"], rival["f1_std"]) / ours["folds"] ** 0.5,
        )
    return lead is not None and bool(abs(lead) > _SETTLING_ERRORS * error)


def _gain_over_baseline(folds: list["FoldScore"], baselines: list[list["FoldScore"]]) -> dict[str, float]:
    """Return gain, the lead over the better baseline, and gain_se, its standard error clustered by user.

    The result is empty if fewer than two users were ranked.
    """
    users, user_index = np.unique(np.concatenate([fold.users for fold in folds]), return_inverse=True)
    if len(users) < 2:
        return {}

    def mean_over_folds(scores: list["FoldScore"]) -> float:
        """Return the mean over folds of the main metric's mean over users."""
        return float(np.mean([fold.by_user.mean() for fold in scores]))

    best_baseline = max(baselines, key=mean_over_folds)
    gains = np.concatenate(
        [ours.by_user - theirs.by_user for ours, theirs in zip(folds, best_baseline, strict=True)]
    )
    variance = np.sum(np.bincount(user_index, gains - gains.mean()) ** 2) * len(users) / (len(users) - 1)
    return {
        "gain": mean_over_folds(folds) - mean_over_folds(best_baseline),
        "gain_se": np.sqrt(variance) / len(gains),
    }


def paper_claims(scores: pl.DataFrame) -> pl.DataFrame:
    """Return a verdict on each case of the paper's claims "both beats either" and "alignment helps".

    The claims are from section 5.2. One "holds" or "fails" when the F1s are over two standard errors apart,
    and is otherwise "level". The columns are claim, case, f1, rival_evidence, rival_f1 and verdict.
    """
    paper = {(row["evidence"], row["model"]): row for row in scores.filter(protocol="paper").to_dicts()}
    comparisons = [
        ("both beats either", name, ("both", name), max(singles, key=lambda key: paper[key]["f1"]))
        for name in ("svm", "aligned_svm")
        for singles in [[("tags", name), ("bookmarks", name)]]
    ] + [
        ("alignment helps", evidence, (evidence, "aligned_svm"), (evidence, "svm"))
        for evidence in ("tags", "bookmarks", "both")
    ]
    rows = []
    for claim, case, favoured, rival in comparisons:
        ours, theirs = paper[favoured], paper[rival]
        error = np.hypot(ours["f1_std"], theirs["f1_std"]) / np.sqrt(ours["folds"])
        lead = ours["f1"] - theirs["f1"]
        verdict = "level" if abs(lead) <= 2 * error else "holds" if lead > 0 else "fails"
        rows.append((claim, case, ours["f1"], rival[0], theirs["f1"], verdict))
    return pl.DataFrame(rows, ["claim", "case", "f1", "rival_evidence", "rival_f1", "verdict"], orient="row")
