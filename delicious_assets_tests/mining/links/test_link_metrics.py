from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from delicious_assets.mining.links.metrics import (
    best_threshold,
    classification_metrics,
    curve_metrics,
    f1_standard_error,
    ranking_metrics,
)
from delicious_assets.mining.links.model_names import (
    ADAMIC_ADAR,
    ALWAYS_TIE,
    GRAPH_TREES,
    MOST_POPULAR,
    POST_TREES,
)
from delicious_assets.mining.links.protocols import FoldSeries, run_until_settled
from delicious_assets.mining.links.scoring import FoldScore
from delicious_assets.mining.links.settings import LinkSettings
from delicious_assets.mining.links.summary import summarise_folds

scored = st.lists(st.tuples(st.booleans(), st.integers(-3, 3)), max_size=30).map(
    lambda rows: [np.array(column) for column in zip((True, 0), (False, 1), *rows, strict=True)]
)


@given(scored)
def test_metrics_are_scikit_learns(pairs):
    is_tie, scores = pairs
    assert curve_metrics(is_tie, scores) | classification_metrics(is_tie, scores > 0) == pytest.approx(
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
    best = classification_metrics(is_tie, scores >= best_threshold(is_tie, scores))["f1"]
    assert best == pytest.approx(
        max(classification_metrics(is_tie, scores >= level)["f1"] for level in scores)
    )


def test_equal_scores_share_the_places_left():
    is_tie = np.array([True, True, False, False, False, True])
    scores = np.array([9, 5, 5, 5, 5, 0])
    starts = np.array([0, 6])
    assert ranking_metrics(starts, is_tie, scores, top=2)["recall_at_2"] == pytest.approx([(1 + 1 / 4) / 3])
    assert ranking_metrics(starts, is_tie, scores)["recall_at_10"] == [1]


def test_the_reciprocal_rank_is_the_mean_over_every_order_of_equal_scores():
    is_tie, scores = np.array([True, False, True, False, False, True]), np.array([5, 5, 5, 7, 5, 1])
    reciprocals = []
    for nudges in permutations(range(6)):
        apart = scores + np.array(nudges) / 10
        reciprocals += [1 / (1 + np.sum(apart[~is_tie] > score)) for score in apart[is_tie]]
    assert ranking_metrics(np.array([0, 6]), is_tie, scores)["mrr"] == pytest.approx([np.mean(reciprocals)])


def test_a_tie_that_is_not_offered_scores_nothing():
    found = ranking_metrics(
        np.array([0, 3, 5]), np.array([1, 1, 0, 1, 0], bool), np.array([np.nan, 1, 2, 0, np.nan])
    )
    assert found["recall_at_10"].tolist() == [0.5, 1]
    assert found["mrr"].tolist() == [0.25, 1]


def test_a_gain_is_over_the_better_baseline_and_repeating_its_users_does_not_shrink_its_error():
    ours, better, worse = np.random.default_rng(0).random((3, 50)) * [[1], [0.8], [0.1]]
    fold = [
        FoldScore("hard", model, 1, 1, {}, np.arange(50), values)
        for model, values in {GRAPH_TREES: ours, MOST_POPULAR: better, ADAMIC_ADAR: worse}.items()
    ]
    found = summarise_folds(fold * 2, is_one_way=False).select("gain", "gain_se").row(0)
    assert found == pytest.approx((np.mean(ours - better), stats.sem(ours - better)))


def test_the_standard_error_of_f1_is_its_spread_over_samples():
    rng = np.random.default_rng(0)
    is_tie = rng.random((2000, 1200)) < 1 / 6
    samples = list(zip(is_tie, rng.random(is_tie.shape) < np.where(is_tie, 0.6, 0.15), strict=True))
    spread = np.std([classification_metrics(*sample)["f1"] for sample in samples])
    assert np.mean([f1_standard_error(*sample) for sample in samples]) == pytest.approx(spread, rel=0.05)


@pytest.mark.parametrize(
    ("f1", "ties", "boosted_folds", "folds"),
    [
        (0.5, 1200, None, 1),
        (0.1, 1200, None, 1),
        (0.5, 600, None, 2),
        (0.3, 1200, None, 3),
        (0.5, 1200, 3, 3),
    ],
)
def test_a_protocol_stops_at_the_first_fold_with_enough_ties_and_a_clear_verdict(
    f1, ties, boosted_folds, folds
):
    def fold(noise):
        return lambda: [
            FoldScore("unseen_users", model, 6 * ties, ties, {"f1": value}, errors={"f1": 0.01})
            for model, value in [(POST_TREES, f1 + noise), (ALWAYS_TIE, 0.29)]
        ]

    series = [FoldSeries([fold(0.01), fold(-0.01), fold(0)], ["unseen_users"])]
    results = run_until_settled(series, LinkSettings(boosted_folds=boosted_folds), threads=1)
    scores = summarise_folds(results, is_one_way=False)
    assert scores["folds"].to_list() == [folds] * 2
    assert scores["f1_std"][0] == pytest.approx({1: 0.01, 2: 0.01 * 2**0.5, 3: 0.01}[folds])
