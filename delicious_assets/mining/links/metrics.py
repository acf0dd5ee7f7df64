"""How well scores tell ties from non-ties."""

import numpy as np

from delicious_assets.mining.links.profile import Array

Metrics = dict[str, float]


def best_threshold(is_tie: Array, scores: Array) -> float:
    """The score from which to answer "tie" for the highest F1 on these pairs."""
    thresholds, found, offered = _curve(is_tie, scores)
    return float(thresholds[np.argmax(found / (offered + found[-1]))])


def of_answers(is_tie: Array, is_offered: Array) -> Metrics:
    """F1, precision and recall. Offering nothing has precision zero."""
    found, ties, offered = np.sum(is_tie & is_offered), np.sum(is_tie), np.sum(is_offered)
    return {"f1": 2 * found / (ties + offered), "precision": found / max(offered, 1), "recall": found / ties}


def of_order(is_tie: Array, scores: Array) -> Metrics:
    """ROC-AUC and average precision as scikit-learn defines them, from one sort: a run needs hundreds."""
    _, found, offered = _curve(is_tie, scores)
    recall, fallout = np.append(0, found / found[-1]), np.append(0, (offered - found) / np.sum(~is_tie))
    return {
        "roc_auc": float(np.trapezoid(recall, fallout)),
        "average_precision": float(np.sum(np.diff(recall) * found / offered)),
    }


def recall_at(top: int, is_tie: Array, scores: Array) -> float:
    """The share of one user's ties among their `top` candidates. Equal scores share the places left."""
    top = min(top, len(scores))
    last = np.partition(scores, -top)[-top]
    above, level = scores > last, scores == last
    return float((is_tie[above].sum() + is_tie[level].mean() * (top - above.sum())) / is_tie.sum())


def _curve(is_tie: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Each distinct score from the highest down, with the ties and the pairs that reach it."""
    levels, places = np.unique(-scores, return_inverse=True)
    return -levels, np.cumsum(np.bincount(places, is_tie)), np.cumsum(np.bincount(places))
