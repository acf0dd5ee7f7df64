import polars as pl
import pytest

from delicious_assets.errors import TooLittleData
from delicious_assets.mining.tree.features import find_elbow, popularity_features, unlabelled_users
from delicious_assets.mining.tree.per_fan import posts_per_fan

NO_TAGS = pl.DataFrame(schema={"user_id": pl.String, "tag": pl.String, "posts": pl.Int64})


def ranking(fans):
    users = pl.DataFrame(
        {"user_id": [f"u{n}" for n in range(len(fans))], "fans": fans},
        schema={"user_id": pl.String, "fans": pl.Int64},
    )
    return users.with_columns(rank=pl.col("fans").rank("min", descending=True), posts=9, early_adoptions=1)


def label(users, **options):
    return popularity_features(users, NO_TAGS, NO_TAGS.drop("user_id"), **options)


def test_the_top_tenth_stands_against_three_and_a_half_times_as_many_from_the_bottom():
    users = label(ranking(range(100))).sort("fans")
    assert users.filter("is_popular")["fans"].to_list() == list(range(90, 100))
    assert users.filter(is_popular=False)["fans"].to_list() == list(range(35))
    assert len(label(ranking(range(100)), max_popular=2)) == 9


def test_the_unlabelled_are_the_middle_of_the_ranking():
    users = ranking(range(100))
    middle = unlabelled_users(label(users), users, NO_TAGS, NO_TAGS.drop("user_id"))
    assert sorted(middle["fans"]) == list(range(35, 90))


@pytest.mark.parametrize("without_fans", [0, 1000])
def test_the_elbow_is_the_corner_between_two_straight_lines(without_fans):
    fans = [*range(450, 50, -100), *range(50, 0, -1), *[0] * without_fans]
    assert find_elbow(pl.Series(fans)) == (4, 50)
    users = label(ranking(fans), threshold="elbow")
    assert (sorted(users.filter("is_popular")["fans"]), len(users)) == ([150, 250, 350, 450], 4 + 14)


def test_posts_per_fan_by_band_are_the_worked_values():
    users = ranking([20] * 10 + [2, 1, 0]).with_columns(posts=pl.Series([10] * 9 + [110, 10, 30, 999]))
    # The twelve users with a fan average 20 posts.
    assert posts_per_fan(users).rows() == [(1, 1, 10, 1, 0.5, 1, 9), (11, 12, 2, 17.5, 17.5, 15, 0)]
    with pytest.raises(TooLittleData, match="follows"):
        posts_per_fan(ranking([0, 0]))


def test_a_user_with_no_more_fans_than_the_unpopular_is_never_popular():
    users = label(ranking([0] * 96 + [1] * 4))
    assert users["is_popular"].to_list() == (users["fans"] == 1).to_list()
    assert len(users) == 4 + 14


def test_the_seed_and_not_row_order_breaks_ties():
    users = ranking([0] * 80 + [1] * 20)
    assert label(users).equals(label(users.reverse()))
    assert not label(users).equals(label(users, seed=1))


def test_tag_popularity_is_the_mean_over_the_five_most_used_tags():
    used = pl.DataFrame({"user_id": "u9", "tag": list("abcdef"), "posts": [1, 1, 2, 2, 2, 2]})
    tags = pl.DataFrame({"tag": list("abcdef"), "posts": [10, 1000, 20, 30, 40, 50]})
    users = popularity_features(ranking(range(10)), used, tags)
    assert dict(users.select("user_id", "tag_popularity").rows()) == {"u0": 0, "u1": 0, "u2": 0, "u9": 30}


@pytest.mark.parametrize("fans", [[], [3], [0] * 200])
def test_without_fans_nobody_is_popular(fans):
    with pytest.raises(TooLittleData, match="follows"):
        label(ranking(fans))
