"""What each protocol must keep from the models. All the communities here are synthetic."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from delicious_assets.common.codes import code_posts
from delicious_assets.mining.links import evaluate_links, protocols, suggest_links, time_split
from delicious_assets.mining.links.community import read_community
from delicious_assets.mining.links.graph import has_edges, symmetric_adjacency
from delicious_assets.mining.links.model_names import GRAPH_TREES, POST_TREES
from delicious_assets.mining.links.models import fit_all
from delicious_assets.mining.links.pairs import assign_folds, degree_matched_pairs
from delicious_assets.mining.links.threads import single_threaded_libraries

USERS = 600
A, B = np.triu_indices(USERS, 1)


def follows_of(a, b, *, both_ways=True, **columns):
    rows = pl.DataFrame({"fan_id": a, "user_id": b, **columns}).cast(
        {"fan_id": pl.String, "user_id": pl.String}
    )
    back = rows.with_columns(fan_id="user_id", user_id="fan_id")
    return pl.concat([rows, back]) if both_ways else rows


@pytest.fixture(scope="module")
def noise():
    """Posts that say nothing of who is tied to whom."""
    rng = np.random.default_rng(0)
    posts = pl.DataFrame(
        {"user_id": np.repeat(np.arange(USERS), 12), "bookmark": rng.integers(300, size=12 * USERS)}
    )
    tags = pl.Series(rng.integers(40, size=(len(posts), 1))).cast(pl.List(pl.String))
    return posts.with_columns(tags=tags).unique(["user_id", "bookmark"], keep="first")


@pytest.fixture(scope="module")
def hubs(noise, quick):
    """Some users have many ties, and nothing else decides who is tied to whom."""
    rng = np.random.default_rng(1)
    weights = rng.lognormal(0, 0.9, USERS)
    is_tie = rng.random(len(A)) < 0.01 * weights[A] * weights[B]
    return evaluate_links(noise, follows_of(A[is_tie], B[is_tie]), settings=quick, trees=40, hard_users=100)


def column(evaluation, protocol, metric):
    rows = evaluation.scores.filter(protocol=protocol).select("evidence", "model", metric).rows()
    return {(evidence, model): value for evidence, model, value in rows}


def test_random_traits_beat_chance_under_the_papers_protocol_by_remembering_users(hubs):
    areas = column(hubs, "paper", "roc_auc")
    assert min(areas["none", "random_traits"], areas[POST_TREES]) > 0.65


@pytest.mark.parametrize("protocol", ["unseen_users", "matched"])
def test_remembering_users_and_their_degrees_gains_nothing(hubs, protocol):
    f1s, areas = column(hubs, protocol, "f1"), column(hubs, protocol, "roc_auc")
    assert max(f1s.values()) < f1s["none", "always_tie"] + 0.01
    # Hiding a tie leaves its users with one fewer than their match, which trees that count ties can notice.
    assert areas.pop(GRAPH_TREES, 0.5) < 0.56
    assert areas == pytest.approx(dict.fromkeys(areas, 0.5), abs=0.04)


@pytest.mark.parametrize("protocol", ["unseen_users", "matched"])
def test_planted_circles_are_still_found_and_the_control_finds_less(evaluation, protocol):
    areas = column(evaluation, protocol, "roc_auc")
    assert areas[POST_TREES] > 0.85
    assert areas["none", "random_traits"] < 0.6


def test_with_ties_at_random_every_model_falls_to_chance(noise, quick):
    is_tie = np.random.default_rng(2).random(len(A)) < 0.025
    shuffled = evaluate_links(noise, follows_of(A[is_tie], B[is_tie]), settings=quick, folds=2)
    areas = column(shuffled, "paper", "roc_auc")
    assert areas == pytest.approx(dict.fromkeys(areas, 0.5), abs=0.025)
    # A ranker could win here by preferring whoever has least in common with the user.
    ranks = column(shuffled, "hard", "mrr")
    assert ranks[GRAPH_TREES] < 1.1 * ranks["none", "always_tie"]
    suggested = shuffled.scores.filter(protocol="suggested", model="boosted_trees")
    assert (suggested["gain"] < 2 * suggested["gain_se"]).all()


def test_planted_circles_rank_above_hard_non_ties(evaluation):
    hard = column(evaluation, "hard", "mrr")
    assert hard[GRAPH_TREES] > 1.4 * hard["none", "always_tie"]
    gain = evaluation.scores.filter(protocol="hard", evidence="both+graph")["gain"].item()
    assert gain == pytest.approx(hard[GRAPH_TREES] - hard["graph", "adamic_adar"])


def test_matched_non_ties_are_distinct_unlinked_and_of_like_degree(hubs, quick):
    graph, rng = hubs.evidence.community.graph, np.random.default_rng(0)
    pairs = degree_matched_pairs(
        hubs.pairs.ties(), graph, hubs.evidence.members, linked=graph.ties, settings=quick, rng=rng
    )
    assert (has_edges(graph.ties, pairs.a, pairs.b) == pairs.is_tie).all()
    assert symmetric_adjacency(pairs.a, pairs.b, USERS).nnz == 2 * len(pairs.a)
    assert pairs.is_tie.mean() == pytest.approx(1 / 6, rel=0.01)
    sizes = np.log(graph.degrees[pairs.a] * graph.degrees[pairs.b])
    # Not the upper quartile: the greatest hubs are so often tied that their non-ties run out.
    quantiles = [np.quantile(sizes[rows], [0.1, 0.25, 0.5]) for rows in (pairs.is_tie, ~pairs.is_tie)]
    assert quantiles[0] == pytest.approx(quantiles[1], abs=0.1)


@pytest.fixture
def batches(monkeypatch):
    """For each trial on pairs: the batch that it trains on, and the one that it is tested on."""
    trained, seen = [], []
    monkeypatch.setattr(protocols, "fit_all", lambda *given: trained.append(given[2]) or fit_all(*given))
    monkeypatch.setattr(
        protocols, "evaluate_on_pairs", lambda *given: seen.append((trained[-1], given[2])) or []
    )
    return seen


def test_unseen_users_are_in_no_training_pair(evaluation, batches):
    evidence, pairs = evaluation.evidence, evaluation.pairs
    with single_threaded_libraries():
        for trial in protocols.unseen_user_trials(evidence, pairs, evidence.batch(pairs.a, pairs.b))[
            0
        ].trials:
            trial()
    tested = [{*test.a, *test.b} for _, test in batches]
    assert sorted(user for users in tested for user in users) == evidence.members.tolist()
    for (training, _), users in zip(batches, tested, strict=True):
        assert users.isdisjoint({*training.a, *training.b})
        assert not training.ties


def test_a_fold_is_trained_without_its_own_pairs_and_ties(evaluation, community, batches):
    evidence, pairs = evaluation.evidence, evaluation.pairs
    with single_threaded_libraries():
        for series in protocols.cross_validation_trials(evidence, pairs, evidence.batch(pairs.a, pairs.b)):
            series.trials[0]()
    assert len(batches) == 2
    for training, test in batches:
        assert (
            symmetric_adjacency(training.a, training.b, 200) * symmetric_adjacency(test.a, test.b, 200)
        ).nnz == 0
    known = community.graph.ties - symmetric_adjacency(*pairs[assign_folds(pairs.is_tie, 3) == 0].ties(), 200)
    for batch in (training, test):
        assert (batch.ties["shared_friends"] == (known @ known)[batch.a, batch.b]).all()


def test_the_split_by_time_sees_nothing_from_after_its_cut(planted, community, quick, monkeypatch):
    seen = []
    monkeypatch.setattr(
        time_split, "fit_all", lambda *given: seen.append(given[1].community) or fit_all(*given)
    )
    trial, note = time_split.time_split_trial(community, planted[1], settings=quick, seed=0)
    with single_threaded_libraries():
        trial()
    cut = np.datetime64(note.split(" on.")[0][-10:]).astype(int)
    assert cut - 5 < seen[0].bookmarks.times.max() < cut + 1
    assert seen[0].graph.ties.nnz / community.graph.ties.nnz == pytest.approx(0.8, abs=0.01)


def test_newcomers_who_all_tie_later_do_not_make_having_no_ties_a_sign(noise, quick):
    rng = np.random.default_rng(3)
    is_tie = rng.random(len(A)) < np.where(B < 540, 0.025, 0.012)
    days = np.where(B[is_tie] < 540, rng.integers(0, 1000, is_tie.sum()), 1000)
    times = [datetime(2008, 1, 1, tzinfo=UTC) + timedelta(days=int(day)) for day in days]
    follows = follows_of(A[is_tie], B[is_tie], followed_at=times)
    trial, _ = time_split.time_split_trial(
        read_community(code_posts(noise), follows), follows, settings=quick, seed=0
    )
    with single_threaded_libraries():
        scores = {(score.protocol, score.model.name): score for score in trial()}
    assert scores["time_newcomers", "most_popular"].ties == np.sum(B[is_tie] >= 540)
    assert scores["time_newcomers_ranking", "most_popular"].ties > 0
    for protocol in ("time", "time_newcomers"):
        assert scores[protocol, "most_popular"].metrics["roc_auc"] == pytest.approx(0.5, abs=0.05)


def test_where_no_follow_is_returned_follows_are_predicted_in_their_direction(planted, quick):
    # In each circle, users below 50 are followed by the rest and follow nobody.
    rng = np.random.default_rng(4)
    pairs = [(a, b) for a in range(50, 200) for b in range(a % 10, 50, 10) if rng.random() < 0.75]
    times = [planted[1]["followed_at"][n] for n in range(len(pairs))]
    follows = follows_of(
        *([f"u{pair[end]:03}" for pair in pairs] for end in (0, 1)), both_ways=False, followed_at=times
    )
    found = evaluate_links(planted[0], follows, settings=quick)
    assert set(found.scores["target"]) == {"follows"}
    assert found.scores["published_f1"].count() == 0
    assert set(found.folds.filter("is_tie").select("user_a", "user_b").rows()) <= set(follows[:, :2].rows())
    for protocol in ("matched", "time"):
        assert column(found, protocol, "roc_auc")[GRAPH_TREES] > 0.9
    unfollowed = {(f"u{a:03}", f"u{b:03}") for a in range(50, 200) for b in range(a % 10, 50, 10)} - set(
        follows[:, :2].rows()
    )
    best = suggest_links(found).links.pl().filter(pl.col("user_id").is_in([a for a, _ in unfollowed]), rank=1)
    assert np.mean([pair in unfollowed for pair in best.select("user_id", "candidate_id").rows()]) > 0.8
