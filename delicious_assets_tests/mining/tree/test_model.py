import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from delicious_assets.common.codes import code_posts
from delicious_assets.common.counts.tag_use import user_tags
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.popularity.ranking import rankings
from delicious_assets.mining.tree.features import popularity_features, unlabelled_users
from delicious_assets.mining.tree.model import popularity_tree
from delicious_assets.sources import load
from delicious_assets_tests.real import real


def users(is_popular, count=900):
    values = np.random.default_rng(0).integers(100, size=(count, 3))
    features = pl.DataFrame(values, schema=["posts", "early_adoptions", "tag_popularity"])
    return features.with_columns(user_id=pl.int_range(count).cast(pl.String), is_popular=is_popular)


def score(found, model):
    return found.scores.row(by_predicate=pl.col("model") == model, named=True)


PLANTED = users((pl.col("posts") >= 50) & (pl.col("early_adoptions") >= 60))
NOISE = users(pl.int_range(900) % 9 < 2)


@pytest.fixture(scope="module")
def planted():
    return popularity_tree(PLANTED)


@pytest.fixture(scope="module")
def noise():
    return popularity_tree(NOISE)


def test_a_planted_rule_is_read_back(planted):
    rules = planted.nodes.filter("is_leaf", "is_popular")["rule"].to_list()
    assert rules == ["early adoptions > 59.5 and posts > 49.5"]
    assert score(planted, "tree")["f1"] > 0.98
    assert score(planted, "tree")["is_better"]
    assert not planted.notes


def test_users_in_between_who_look_popular_lower_only_the_score_among_all(planted):
    popular = PLANTED.filter("is_popular")
    found = popularity_tree(PLANTED, popular.drop("is_popular"))
    assert found.scores["f1"].equals(planted.scores["f1"])
    assert planted.scores["f1_all_users"].is_null().all()
    # One false alarm for each hit.
    assert score(found, "tree")["f1_all_users"] == pytest.approx(2 / 3, abs=0.01)
    constant = 2 * len(popular) / (2 * len(popular) + len(PLANTED))
    assert score(found, "always_popular")["f1_all_users"] == pytest.approx(constant, abs=0.001)


def test_only_the_planted_features_are_important(planted):
    importance = dict(planted.importance.filter(model="tree").select("feature", "importance").rows())
    assert min(importance["posts"], importance["early_adoptions"]) > 0.3
    assert importance["tag_popularity"] == 0


def test_baselines_at_two_to_seven_are_the_worked_values(noise):
    assert score(noise, "always_popular")["f1"] == pytest.approx(4 / 11)
    assert score(noise, "random")["f1"] == pytest.approx(2 / 9)


@pytest.mark.parametrize("model", ["tree", "boosted"])
def test_on_noise_the_verdict_is_no_better_than_a_constant(noise, model):
    assert not score(noise, model)["is_better"]
    assert "no better" in score(noise, model)["verdict"]
    assert "noise" in noise.notes["nodes"]


def test_each_rule_selects_exactly_its_nodes_users(noise):
    assert len(noise.nodes) > 3
    for rule, *counts in noise.nodes[1:].select("rule", "users", "popular").rows():
        reached = [
            user["is_popular"]
            for user in NOISE.iter_rows(named=True)
            if eval(rule.replace("≤", "<=").replace("y a", "y_a").replace("g p", "g_p"), user)
        ]
        assert [len(reached), sum(reached)] == counts


def test_row_order_changes_no_bit(noise):
    again = popularity_tree(NOISE.reverse())
    for table in ("nodes", "scores", "importance"):
        assert_frame_equal(getattr(again, table), getattr(noise, table), check_exact=True)


def test_users_who_are_all_alike_give_one_leaf():
    found = popularity_tree(NOISE.with_columns(posts=1, early_adoptions=1, tag_popularity=0), folds=2)
    assert found.nodes["rule"].to_list() == ["everyone"]
    assert score(found, "tree")["p_value"] == 1


@pytest.mark.parametrize(("count", "way_out"), [(0, "follows"), (20, "tree.folds")])
def test_too_few_users_for_the_folds_names_the_way_out(count, way_out):
    with pytest.raises(TooLittleData, match=way_out):
        popularity_tree(NOISE.head(count))


def test_a_small_tree_reaches_an_f1_of_072_on_ciao():
    ciao = load(real("data/ciao"))
    ranked = rankings(ciao.posts, ciao.follows)
    features = popularity_features(ranked.users, user_tags(code_posts(ciao.posts)), ranked.tags)
    assert (features["is_popular"].sum(), len(features)) == (737, 737 + 2579)
    found = popularity_tree(
        features, unlabelled_users(features, ranked.users, user_tags(code_posts(ciao.posts)), ranked.tags)
    )
    assert score(found, "tree")["f1_all_users"] == pytest.approx(0.435, abs=0.02)
    assert score(found, "tree")["f1"] >= 0.72
    assert found.nodes["is_leaf"].sum() <= 8
