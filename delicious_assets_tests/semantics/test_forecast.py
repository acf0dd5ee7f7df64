from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from delicious_assets.semantics.fit.comparison import fit_tag
from delicious_assets.semantics.fit.forecast import (
    extrapolate_vocabulary,
    good_turing_exponent,
    run_backtests,
)
from delicious_assets.semantics.measures.closed_vocabulary import closed_vocabulary_size
from delicious_assets.semantics.simulation.null_models import zipf_posts
from delicious_assets_tests.semantics.made import as_sets, coded, popularity, posts_frame


def test_the_exponent_is_the_share_of_tags_with_one_user():
    # Each of ten users gives a tag of their own and a common one, twice.
    posts = coded([[user, 99] for user in range(10)] * 2)
    assert good_turing_exponent(replace(posts, users=np.arange(20) % 10)) == 10 / 11
    assert good_turing_exponent(posts) == good_turing_exponent(replace(posts, users=np.zeros(20, int))) == 0


def test_linear_growth_is_forecast_exactly_from_five_points_in_the_past():
    posts = coded([[n] for n in range(400)])
    tested = run_backtests(posts).filter(model="good_turing")
    assert tested["from_posts"].to_list() == [100, 118, 141, 168, 200]
    assert tested["vocabulary"].to_list() == tested["observed"].to_list() == [200, 236, 282, 336, 400]
    for row in extrapolate_vocabulary(posts, np.array([1_000])).select("low", "vocabulary", "high").rows():
        assert row == pytest.approx((1_000,) * 3)


def test_a_surprise_in_the_past_widens_the_interval_but_never_below_today():
    posts = coded([[n % 20] for n in range(200)] + [[n] for n in range(200, 400)])
    low, high = (
        extrapolate_vocabulary(posts, np.array([800]))
        .filter(model="good_turing")
        .select("low", "high")
        .row(0)
    )
    assert low == 220
    assert high > 4 * low


def test_the_baseline_has_an_interval_from_a_hundred_posts():
    ends = extrapolate_vocabulary(coded([[n] for n in range(100)]), np.array([200]))
    assert ends.filter(model="heaps").select("low", "high").row(0) == pytest.approx((200, 200))


def test_a_short_history_has_no_interval():
    ends = extrapolate_vocabulary(coded([[n] for n in range(40)]), np.array([40, 80])).filter(model="heaps")
    assert ends["low"].is_null().all()


def test_the_interval_holds_about_nine_futures_in_ten_and_beats_the_trend():
    rng, rows = np.random.default_rng(0), []
    for seed in range(60):
        tags, exponent = int(10 ** rng.uniform(2.5, 4.5)), rng.uniform(0.8, 1.6)
        future = zipf_posts(rng.geometric(0.3, 2_000), tags=tags, exponent=exponent, seed=seed)
        rows.append(
            extrapolate_vocabulary(future.first(1_000), np.array([2_000])).with_columns(
                real=len(future.labels)
            )
        )
    ends = pl.concat(rows).with_columns(error=(pl.col("vocabulary") / pl.col("real") - 1).abs())
    own, trend = ends.filter(model="good_turing"), ends.filter(model="heaps")
    assert own["real"].is_between(own["low"], own["high"]).mean() >= 0.85
    assert (own["high"] / own["low"]).median() < 1.3
    assert own["error"].mean() < trend["error"].mean() / 2


def test_a_forecast_stays_within_a_closed_vocabulary():
    def tagged(tags, posts):
        return [
            list(map(str, own)) for own in as_sets(zipf_posts(np.full(posts, 3), tags=tags, exponent=1.0))
        ]

    own = [["web", *tags] for tags in tagged(60, 120)]
    closed, open_ = (posts_frame(own + tagged(tags, 3_000)) for tags in (60, 5_000))
    assert closed_vocabulary_size(popularity(closed)) == 61
    assert closed_vocabulary_size(popularity(open_)) is None
    # A few posts prove nothing, even if no tag in them is used once.
    assert closed_vocabulary_size(popularity(posts_frame([["a", "b"]] * 9))) is None
    highest = [
        fit_tag(posts, "web", trials=6, runs=3).forecast.filter(is_backtest=False)["high"].max()
        for posts in (closed, open_)
    ]
    assert highest[0] == 60 < highest[1]
