from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import binom, spearmanr

from delicious_assets.compute.engine import sql
from delicious_assets.errors import InputError, TooLittleData
from delicious_assets.mining.trendsetters import trendsetters
from delicious_assets.mining.trendsetters.report import early_users
from delicious_assets.sources import load
from delicious_assets.synthetic import community
from delicious_assets_tests.controls import flood, reversed_in_time, shuffled_savers
from delicious_assets_tests.real import real

START = datetime(2008, 1, 1, tzinfo=UTC)


def posts_of(saves):
    rows = [(str(user), str(bookmark), START + timedelta(days=day)) for user, bookmark, day in saves]
    schema = {"user_id": pl.String, "bookmark": pl.String, "posted_at": pl.Datetime("us", "UTC")}
    return pl.DataFrame(rows, schema=schema, orient="row")


def headline(users):
    return " ".join(early_users.make(sql("FROM t", t=users)))


@pytest.fixture(scope="module")
def demo():
    return community(users=800, months=36)


@pytest.fixture(scope="module")
def found(demo):
    return trendsetters(demo.posts).users


def test_tied_saves_share_the_places_that_are_left():
    saves = [("a", 1, 0), ("b", 1, 1), ("c", 1, 1), ("d", 1, 1), ("e", 1, 2), ("a", 2, 0), ("f", 2, 1)]
    users = trendsetters(posts_of(saves), early=2).users
    assert users["user_id"].to_list() == list("abcde")
    assert users["early"].to_list() == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3, 0])
    assert users["expected"].to_list() == pytest.approx([2 / 5] * 5)
    assert users.select("posts", "finds", "rank").rows() == [(2, 1, 1), *[(1, 1, 2)] * 3, (1, 1, 5)]


def test_where_all_saves_are_tied_nobody_is_early_or_late():
    users = trendsetters(posts_of((user, day, day) for user in range(13) for day in range(9))).users
    assert users.select("z", "q_value", "rank").unique().rows() == [(0, 1, 1)]


@pytest.mark.parametrize("firsts", [8, 14, 20])
def test_q_is_no_smaller_than_the_exact_binomial_tail_and_not_far_above(firsts):
    saves = [
        (user, mark, 9 * mark + (user if mark < firsts else 3 - user))
        for mark in range(20)
        for user in range(4)
    ]
    users = trendsetters(posts_of(saves), early=1).users
    z = users.filter(user_id="0")["z"].item()
    assert 0.999 < np.exp(-z * z / 2) / binom.sf(firsts - 1, 20, 1 / 4) < 10
    assert users["q_value"].min() == pytest.approx(min(1, 4 * np.exp(-(users["z"].max() ** 2) / 2)))


def test_earlier_savers_have_taken_their_places():
    posts = posts_of((user, mark, day) for mark in "xyz" for day, user in enumerate("abc"))
    earlier = pl.DataFrame({"bookmark": ["x", "y"], "users": [9, 10]})
    users = trendsetters(posts, earlier).users
    assert users.select("user_id", "finds", "early").rows() == [("a", 1, 1), ("b", 1, 0), ("c", 1, 0)]
    assert users["expected"].to_list() == pytest.approx([1 / 3] * 3)


def test_the_planted_adopters_lead_among_their_peers_too(demo, found):
    leaders = found.head(len(demo.early_adopters))
    assert set(leaders["user_id"]) == set(demo.early_adopters)
    assert max(leaders["q_value"].max(), leaders["q_among_peers"].max()) < 0.01
    assert f"The clearest is “{leaders['user_id'][0]}”" in headline(found)


def test_nobody_is_early_once_each_bookmarks_savers_are_shuffled(demo):
    users = trendsetters(shuffled_savers(demo.posts, seed=0)).users
    assert users["q_value"].min() > 0.05
    assert "none was early" in headline(users)


def test_with_time_reversed_the_planted_adopters_are_late(demo):
    users = trendsetters(reversed_in_time(demo.posts)).users
    assert users.filter(pl.col("user_id").is_in(demo.early_adopters))["z"].max() < -3


@pytest.mark.parametrize("is_copying", [False, True])
def test_a_flood_makes_no_trendsetter_even_if_it_comes_first_to_everything(demo, found, is_copying):
    users = trendsetters(flood(demo.posts, is_copying=is_copying)).users
    assert users.filter(user_id="flood").select("days", "q_value").rows() == [(2, 1)] * is_copying
    assert f"The clearest is “{found['user_id'][0]}”" in headline(users)


def test_founders_are_early_but_not_among_their_peers():
    rng = np.random.default_rng(0)
    saves = [
        (user, mark, 400 * (user // 20) + int(rng.integers(360)))
        for user in range(80)
        for mark in rng.choice(100, 50, replace=False)
    ]
    users = trendsetters(posts_of(saves)).users
    assert set(users.filter(pl.col("q_value") < 0.05)["user_id"]) == set(map(str, range(20)))
    assert "Nobody was clearly earlier than others who posted in the same months" in headline(users)


def test_row_order_changes_no_bit(demo, found):
    again = trendsetters(demo.posts.sample(fraction=1, shuffle=True, seed=0)).users
    assert_frame_equal(again, found, check_exact=True)


def test_without_a_bookmark_that_caught_on_the_setting_is_named():
    posts = posts_of((user, 1, user) for user in range(10))
    with pytest.raises(TooLittleData, match=r"popularity\.early"):
        trendsetters(posts)
    with pytest.raises(InputError, match="early"):
        trendsetters(posts, early=0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ciao", "hetrec2011-lastfm-2k.zip"])
def test_on_real_sets_the_score_is_neither_volume_nor_blind_to_time(name):
    posts = load(real(f"data/{name}")).posts
    users, backwards = trendsetters(posts).users, trendsetters(reversed_in_time(posts)).users
    assert abs(spearmanr(users["z"], users["posts"]).statistic) < 0.2
    assert len(set(users["user_id"][:10]) & set(backwards["user_id"][:10])) <= 1
