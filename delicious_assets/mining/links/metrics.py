"""Measures how well scores tell ties from non-ties."""

import numpy as np

from delicious_assets.compute.kernels import Array, kernel

Metrics = dict[str, float]


def best_threshold(is_tie: Array, scores: Array) -> float:
    """Return the score threshold that gives the highest F1 on these pairs."""
    thresholds, hits, predicted = _threshold_curve(is_tie, scores)
    return float(thresholds[np.argmax(hits / (predicted + hits[-1]))])


def classification_metrics(is_tie: Array, is_predicted: Array) -> Metrics:
    """Return F1, precision and recall. Predicting no tie at all has precision zero."""
    hits, ties, predicted = np.sum(is_tie & is_predicted), np.sum(is_tie), np.sum(is_predicted)
    return {"f1": 2 * hits / (ties + predicted), "precision": hits / max(predicted, 1), "recall": hits / ties}


def f1_standard_error(is_tie: Array, is_predicted: Array) -> float:
    """Return the standard error of F1 over samples of as many pairs, by the delta method."""
    hits, mistakes = int(np.sum(is_tie & is_predicted)), int(np.sum(is_tie != is_predicted))
    return float(2 * (hits * mistakes * (hits + mistakes)) ** 0.5 / (2 * hits + mistakes) ** 2)


def curve_metrics(is_tie: Array, scores: Array) -> Metrics:
    """Return ROC-AUC and average precision, as scikit-learn defines them.

    Both come from one sort, because a run needs hundreds of them.
    """
    _, hits, predicted = _threshold_curve(is_tie, scores)
    recall, false_positive_rate = (
        np.append(0, hits / hits[-1]),
        np.append(0, (predicted - hits) / np.sum(~is_tie)),
    )
    return {
        "roc_auc": float(np.trapezoid(recall, false_positive_rate)),
        "average_precision": float(np.sum(np.diff(recall) * hits / predicted)),
    }


def ranking_metrics(starts: Array, is_tie: Array, scores: Array, *, top: int = 10) -> dict[str, Array]:
    """Return each user's recall in the `top` ranks, and the mean reciprocal rank of their ties.

    `starts` gives where each user's list begins. A tie's reciprocal rank is among the non-ties alone. Equal
    scores get the mean over all their orders. A score of NaN stands for a candidate who is not suggested.
    """
    harmonic = np.append(0, np.cumsum(1 / np.arange(1, np.diff(starts).max() + 1)))
    recall, reciprocal = _recall_and_mrr(starts, is_tie, scores.astype(np.float64), top, harmonic)
    return {f"recall_at_{top}": recall, "mrr": reciprocal}


@kernel()
def _recall_and_mrr(
    starts: Array, is_tie: Array, scores: Array, top: int, harmonic: Array
) -> tuple[Array, Array]:
    """Return each list's recall at `top` and mean reciprocal rank, averaged over orders of equal scores."""
    recall, reciprocal = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1)
    for user in range(len(recall)):
        row, is_hit = scores[starts[user] : starts[user + 1]], is_tie[starts[user] : starts[user + 1]]
        ties = row[is_hit]
        for score in ties[~np.isnan(ties)]:
            above, equal = np.sum(row > score), np.sum(row == score)
            recall[user] += min(max(top - above, 0), equal) / equal / len(ties)
            above, equal = above - np.sum(ties > score), equal - np.sum(ties == score) + 1
            reciprocal[user] += (harmonic[above + equal] - harmonic[above]) / equal / len(ties)
    return recall, reciprocal


def _threshold_curve(is_tie: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Return each distinct score in descending order, with how many ties and how many pairs reach it."""
    # Sorting values is several times quicker than sorting their positions.
    levels, counts = np.unique(-scores, return_counts=True)
    return -levels, np.searchsorted(np.sort(-scores[is_tie]), levels, side="right"), np.cumsum(counts)
