import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.metrics import ndcg_score

from delicious_assets import load
from delicious_assets.compute import engine
from delicious_assets.compute.engine import sql
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.tagging import ranker, requests, ridge
from delicious_assets.semantics.tagging.cues import CuedPosts
from delicious_assets.semantics.tagging.evaluation import calibration_error, metrics_per_post
from delicious_assets.semantics.tagging.evidence import LATEST_FIRST, posts_with_tags, with_texts
from delicious_assets.semantics.tagging.model import fit_tag_model
from delicious_assets.semantics.tagging.signals import CANDIDATE
from delicious_assets_tests.real import real
from delicious_assets_tests.semantics.tagging.titled_posts import suggester
from delicious_assets_tests.tastes import posts_with_tastes, reordered, shuffled

POSTS = posts_with_tastes(users=60, each=12)


@pytest.fixture(scope="module")
def model():
    return fit_tag_model(POSTS)


def suggested(wanted, model, top=10):
    return suggester(POSTS, model.cues, model.ranker).suggest(wanted, top)


def test_measures_agree_with_paper_and_with_scikit_learn():
    posts = pl.DataFrame({"tags": [["a", "c", "g"], ["z"]]})
    ranks = pl.DataFrame(
        {"request": pl.Series([0] * 10, dtype=pl.Int32), "tag": list("abcdefghij"), "rank": range(1, 11)}
    )
    found = metrics_per_post(ranks, posts)
    assert found["precision_at_5"].tolist() == [0.4, 0]
    assert found["recall_at_5"].tolist() == [2 / 3, 0]
    assert found["mean_f1_at_5"].tolist() == [0.5, 0]
    truth = [[tag in "acg" for tag in "abcdefghij"]]
    assert found["ndcg_at_10"][0] == pytest.approx(ndcg_score(truth, [range(10, 0, -1)]))


def test_habits_beat_popularity_and_do_not_once_shuffled(model):
    popular = {"requests": "all", "model": "most_popular"}
    assert model.scores.filter(**popular)["is_beaten"].to_list() == [True, True]
    assert model.scores.filter(requests="all", model="suggested")["recall_at_5"].min() > 0.9
    assert not fit_tag_model(shuffled(POSTS, "tags")).scores.filter(**popular)["is_beaten"].any()


def test_the_stated_score_is_that_of_suggestions_made_without_the_latest_posts(model):
    place = f"row_number() OVER (PARTITION BY user_id ORDER BY {LATEST_FIRST})"
    latest = sql(f"FROM t QUALIFY {place} = 1", t=posts_with_tags(POSTS)).pl().with_row_index("request")
    earlier = POSTS.join(latest, ["user_id", "bookmark"], how="anti").sort("posted_at")
    cues = CuedPosts(with_texts(earlier, None, None)).fit(np.ones(len(earlier), bool))
    found = suggester(earlier, cues, model.ranker).suggest(latest).join(latest, "user_id")
    means = pl.DataFrame(metrics_per_post(found, latest)).mean()
    stated = model.scores.filter(protocol="latest_post", requests="all", model="suggested")
    assert stated.select(means.columns).row(0) == pytest.approx(means.row(0))
    p, r = means["precision_at_5"].item(), means["recall_at_5"].item()
    assert stated["f1_at_5"].item() == pytest.approx(2 * p * r / (p + r))


def test_neither_hidden_posts_nor_row_order_reach_the_ranker(model):
    time = pl.col("posted_at")
    is_hidden = (time == time.max().over("user_id")) | (time > time.quantile(0.9, "higher"))
    secret = pl.concat_list("secret " + pl.col("user_id") + pl.col("bookmark"))
    changed = fit_tag_model(
        reordered(POSTS.with_columns(tags=pl.when(is_hidden).then(secret).otherwise("tags")))
    )
    assert changed.ranker.equals(model.ranker)
    assert changed.scores.filter(protocol="latest_post")["f1_at_5"].max() == 0


def test_a_request_gets_the_same_tags_alone_in_threads_and_from_disk(model, monkeypatch):
    wanted = POSTS.select("user_id", pl.col("bookmark").reverse(), title=pl.lit("own 8")).gather_every(100)
    together = suggested(wanted, model)
    with ThreadPoolExecutor(4) as pool:
        alone = pool.map(suggester(POSTS, model.cues, model.ranker).suggest, wanted.iter_slices(1))
        assert pl.concat(alone).equals(together)
    for rows_in_memory in (0, 300):
        monkeypatch.setattr(requests, "_ROWS_IN_MEMORY", rows_in_memory)
        assert suggested(wanted, model).equals(together)
    monkeypatch.setattr(engine, "block_bytes", lambda: 1)
    assert suggested(wanted, model).equals(together)


def test_a_new_user_gets_the_bookmark_s_tag_and_a_new_bookmark_the_user_s(model):
    wanted = pl.DataFrame({"user_id": ["new", "2-u8", "new"], "bookmark": ["3-b5", "new", "new"]})
    best, savers = suggested(wanted, model, top=1), len(POSTS.filter(bookmark="3-b5"))
    assert best["tag"][:2].to_list() == ["3-t5", "own8"]
    assert best["reason"][0].startswith(f"{savers} of {savers} other users who posted this used it.")
    assert best["reason"][1] == "You used it on 12 of your last 12 posts."
    assert best["score"][2] < 0.2 < best["score"][1]


def test_in_a_tiny_study_the_words_and_site_of_a_new_address_lead_to_tags(model):
    rows = [
        (f"u{n}", f"https://{site}/{n}", [tag])
        for n in range(4)
        for site, tag in (("a.org", "x"), ("b.org/soup", "y"))
    ]
    posts = pl.DataFrame(rows, ["user_id", "bookmark", "tags"], orient="row").with_columns(
        posted_at=datetime(2020, 1, 1, tzinfo=UTC)
    )
    wanted = pl.DataFrame({"user_id": "new", "bookmark": ["https://a.org/9", "https://c.net/pea-soup"]})
    with pytest.raises(TooLittleData, match="fixed rule"):
        fit_tag_model(posts)
    found = suggester(posts, model.cues.clear(), model.ranker.clear()).suggest(wanted, 1)
    assert found["tag"].to_list() == ["x", "y"]


def test_declaring_the_step_and_its_lookup_loads_no_heavy_library():
    modules = ", ".join(f"delicious_assets.semantics.tagging.{name}" for name in ("assets", "lookups"))
    code = f"import sys, {modules}; print(sorted({{'scipy', 'numba'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_ranker_learns_an_interaction_and_ignores_a_signal_that_never_varied():
    random, rows = np.random.default_rng(0), np.zeros(4000, CANDIDATE)
    rows["crowd"], rows["bll"] = a, b = random.integers(2, size=(2, 4000))
    rows["place"] = 1
    fitted = ranker.Ranker(ranker.fit(rows, a != b, seed=0))
    rows["habit"] = random.random(4000)
    scores = fitted.probabilities(rows)
    assert scores == pytest.approx((a != b) * 1.0, abs=0.01)
    assert len(set(scores)) <= 4


def test_ridge_agrees_with_scikit_learn_and_ignores_posts_from_before_a_tag_s_first_use():
    random = np.random.default_rng(0)
    words = random.random((2000, 300)) < 0.02
    words[:, 0] |= ~words.any(axis=1)
    tags = np.column_stack([words[:, :30].any(axis=1), words[:, 30:50].any(axis=1)])
    tags[:1000, 1], tags[0, 0], tags[1000, 1] = False, True, True
    features = ridge.tf_idf(csr_array(words.astype(np.float32)), np.ones(300))
    ((block, weights),) = ridge.fit_ridge(features, csr_array(tags.astype(np.float32)), epochs=400)
    for tag, first in enumerate((0, 1000)):
        exact = Ridge(alpha=2, fit_intercept=False).fit(features[first:].toarray(), tags[first:, tag])
        assert weights[:, block[tag]] == pytest.approx(exact.coef_, abs=1e-3)


def test_the_calibration_error_is_the_worked_value():
    # One bin promises 1.8 tags and gets 1; the other promises 0.5 and gets 1.
    scores, is_used = np.array([0.9, 0.9, 0.25, 0.25]), np.array([True, False, True, False])
    assert calibration_error(scores, is_used) == pytest.approx((0.8 + 0.5) / 4)


def test_when_every_post_is_its_user_s_latest_nothing_is_left_to_suggest_from():
    model = fit_tag_model(posts_with_tastes(users=120, each=1).with_columns(posted_at=POSTS["posted_at"][0]))
    assert model.scores is None
    assert "can be tested" in model.notes["scores"]


def test_without_tags_there_is_a_reason():
    with pytest.raises(TooLittleData, match="No post has a tag"):
        fit_tag_model(POSTS.with_columns(tags=[]))


@pytest.mark.slow
def test_on_last_fm_suggestions_beat_every_baseline():
    scores = fit_tag_model(load(real("data/hetrec2011-lastfm-2k.zip")).posts).scores.filter(requests="all")
    assert scores["is_beaten"].all()
    assert scores.filter(model="suggested")["f1_at_5"].min() > 0.29
