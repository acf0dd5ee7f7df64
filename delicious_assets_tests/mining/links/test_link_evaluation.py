import numba
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from delicious_assets.common.codes import code_posts
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.links import evaluate_links, suggest_links
from delicious_assets.mining.links.community import read_community
from delicious_assets.mining.links.graph import FollowGraph, symmetric_adjacency
from delicious_assets.mining.links.model_names import MODELS, UNTIMED_TREES
from delicious_assets.mining.links.pairs import sample_pairs
from delicious_assets.mining.links.settings import LinkSettings

UNDATED = {"paper", "unseen_users", "matched", "hard", "suggested", "ranking"}


def test_every_model_is_judged_under_every_protocol(evaluation):
    rows = set(evaluation.scores.select("protocol", "evidence", "model").rows())
    expected = {(p, *model) for p in {*UNDATED, "time", "time_ranking"} for model in MODELS}
    expected -= {("unseen_users", *model) for model in MODELS if model.uses_ties}
    assert rows == expected | {("paper", *UNTIMED_TREES), ("unseen_users", *UNTIMED_TREES)}


def test_published_scores_stand_only_beside_the_papers_own_models_and_protocol(evaluation):
    published = evaluation.scores.drop_nulls("published_f1")
    assert len(published) == 6
    assert set(published.select("protocol", "model", "folds").rows()) == {
        ("paper", "svm", 3),
        ("paper", "aligned_svm", 3),
    }


def test_planted_circles_are_found_and_a_constant_answer_scores_what_it_must(evaluation):
    paper = evaluation.scores.filter(protocol="paper")
    assert paper.filter(model="always_tie").select("f1", "roc_auc").row(0) == pytest.approx(
        (2 / 7, 0.5), 0.01
    )
    assert paper.filter(pl.col("model").is_in(["boosted_trees", "aligned_svm"]))["roc_auc"].min() > 0.85
    ranking = evaluation.scores.filter(protocol="ranking")
    assert ranking.filter(model="boosted_trees")["recall_at_10"].min() > 0.4
    assert ranking.filter(model="always_tie")["recall_at_10"].item() == pytest.approx(10 / 185, abs=0.003)


def test_folds_hold_each_tie_once_and_five_non_ties_for_it(planted, evaluation):
    follows = set(planted[1].select("fan_id", "user_id").rows())
    ties = [(a, b) for a, b in follows if (b, a) in follows]
    members = {user for user, _ in ties if sum(a == user for a, _ in ties) >= 3}
    expected = {(a, b) for a, b in ties if a < b and {a, b} <= members}
    folds = evaluation.folds
    assert set(folds.filter("is_tie").select("user_a", "user_b").rows()) == expected
    assert folds.select("user_a", "user_b").n_unique() == len(folds) == 6 * len(expected)
    assert set(folds["user_a"]) | set(folds["user_b"]) == members
    assert np.ptp(folds.filter("is_tie")["fold"].value_counts()["count"].to_numpy()) <= 1


def test_a_dense_graph_gives_up_every_non_tie():
    a, b = np.triu_indices(15, 1)
    is_tie = (a + b) % 4 > 0
    ties = symmetric_adjacency(a[is_tie], b[is_tie], 15)
    pairs = sample_pairs(
        FollowGraph(ties), np.arange(15), linked=ties, settings=LinkSettings(), rng=np.random.default_rng(0)
    )
    assert sorted(zip(pairs.a, pairs.b, pairs.is_tie, strict=True)) == list(zip(a, b, is_tie, strict=True))


def test_results_depend_on_neither_row_order_nor_threads(planted, evaluation, quick, monkeypatch):
    expected = suggest_links(evaluation).links.pl()
    monkeypatch.setattr(numba, "get_num_threads", lambda: 3)
    again = evaluate_links(
        *(rows.sample(fraction=1, shuffle=True, seed=1) for rows in planted), settings=quick
    )
    assert_frame_equal(again.scores, evaluation.scores, check_exact=True)
    assert_frame_equal(suggest_links(again).links.pl(), expected, check_exact=True, check_row_order=False)


def test_every_limit_that_is_passed_is_stated(planted, quick):
    limits = dict.fromkeys(("max_ties", "max_users", "max_items", "max_ranked_candidates"), 100)
    limits |= {"max_dated_users": 150, "max_entries": 2400}
    sampled = evaluate_links(*planted, settings=quick.model_copy(update=limits))
    assert all(f"links.{name}" in sampled.notes["scores"] for name in limits)
    assert sampled.folds["is_tie"].sum() == 100
    assert sampled.scores.filter(protocol="paper", model="boosted_trees")["roc_auc"].min() > 0.8


def test_posts_without_tags_or_times_are_enough(planted, quick):
    posts, follows = planted
    bare = evaluate_links(
        posts.select("user_id", "bookmark", tags=[]), follows.drop("followed_at"), settings=quick
    )
    areas = bare.scores.filter(protocol="paper", model="svm")
    assert areas.filter(evidence="tags")["roc_auc"].item() == 0.5
    assert areas.filter(evidence="bookmarks")["roc_auc"].item() > 0.8
    assert set(bare.scores["protocol"]) == UNDATED
    assert "no split by time" in bare.notes["scores"]
    assert suggest_links(bare).links.pl()["shared_tags"].list.len().max() == 0


@pytest.mark.parametrize(("posts", "follows"), [(0, 5000), (1, 1), (5000, 20)])
def test_too_few_ties_is_said_plainly(planted, posts, follows):
    with pytest.raises(TooLittleData, match=r"links\.min_ties"):
        evaluate_links(planted[0].head(posts), planted[1].head(follows))


def test_no_follows_is_said_plainly(planted):
    with pytest.raises(TooLittleData, match=r"^The data do not say who follows whom\.$"):
        evaluate_links(planted[0], planted[1].clear())


def test_a_protocol_with_too_few_ties_is_left_out_with_its_reason(planted, quick):
    two_circles = planted[1].filter(pl.all_horizontal(pl.col("fan_id", "user_id").str.contains("u0.[01]")))
    small = evaluate_links(planted[0], two_circles, settings=quick, target="ties")
    assert "unseen_users" not in small.scores["protocol"]
    assert "There is no test on unseen users" in small.notes["scores"]
    assert len(suggest_links(small).links.pl()) > 0


def test_a_tie_is_a_follow_that_is_returned(planted):
    follows = pl.DataFrame({"fan_id": list("aabcc"), "user_id": list("bbaac")})
    ties = read_community(code_posts(planted[0].clear()), follows).graph.ties
    assert ties.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
