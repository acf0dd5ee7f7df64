import polars as pl
import pytest

from delicious_assets.compute.engine import sql
from delicious_assets.mining.links import report
from delicious_assets.mining.links.summary import paper_claims


def with_f1(scores, evidence, model, f1):
    chosen = (pl.col("evidence") == evidence) & (pl.col("model") == model)
    return scores.with_columns(f1=pl.when(chosen).then(f1).otherwise("f1"))


def words(finding, scores):
    return " ".join(finding.make(sql("FROM t", t=scores)))


@pytest.mark.parametrize(
    ("both", "verdict", "said"),
    [(0.5, "holds", "holds"), (0.405, "level", "is within the noise"), (0.36, "fails", "fails")],
)
def test_both_beats_either_is_judged_from_the_scores(evaluation, both, verdict, said):
    scores = evaluation.scores.with_columns(f1=0.3, f1_std=0.01)
    scores = with_f1(with_f1(scores, "bookmarks", "svm", 0.41), "both", "svm", both)
    assert paper_claims(scores).row(0) == ("both beats either", "svm", both, "bookmarks", 0.41, verdict)
    sentence = f"{said} with the plain SVM (F1 {both:.2f}, against 0.41 from bookmarks alone)"
    assert sentence in words(report.against_the_paper, scores)


def test_the_published_score_is_set_beside_the_aligned_svm_alone(evaluation):
    scores = with_f1(evaluation.scores, "both", "aligned_svm", 0.12)
    assert "aligned SVM has F1 0.12, where it reported 0.517" in words(report.against_the_paper, scores)
    assert "0.517" not in words(report.prediction, scores)


@pytest.mark.parametrize(
    ("f1", "end"), [(0.6, "tie."), (0.31, "tie, a lead that"), (0.2, "tie, so it does no better")]
)
def test_the_report_leads_with_unseen_users_and_claims_no_more_than_it_has(evaluation, f1, end):
    scores = with_f1(evaluation.scores.with_columns(f1=0.3, f1_std=0.02), "both", "boosted_trees", f1)
    answer, first, *_ = report.prediction.make(sql("FROM t", t=scores))
    assert answer.startswith("Mostly: when we hid some of each user's mutual ties")
    assert first.startswith("For users whom it has never seen")
    assert f"F1 {f1:.2f}, against 0.30 for calling every pair a {end}" in first
