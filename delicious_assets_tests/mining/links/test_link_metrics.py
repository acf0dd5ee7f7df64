import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from delicious_assets.mining.links.metrics import best_threshold, of_answers, of_order, recall_at

scored = st.lists(st.tuples(st.booleans(), st.integers(-3, 3)), max_size=30).map(
    lambda rows: [np.array(column) for column in zip((True, 0), (False, 1), *rows, strict=True)]
)


@given(scored)
def test_metrics_are_scikit_learns(pairs):
    is_tie, scores = pairs
    assert of_order(is_tie, scores) | of_answers(is_tie, scores > 0) == pytest.approx(
        {
            "roc_auc": metrics.roc_auc_score(is_tie, scores),
            "average_precision": metrics.average_precision_score(is_tie, scores),
            "f1": metrics.f1_score(is_tie, scores > 0),
            "precision": metrics.precision_score(is_tie, scores > 0),
            "recall": metrics.recall_score(is_tie, scores > 0),
        }
    )


@given(scored)
def test_no_threshold_has_a_higher_f1(pairs):
    is_tie, scores = pairs
    best = of_answers(is_tie, scores >= best_threshold(is_tie, scores))["f1"]
    assert best == pytest.approx(max(of_answers(is_tie, scores >= level)["f1"] for level in scores))


def test_equal_scores_share_the_places_left():
    is_tie = np.array([True, True, False, False, False, True])
    scores = np.array([9, 5, 5, 5, 5, 0])
    assert recall_at(2, is_tie, scores) == pytest.approx((1 + 1 / 4) / 3)
    assert recall_at(10, is_tie, scores) == 1
