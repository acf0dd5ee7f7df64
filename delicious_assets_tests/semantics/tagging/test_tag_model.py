from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import ndcg_score

from delicious_assets import load
from delicious_assets.compute.engine import sql
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.tagging import ranker, suggest
from delicious_assets.semantics.tagging.evaluation import metrics_per_post
from delicious_assets.semantics.tagging.evidence import LATEST_FIRST, TagHistory, count_cues
from delicious_assets.semantics.tagging.model import fit_tag_model
from delicious_assets_tests.real import real
from delicious_assets_tests.tastes import posts_with_tastes, reordered, shuffled

POSTS = posts_with_tastes(users=60, each=12)


@pytest.fixture(scope="module")
def model():
    return fit_tag_model(POSTS)


def suggested(requests, posts, weights, most=10):
    evidence = TagHistory(posts, posts, count_cues(posts).pl())
    return pl.concat(
        suggest.rank_candidates(found, weights, most)
        for found in suggest.candidate_batches(requests, evidence)
    )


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
    latest, earlier = (sql(f"FROM t QUALIFY {place} {test}", t=POSTS).pl() for test in ("= 1", "> 1"))
    means = pl.DataFrame(metrics_per_post(suggested(latest, earlier, model.ranker), latest)).mean()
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


def test_a_request_gets_the_same_tags_alone_as_among_others(model, monkeypatch):
    requests = POSTS.select("user_id", pl.col("bookmark").reverse()).gather_every(200)
    together = suggested(requests, POSTS, model.ranker)
    monkeypatch.setattr(suggest, "_BATCH_REQUESTS", 1)
    assert suggested(requests, POSTS, model.ranker).equals(together)


def test_a_new_user_gets_the_bookmark_s_tag_and_a_new_bookmark_the_user_s(model):
    requests = pl.DataFrame({"user_id": ["new", "2-u8", "new"], "bookmark": ["3-b5", "new", "new"]})
    best = suggested(requests, POSTS, model.ranker, most=1)["tag"].to_list()
    assert best[:2] == ["3-t5", "own8"]
    assert len(best) == 3


def test_the_words_and_site_of_a_new_address_lead_to_tags():
    rows = [
        (f"u{n}", f"https://{site}/{n}", [tag])
        for n in range(4)
        for site, tag in (("a.org", "x"), ("b.org/soup", "y"))
    ]
    posts = pl.DataFrame(rows, ["user_id", "bookmark", "tags"], orient="row").with_columns(
        posted_at=datetime(2020, 1, 1, tzinfo=UTC)
    )
    requests = pl.DataFrame({"user_id": "new", "bookmark": ["https://a.org/9", "https://c.net/pea-soup"]})
    model = fit_tag_model(posts)
    assert (model.ranker, model.scores) == (None, None)
    assert "fixed rule" in model.notes["ranker"]
    assert suggested(requests, posts, pl.DataFrame(), most=1)["tag"].to_list() == ["x", "y"]


def test_the_ranker_learns_an_interaction_and_ignores_a_signal_that_never_varied():
    random = np.random.default_rng(0)
    a, b = random.integers(2, size=(2, 4000))
    rows = pl.DataFrame({"request": np.arange(4000) // 8, "tag": "t", "a": a, "b": b, "constant": 0})
    scores = ranker.predict(
        rows.with_columns(constant=random.random(4000)), ranker.fit(rows, (a != b) * 1.0, seed=0)
    )
    assert scores[a != b].min() > scores[a == b].max()
    assert len(set(scores)) <= 4


def test_when_every_post_is_its_user_s_latest_nothing_is_left_to_suggest_from():
    model = fit_tag_model(POSTS.filter(pl.col("user_id").is_first_distinct()))
    assert model.scores is None
    assert "can be tested" in model.notes["scores"]


def test_without_tags_there_is_a_reason():
    with pytest.raises(TooLittleData, match="No post has a tag"):
        fit_tag_model(POSTS.with_columns(tags=[]))


@pytest.mark.slow
def test_on_last_fm_suggestions_beat_both_baselines():
    scores = fit_tag_model(load(real("data/hetrec2011-lastfm-2k.zip")).posts).scores.filter(requests="all")
    assert scores["is_beaten"].all()
    assert scores.filter(model="suggested")["f1_at_5"].min() > 0.29
