import numpy as np
import polars as pl
import pytest

from delicious_assets.compute.sparse import csr_from_pairs
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.interests import nearest
from delicious_assets.mining.interests.evaluation import _swap_neighbours
from delicious_assets.mining.interests.similar import similar_users
from delicious_assets_tests.tastes import group, posts_with_tastes, reordered, shuffled

POSTS = posts_with_tastes()


def test_scores_are_the_weighted_cosines_over_all_pairs():
    posts = shuffled(POSTS, "bookmark").filter(pl.int_range(pl.len()) % 4 == 0)

    def cosines(rows, column):
        counts = rows.pivot(column, index="user_id", values="posted_at", aggregate_function="len")
        counts = counts.sort("user_id").drop("user_id").fill_null(0).to_numpy()
        weights = (
            (counts > 0) * (1 + np.log(counts.clip(1))) * np.log1p(len(counts) / (counts > 0).sum(axis=0))
        )
        weights /= np.sqrt((weights**2).sum(axis=1, keepdims=True) + 2 * np.log1p(len(counts)) ** 2)
        return weights @ weights.T

    expected = 0.8 * cosines(posts, "bookmark") + 0.2 * cosines(posts.explode("tags"), "tags")
    np.fill_diagonal(expected, 0)
    found = similar_users(posts, neighbours=3).pairs.pl().sort("user_id", "rank")
    assert found["score"].to_numpy() == pytest.approx(-np.sort(-expected)[:, :3].ravel(), rel=1e-4)


def test_planted_tastes_are_found_and_vanish_when_shuffled():
    users = POSTS.select("user_id").unique()
    follows = users.select(fan_id="user_id").join(users, how="cross")
    follows = follows.filter(group("fan_id") == group("user_id"), pl.col("fan_id") != pl.col("user_id"))
    found = similar_users(POSTS, follows)
    assert found.pairs.pl().select((group("user_id") == group("other_id")).all()).item()
    assert found.scores.filter(test="follows", model="nearest")["score"].item() == 1
    assert found.scores.filter(model="as_active")["is_beaten"].to_list() == [True, True]
    control = similar_users(shuffled(POSTS, "bookmark", "tags"), follows).scores
    assert control.filter(model="as_active")["is_beaten"].to_list() == [False, False]


@pytest.mark.slow
def test_among_shuffled_posts_of_unequal_users_the_control_is_as_often_ahead_as_behind():
    posts, gains, passes = posts_with_tastes(users=201), [], 0
    for seed in range(20):
        # A few users hold most posts, and are everyone's nearest.
        users = (201 * np.random.default_rng(seed).random(len(posts)) ** 4).astype(int)
        unequal = posts.with_columns(user_id=pl.Series(users).cast(pl.String))
        scores = similar_users(shuffled(unequal, "bookmark", "tags", seed=seed), seed=seed).scores
        own, control = (
            scores.row(by_predicate=pl.col("model") == m, named=True) for m in ("nearest", "as_active")
        )
        gains.append(own["score"] / control["score"] - 1)
        passes += control["is_beaten"]
    assert passes <= 1
    assert 5 <= sum(gain > 0 for gain in gains) <= 15
    assert abs(np.mean(gains)) < 0.01


@pytest.mark.parametrize("count", [4, 5])
def test_users_trade_their_nearest_with_the_next_in_activity_and_never_get_themselves(count):
    users, own = np.arange(count), np.array([1, 10, 12, 13, 14])[:count]
    traded = _swap_neighbours(
        csr_from_pairs(users, own, (count, 20)),
        users,
        np.array([1, 0, 4, 3, 2] if count == 5 else [1, 0, 3, 2]),
    )
    assert traded.indices.tolist() == ([10, 0, 13, 14, 12] if count == 5 else [10, 0, 13, 12])


def test_a_reason_names_titles_and_the_rarest_first():
    rows = [("ann", "1", ["x"]), ("ann", "2", []), ("bo", "1", ["x"]), ("bo", "2", ["y"]), ("cy", "1", [])]
    posts = pl.DataFrame([*rows, ("di", "3", ["z"])], ["user_id", "bookmark", "tags"], orient="row")
    found = similar_users(posts, titles=pl.DataFrame({"bookmark": ["2"], "title": ["Two"]}))
    pairs = found.pairs.pl()
    assert pairs.filter(user_id="ann").select("other_id", "reason").rows() == [
        ("bo", "Both saved “Two”, “1”; both tag with “x”."),
        ("cy", "Both saved “1”."),
    ]
    assert "di" not in pairs["user_id"]
    assert "Fewer than 10 users" in found.notes["scores"]


def test_bounded_work_is_stated_finds_the_tastes_and_ignores_row_order(monkeypatch):
    monkeypatch.setattr(nearest, "_MIN_BUDGET_USERS", 0)
    found, again = (
        similar_users(p, search_steps=100, max_assignments=2000) for p in (POSTS, reordered(POSTS))
    )
    assert "sample" in found.notes["pairs"]
    assert "compares only the 3 keenest users" in found.notes["pairs"]
    assert found.pairs.pl().select((group("user_id") == group("other_id")).all()).item()
    assert found.pairs.pl().equals(again.pairs.pl())
    assert found.scores.equals(again.scores)


def test_users_who_share_nothing_get_a_reason():
    with pytest.raises(TooLittleData, match="No two users"):
        similar_users(POSTS.filter(user_id="0-u0"))
