"""How well scores tell ties from non-ties."""

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array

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


def of_lists(starts: Array, is_tie: Array, scores: Array, *, top: int = 10) -> dict[str, Array]:
    """For each user's list, the share of its ties in the `top`, and their mean reciprocal rank.

    A tie's rank is among the non-ties alone. Equal scores get the mean over all their orders. A score of NaN
    stands for a candidate who is not offered.
    """
    harmonic = np.append(0, np.cumsum(1 / np.arange(1, np.diff(starts).max() + 1)))
    recall, reciprocal = _of_lists(starts, is_tie, scores.astype(np.float64), top, harmonic)
    return {f"recall_at_{top}": recall, "mrr": reciprocal}


@kernel()
def _of_lists(starts: Array, is_tie: Array, scores: Array, top: int, harmonic: Array) -> tuple[Array, Array]:
    recall, reciprocal = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1)
    for user in range(len(recall)):
        row, is_hit = scores[starts[user] : starts[user + 1]], is_tie[starts[user] : starts[user + 1]]
        ties = row[is_hit]
        for score in ties[~np.isnan(ties)]:
            above, level = np.sum(row > score), np.sum(row == score)
            recall[user] += min(max(top - above, 0), level) / level / len(ties)
            above, level = above - np.sum(ties > score), level - np.sum(ties == score) + 1
            reciprocal[user] += (harmonic[above + level] - harmonic[above]) / level / len(ties)
    return recall, reciprocal


def _curve(is_tie: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Each distinct score from the highest down, with the ties and the pairs that reach it."""
    levels, places = np.unique(-scores, return_inverse=True)
    return -levels, np.cumsum(np.bincount(places, is_tie)), np.cumsum(np.bincount(places))
