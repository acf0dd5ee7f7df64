from itertools import combinations

import duckdb
import numpy as np
import polars as pl
import pytest

from delicious_assets.compute.engine import session, sql
from delicious_assets.mining.collusion import find_collusion
from delicious_assets.sources import load
from delicious_assets.synthetic import community
from delicious_assets_tests.planting import (
    add_prolific_account,
    add_viral_link,
    plant_ring,
    shuffle_posts,
)
from delicious_assets_tests.real import real

YEAR = [f"2006-{month:02d}" for month in range(1, 13)]
NEW = [f"new-{i}" for i in range(5)]


def flagged(found):
    return sorted(found.pairs.filter("is_flagged").select("user_a", "user_b").rows())


@pytest.fixture(scope="module")
def honest():
    """One year of a synthetic community without its ring."""
    made = community(users=600)
    return made.posts.filter(~pl.col("user_id").is_in(made.ring), pl.col("month").is_in(YEAR))


@pytest.fixture(scope="module")
def unshared():
    rows = [
        (f"u{user}", f"{user}/{month}/{i}", month) for user in range(40) for month in YEAR for i in range(4)
    ]
    posts = pl.DataFrame(rows, ["user_id", "bookmark", "month"], orient="row")
    return posts.with_columns(posted_at=(pl.col("month") + "-01").str.to_datetime("%F", time_zone="UTC"))


def test_the_demos_ring_is_recovered_with_no_other_flag():
    demo = community()
    found = find_collusion(demo.posts)
    assert flagged(found) == list(combinations(sorted(demo.ring), 2))
    assert found.rings["users"].to_list() == [sorted(demo.ring)]


def test_two_rings_are_numbered_by_size_and_shown_with_their_posts(honest):
    couple = plant_ring(honest, ["a", "b"], YEAR[:6], name="other")
    found = find_collusion(plant_ring(couple, NEW, YEAR))
    assert found.rings.select("ring", "users", "flagged_pairs", "bookmarks", "last_month").rows() == [
        (1, NEW, 10, 36, "2006-12"),
        (2, ["a", "b"], 1, 18, "2006-06"),
    ]
    evidence = found.evidence.pl().group_by("ring", "members", "savers").len().sort("ring")
    assert evidence.rows() == [(1, 5, 5, 180), (2, 2, 2, 36)]


def test_a_ring_is_found_although_each_month_lists_few_pairs(honest):
    found = find_collusion(plant_ring(honest, NEW, YEAR), pairs_per_month=30, max_pairs=20)
    assert flagged(found) == list(combinations(NEW, 2))
    assert "collusion.pairs_per_month" in found.notes["pairs"]
    assert "collusion.max_pairs" in found.notes["pairs"]


def test_a_ring_is_found_where_nobody_else_shares_anything(unshared):
    assert find_collusion(plant_ring(unshared, NEW, YEAR)).rings["users"].to_list() == [NEW]


def test_a_ring_of_exactly_three_months_is_found_and_one_of_two_is_not(honest):
    posts = plant_ring(plant_ring(honest, NEW, YEAR[3:6]), list("abcde"), YEAR[8:10], name="brief")
    assert flagged(find_collusion(posts)) == list(combinations(NEW, 2))


def test_a_taste_that_shows_months_apart_lifts_a_flag(honest):
    together = plant_ring(honest, ["a", "b"], YEAR, bookmarks=5)
    shelf = plant_ring(honest.clear(), ["a"], YEAR, bookmarks=12, name="shelf")
    moved = pl.col("posted_at").dt.offset_by("6mo").dt.replace(year=2006)
    later = shelf.with_columns(user_id=pl.lit("b"), posted_at=moved, month=moved.dt.strftime("%Y-%m"))
    unrelated = later.with_columns(pl.col("bookmark") + "/other")
    assert flagged(find_collusion(pl.concat([together, shelf, unrelated]))) == [("a", "b")]
    pair = find_collusion(pl.concat([together, shelf, later])).pairs.filter(user_a="a", user_b="b")
    assert not pair["is_flagged"].item()
    assert pair["taste"].item() > 10


def test_one_shared_sitting_is_a_burst_and_not_a_ring(honest):
    pairs = find_collusion(plant_ring(honest, ["a", "b"], YEAR[:1], bookmarks=40)).pairs
    assert not pairs["is_flagged"].any()
    assert pairs.filter(user_a="a")["is_burst"].item()


def test_one_sitting_is_a_ring_if_one_month_is_enough(unshared):
    rings = find_collusion(plant_ring(unshared, ["a", "b"], YEAR[:1], bookmarks=8), min_months=1).rings
    assert "2 accounts posted the same 8 bookmarks" in rings["verdict"].item()


@pytest.mark.parametrize(
    "change",
    [
        shuffle_posts,
        lambda posts: add_prolific_account(posts, copied=1),
        lambda posts: add_prolific_account(posts, own=5000),
        lambda posts: add_viral_link(posts, YEAR, savers=250),
    ],
    ids=["shuffled", "copying account", "importing account", "viral links"],
)
def test_innocent_changes_flag_nobody(honest, change):
    assert flagged(find_collusion(change(honest))) == []


def test_those_who_are_first_to_things_are_not_flagged_with_an_account_that_sweeps_them_up(monkeypatch):
    random = np.random.default_rng(0)
    rows = [
        (f"u{u}", f"old/{b}", YEAR[random.integers(12)])
        for u in range(200)
        for b in random.choice(300, 40, replace=False)
    ]
    rows += [(f"scout{u}", f"{u}/{month}/{i}", month) for u in range(8) for month in YEAR for i in range(10)]
    posts = pl.DataFrame(rows, ["user_id", "bookmark", "month"], orient="row")
    posts = posts.with_columns(posted_at=(pl.col("month") + "-15").str.to_datetime("%F", time_zone="UTC"))
    swept = add_prolific_account(posts, copied=1)
    assert flagged(find_collusion(swept)) == []
    monkeypatch.setattr("delicious_assets.mining.collusion.month_index._AGGREGATOR_FRACTION", 2)
    assert len(flagged(find_collusion(swept))) == 8


def test_row_order_threads_and_memory_change_nothing(honest, monkeypatch):
    posts = plant_ring(honest, NEW, YEAR)
    found = find_collusion(posts, pairs_per_month=500)
    stored = sql("FROM posts", posts=posts.sample(fraction=1, shuffle=True, seed=0))
    monkeypatch.setattr("delicious_assets.compute.months.block_bytes", lambda: 1_000_000)
    monkeypatch.setattr("numba.get_num_threads", lambda: 1)
    with duckdb.connect(config={"threads": 1}) as connection, session(connection):
        again = find_collusion(stored, pairs_per_month=500)
    assert again.pairs.equals(found.pairs)
    assert again.rings.equals(found.rings)


def test_the_delicious_pair_is_said_to_be_friends_hours_apart():
    data = load(real("data/delicious-subset"))
    (verdict,) = find_collusion(data.posts, follows=data.follows).rings["verdict"]
    assert "typically posted 11 hours apart" in verdict
    assert "they follow each other (since 2007-07-31, 3 years before this began)" in verdict


def test_on_ciao_old_and_new_accounts_come_out_as_two_rings_and_nobody_else():
    posts = load(real("data/ciao")).posts
    busiest = sorted(posts["user_id"].value_counts().top_k(5, by="count")["user_id"])
    found = find_collusion(plant_ring(plant_ring(posts, busiest, YEAR, name="old"), NEW, YEAR))
    assert flagged(found) == [*combinations(busiest, 2), *combinations(NEW, 2)]
    assert found.rings["users"].to_list() == [busiest, NEW]
