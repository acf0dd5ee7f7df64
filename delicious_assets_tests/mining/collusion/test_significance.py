import numpy as np
import polars as pl
import pytest
from scipy import stats

from delicious_assets.mining.collusion.counting import count_shared
from delicious_assets.mining.collusion.month_index import map_month_indexes
from delicious_assets.mining.collusion.null_model import fit_null_model, saving_probabilities
from delicious_assets.mining.collusion.significance import Period, streak_p_values, total_p_values
from delicious_assets_tests.planting import shuffle_posts


def streak(shared, expected=0.1, min_months=3, posts=10, taste=1, is_capped=False):
    months = [Period(*np.array([[0], [count]]), np.array([expected]), np.array([posts])) for count in shared]
    return streak_p_values(months, np.array([taste]), min_months=min_months, min_overlap=0.025)[
        int(is_capped), 0
    ]


def test_a_streak_worked_out_on_paper():
    # Three shared bookmarks are 21 ** 3 / e ** 2 times as likely at a rate of 2.1 as at 0.1.
    assert streak([0, 0, 3, 9, 3, 5, 0]) == pytest.approx(7 / (21**3 / np.e**2) ** 2)
    assert streak([0, 0, 3, 9, 3, 5, 0], is_capped=True) == pytest.approx(
        7 / (21**3 / np.e**2) ** 4, rel=1e-6, abs=0
    )
    assert streak([3] * 5, taste=2) == pytest.approx(5 / (11**3 / np.e**2) ** 3, rel=1e-6, abs=0)


def test_no_burst_shorter_than_min_months_counts():
    assert streak([500, 500]) == streak([500, 500], is_capped=True) == 1
    assert streak([50], min_months=1) < 1e-50


def test_an_overlap_that_is_a_sliver_of_the_users_posts_does_not_count():
    assert streak([3] * 12, posts=100) < 1e-20
    assert streak([3] * 12, posts=200) == 1


def test_streak_p_values_are_valid_under_the_null():
    random = np.random.default_rng(0)
    pairs, ones = np.arange(50_000), np.ones(50_000)
    months = [
        Period(pairs, random.poisson(rate), rate, ones) for rate in random.uniform(0.01, 2, (12, 50_000))
    ]
    p_values = streak_p_values(months, ones, min_months=1, min_overlap=0)
    for level in (0.1, 0.01, 0.001):
        assert 0 < np.mean(p_values <= level) <= level


def test_total_p_values_are_poisson_tails():
    shared, expected = np.array([0, 1, 5]), np.array([0, 0.3, 2])
    assert total_p_values(shared, expected) == pytest.approx(stats.poisson.sf(shared - 1, expected))


def test_the_model_keeps_both_margins_beside_a_prolific_account_and_a_viral_link():
    posts, users = np.array([2, 5, 4000]), np.array([500, 100, 1])
    savers, bookmarks = np.array([1, 3, 500]), np.array([4400, 200, 1])
    chances = saving_probabilities(posts, users, savers, bookmarks)
    assert chances @ bookmarks == pytest.approx(posts, rel=0.01)
    assert users @ chances == pytest.approx(savers, rel=0.01)


def test_expected_overlaps_lie_a_little_above_those_of_shuffles():
    random = np.random.default_rng(0)
    cells = {"user_id": random.geometric(0.05, 1500), "bookmark": random.geometric(0.01, 1500)}
    month = pl.DataFrame(cells).unique().cast(pl.String)
    posts = month.join(pl.DataFrame({"month": [f"{year}-01" for year in range(1980, 2020)]}), how="cross")
    shuffled = shuffle_posts(posts)
    for margin in ("user_id", "bookmark"):
        assert shuffled.select("month", margin).sort("*").equals(posts.select("month", margin).sort("*"))
    assert not shuffled.is_duplicated().any()
    assert len(shuffled.join(posts, on=posts.columns)) < len(posts) / 2

    def overlaps(month):
        a, b = np.triu_indices(len(month.users), 1)
        return count_shared(month, a, b, crowd=300)[1], fit_null_model(month, crowd=300).expected(a, b)

    observed, expected = np.mean(list(map_month_indexes(overlaps, shuffled)), axis=0)
    for fifth in np.array_split(np.argsort(expected), 5):
        assert 0.75 < observed[fifth].sum() / expected[fifth].sum() < 1.02
