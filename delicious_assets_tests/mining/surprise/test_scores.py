import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import linregress

from delicious_assets.errors import TooLittleData
from delicious_assets.mining.popularity.ranking import early_finds, rankings
from delicious_assets.mining.surprise.scores import early_bookmarks_of_surprising_users, surprising_users
from delicious_assets.synthetic import community


@pytest.fixture(scope="module")
def demo():
    return community(users=150, months=36)


@pytest.fixture(scope="module")
def ranked(demo):
    return rankings(demo.posts, demo.follows)


def ranking(ranks, adoptions):
    columns = {"user_id": [f"u{n}" for n in range(len(ranks))], "rank": ranks, "early_adoptions": adoptions}
    types = {"user_id": pl.String, "rank": pl.Int64, "early_adoptions": pl.Int64}
    return pl.DataFrame(columns, schema=types).with_columns(
        fans=100 - pl.col("rank"), posts=99, early_finds=0
    )


def test_an_exact_power_law_surprises_only_where_it_is_broken():
    found = surprising_users(ranking([1, 4, 9, 16], [60, 30, 20, 0]))
    assert found.fits.rows() == [pytest.approx(("early_adoptions", 60, 0.5, 1, 3, 1))]
    assert found.users.select("user_id", "expected", "surprise").row(0) == pytest.approx(("u3", 15, 1))
    assert found.users["surprise"][1:].max() < 1e-12
    assert found.users["surprise_finds"].is_null().all()


def test_the_fit_agrees_with_scipy(ranked):
    points = ranked.users.filter(pl.col("early_adoptions") > 0)
    line = linregress(points["rank"].log(), points["early_adoptions"].log())
    fit = surprising_users(ranked.users).fits.row(0, named=True)
    assert (fit["exponent"], fit["r_squared"]) == pytest.approx((-line.slope, line.rvalue**2))


@pytest.mark.parametrize("score", ["surprise", "surprise_finds"])
def test_the_unnoticed_early_adopters_come_first(demo, ranked, score):
    top = surprising_users(ranked.users).users.top_k(len(demo.early_adopters), by=score)
    assert set(top["user_id"]) == set(demo.early_adopters)


def test_row_order_changes_no_bit(ranked):
    assert_frame_equal(
        surprising_users(ranked.users.reverse()).users, surprising_users(ranked.users).users, check_exact=True
    )


def test_evidence_is_each_users_most_saved_early_bookmarks(demo, ranked):
    scores = surprising_users(ranked.users).users
    finds = early_finds(demo.posts, ranked.bookmarks)
    shown = early_bookmarks_of_surprising_users(
        scores, demo.posts, ranked.bookmarks, finds, users=5, per_user=40, early=10
    )
    expected = (
        demo.posts.with_columns(
            place=pl.col("posted_at").rank("min").over("bookmark"), users=pl.len().over("bookmark")
        )
        .filter(pl.col("place") <= 10, pl.col("user_id").is_in(shown["user_id"].to_list()))
        .sort("user_id", "users", "posted_at", "bookmark", descending=[False, True, False, False])
        .filter(pl.int_range(pl.len()).over("user_id") < 40)
    )
    columns = ["user_id", "bookmark", "place", "users"]
    assert shown.select(columns).rows() == expected.select(columns).rows()
    assert set(demo.early_adopters) < set(shown["user_id"])
    assert 5 <= shown["user_id"].n_unique() <= 10


def test_evidence_in_a_window_has_the_places_of_the_whole_history(demo, ranked):
    before, posts = (demo.posts.filter((pl.col("month") >= "2006-06") == is_in) for is_in in (False, True))
    earlier, bookmarks = before.group_by("bookmark").len("users"), rankings(posts).bookmarks
    scores, finds = surprising_users(ranked.users).users, early_finds(posts, bookmarks, earlier)
    shown = early_bookmarks_of_surprising_users(
        scores, posts, bookmarks, finds, earlier, users=20, per_user=1000, early=10
    )
    all_finds = early_finds(demo.posts, ranked.bookmarks)
    whole = early_bookmarks_of_surprising_users(
        scores, demo.posts, ranked.bookmarks, all_finds, users=20, per_user=1000, early=10
    )
    assert len(shown.join(earlier, on="bookmark")) > 10
    assert_frame_equal(shown, whole.filter(pl.col("posted_at") >= posts["posted_at"].min()))


@pytest.mark.parametrize("ranks", [[], [1], [1, 1, 1, 1], [1, 2, 2]])
def test_without_a_ranking_there_is_no_expectation(ranks):
    with pytest.raises(TooLittleData, match="follows"):
        surprising_users(ranking(ranks, [5] * len(ranks)))
