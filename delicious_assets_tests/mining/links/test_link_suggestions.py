import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from delicious_assets.mining.links import suggest_links
from delicious_assets.mining.links.candidates import CandidateIndex, propose_candidates
from delicious_assets.mining.links.model_names import MODELS


@pytest.fixture(scope="module")
def links(evaluation):
    return suggest_links(evaluation).links.pl()


def test_everyone_gets_ten_new_people_in_order_of_score(planted, links):
    assert links.join(
        planted[1], left_on=["user_id", "candidate_id"], right_on=["fan_id", "user_id"]
    ).is_empty()
    assert (links["user_id"] != links["candidate_id"]).all()
    lists = links.sort("rank").group_by("user_id").agg("rank", "score", "candidate_id")
    assert len(lists) == 200
    for _, ranks, scores, candidates in lists.rows():
        assert ranks == list(range(1, 11))
        assert scores == sorted(scores, reverse=True)
        assert len(set(candidates)) == 10


def test_users_with_no_ties_are_offered_their_planted_circle(links):
    newcomers = links.filter(pl.col("user_id") >= "u190")
    assert not newcomers["evidence"].str.contains("graph").any()
    assert (newcomers["user_id"].str.tail(1) == newcomers["candidate_id"].str.tail(1)).mean() > 0.9


def test_reasons_are_the_rarest_things_in_common(planted, links):
    posts, follows = planted
    ties = follows.join(follows, left_on=["fan_id", "user_id"], right_on=["user_id", "fan_id"], how="semi")
    uses = {
        "shared_bookmarks": posts.select("user_id", item="bookmark"),
        "shared_tags": posts.select("user_id", item="tags").explode("item").drop_nulls().unique(),
        "shared_friends": ties.select("user_id", item="fan_id"),
    }
    for column, used in uses.items():
        holders = {item: set(users) for item, users in used.group_by("item").agg("user_id").rows()}
        by_rarity = sorted(holders, key=lambda item: (len(holders[item]), item))
        for a, b, reasons in links.select("user_id", "candidate_id", column).rows()[::20]:
            assert reasons == [item for item in by_rarity if {a, b} <= holders[item]][:3]
    assert links.select(pl.sum_horizontal(pl.col(*uses).list.len()).min()).item() > 0


def test_the_reason_counts_what_the_two_have_in_common(planted, links):
    saved = {user: set(marks) for user, marks in planted[0].group_by("user_id").agg("bookmark").rows()}
    for a, b, reason, friends in links.select("user_id", "candidate_id", "reason", "shared_friends").rows()[
        ::20
    ]:
        count = len(saved[a] & saved[b])
        assert (
            re.findall(r"(\d+) (bookmarks?)", reason)
            == [(str(count), "bookmark" + "s" * (count > 1))][:count]
        )
        assert ("friend" in reason) == bool(friends)
        assert re.fullmatch(r"They have (\d+ \w+, )?(\d+ \w+ and )?\d+ \w+ in common\.", reason)


@pytest.mark.parametrize("winner", [("graph", "adamic_adar"), ("tags", "svm")])
def test_the_best_validated_model_is_the_one_used(evaluation, winner):
    assert winner in MODELS
    wins = (pl.col("evidence") == winner[0]) & (pl.col("model") == winner[1])
    scores = evaluation.scores.with_columns(mrr=pl.col("mrr") + wins)
    links = suggest_links(replace(evaluation, scores=scores)).links.pl()
    assert set(links.filter(user_id="u000").select("evidence", "model").rows()) == {winner}


def test_with_steps_to_spare_candidates_are_the_exact_best(community):
    profile = community.bookmarks
    shares = (profile.counts / profile.users @ profile.counts.T).toarray()
    shares[(community.graph.follows.toarray() + np.eye(200)) > 0] = 0
    found = CandidateIndex(profile.counts).closest(
        np.arange(200), community.graph.follows, most=5, steps=10_000
    )
    assert np.take_along_axis(shares, found, axis=1) == pytest.approx(-np.sort(-shares)[:, :5], abs=1e-6)


def test_the_search_meets_no_more_users_than_its_steps(community):
    found = CandidateIndex(community.tags.counts).closest(
        np.arange(200), community.graph.follows, most=50, steps=7
    )
    assert (found >= 0).sum(axis=1).max() == 7


def test_a_short_list_of_candidates_goes_to_friends_of_friends(community, evaluation, quick):
    users, follows = np.arange(190), community.graph.follows
    indexes = [
        evaluation.evidence.graph_features(community.graph).structure.index,
        CandidateIndex(community.tags.counts),
    ]
    closest = indexes[0].closest(users, follows, most=10, steps=10 * quick.search_steps)
    _, b = propose_candidates(indexes, users, follows, settings=quick.model_copy(update={"candidates": 10}))
    assert (b.reshape(190, 10) == closest)[closest >= 0].all()
