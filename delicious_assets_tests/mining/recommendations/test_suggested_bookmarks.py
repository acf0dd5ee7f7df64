import re
from datetime import UTC, datetime

import numba
import numpy as np
import polars as pl
import pytest

from delicious_assets import load
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.interests import nearest
from delicious_assets.mining.recommendations.evaluation import fit_weights
from delicious_assets.mining.recommendations.recommender import PRIOR_WEIGHTS
from delicious_assets.mining.recommendations.suggest import suggest_bookmarks
from delicious_assets_tests.real import real
from delicious_assets_tests.tastes import group, posts_with_tastes, reordered, shuffled

POSTS = posts_with_tastes()
CUT = POSTS["posted_at"].sort()[int(0.9 * len(POSTS))]
IS_LATER = pl.col("posted_at") >= CUT


@pytest.fixture(scope="module")
def found():
    titles = POSTS.select("bookmark", title="Title of " + pl.col("bookmark")).unique()
    return suggest_bookmarks(POSTS, titles)


def test_users_are_offered_unsaved_bookmarks_of_their_own_group_by_title(found):
    offers = found.bookmarks.pl()
    assert offers.group_by("user_id").agg("rank")["rank"].to_list() == [list(range(1, 11))] * 120
    assert offers.join(POSTS, on=["user_id", "bookmark"]).is_empty()
    assert offers.select((group("user_id") == group("bookmark")).all()).item()
    assert (offers["title"] == "Title of " + offers["bookmark"]).all()


def test_a_reason_names_a_bookmark_of_the_user_s_the_savers_and_the_tag(found):
    offer = found.bookmarks.pl().row(0, named=True)
    posts = POSTS.filter(bookmark=offer["bookmark"])
    assert f"saved by {len(posts)} users, {len(posts)} of them with like interests" in offer["reason"]
    kin = re.match("Goes with their “Title of (.*?)”", offer["reason"])[1]
    assert kin in POSTS.filter(user_id=offer["user_id"])["bookmark"]
    assert f"“{posts['tags'][0][0]}”" in offer["reason"]


def test_tastes_beat_popularity_and_do_not_once_shuffled(found):
    is_popular = pl.col("model").str.ends_with("popular")
    assert found.scores.filter(is_popular)["is_beaten"].to_list() == [True, True]
    assert not suggest_bookmarks(shuffled(POSTS, "bookmark", "tags")).scores["is_beaten"].any()


def test_ease_and_ials_find_the_tastes_too(found):
    recall = dict(found.scores.select("model", "recall_at_10").rows())
    assert min(recall["ease"], recall["ials"]) > 2 * recall["most_popular"]


def test_follows_after_the_cut_or_without_a_date_do_not_reach_the_test(found):
    # Each user follows those who will have saved their later bookmarks, which gives the answers away.
    later = POSTS.filter(IS_LATER).select("bookmark", fan_id="user_id")
    follows = later.join(POSTS, "bookmark").select("fan_id", "user_id").unique()
    for date in (CUT, None):
        dated = follows.with_columns(followed_at=pl.lit(date, POSTS["posted_at"].dtype))
        with_follows = suggest_bookmarks(POSTS, follows=dated)
        assert with_follows.scores.equals(found.scores)
        assert with_follows.bookmarks.pl()["reason"].str.contains("whom they follow").any()
    early = follows.with_columns(followed_at=POSTS["posted_at"].min())
    assert not suggest_bookmarks(POSTS, follows=early).scores.equals(found.scores)


def test_the_most_popular_s_recall_is_that_of_a_plain_count(found):
    before, after = POSTS.filter(~IS_LATER), POSTS.filter(IS_LATER)
    popular = before.group_by("bookmark").len().sort("len", "bookmark", descending=[True, False])["bookmark"]
    recalls = []
    for (user,), later in after.group_by("user_id"):
        saved = set(before.filter(user_id=user)["bookmark"])
        offered = [bookmark for bookmark in popular if bookmark not in saved][:10]
        recalls.append(len(set(offered) & set(later["bookmark"])) / min(len(later), 10))
    assert found.scores.filter(model="most_popular")["recall_at_10"].item() == pytest.approx(np.mean(recalls))


def test_the_hidden_posts_have_no_part_in_the_weights(found):
    other = POSTS.with_columns(
        pl.when(IS_LATER).then("new " + pl.col("bookmark")).otherwise("bookmark").alias("bookmark")
    )
    changed = suggest_bookmarks(other)
    assert changed.weights == found.weights != PRIOR_WEIGHTS
    assert changed.scores["recall_at_10"].max() == 0


def test_planted_weights_are_recovered():
    random, planted = np.random.default_rng(0), np.array([2, -1, 0, 0.5, 1, 0, 0, 1, -0.5])
    signals = random.normal(size=(20_000, 10, len(planted)))
    utility = signals @ planted + random.gumbel(size=(20_000, 10))
    chosen = (utility == utility.max(axis=1, keepdims=True)).ravel() * 1.0
    weights = fit_weights(np.arange(200_000) // 10, signals.reshape(-1, len(planted)), chosen)
    assert weights == pytest.approx(planted, abs=0.05)


def test_row_order_threads_and_batches_change_nothing(found, monkeypatch):
    monkeypatch.setattr(nearest, "_BATCH_USERS", 50)
    monkeypatch.setattr(numba, "get_num_threads", lambda: 3)
    again = suggest_bookmarks(reordered(POSTS))
    assert again.bookmarks.pl().drop("title", "reason").equals(found.bookmarks.pl().drop("title", "reason"))
    assert again.scores.equals(found.scores)


def test_posts_at_one_instant_get_suggestions_but_no_score():
    found = suggest_bookmarks(POSTS.with_columns(posted_at=datetime(2020, 1, 1, tzinfo=UTC), tags=[]))
    assert len(found.bookmarks.pl()) == 1200
    assert found.scores is None
    assert found.weights != PRIOR_WEIGHTS
    assert "recommendations.min_posts" in found.notes["scores"]


def test_with_nothing_to_offer_there_is_a_reason():
    with pytest.raises(TooLittleData, match="two users"):
        suggest_bookmarks(POSTS.filter(user_id="0-u0"))
    with pytest.raises(TooLittleData, match="Every user has saved"):
        suggest_bookmarks(POSTS.filter(bookmark="0-b0"))


@pytest.mark.slow
def test_on_last_fm_suggestions_double_the_recall_of_the_most_popular():
    scores = suggest_bookmarks(load(real("data/hetrec2011-lastfm-2k.zip")).posts).scores
    recall = dict(scores.select("model", "recall_at_10").rows())
    assert recall["most_popular"] == pytest.approx(0.036, abs=0.001)
    assert recall["suggested"] > 2 * recall["most_popular"]
