from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats

from delicious_assets import TooLittleData, load
from delicious_assets.semantics.trends import find_trends
from delicious_assets.semantics.trends.significance import p_above, p_below
from delicious_assets.semantics.trends.windows import TagUses, count_window_users
from delicious_assets_tests.real import real
from delicious_assets_tests.semantics.trends.changes import grown, lobsters, with_times_shuffled, with_uses
from delicious_assets_tests.studies import delicious

START = datetime(2020, 1, 1, tzinfo=UTC)
USERS = [f"u{number:03}" for number in range(300)]


def day(number):
    return START + timedelta(days=number)


def steady_site(days=730, posts=12_000):
    """Synthetic posts in which nothing changes. `t39` is used about once in ten days."""
    rng = np.random.default_rng(0)
    weights = 1 / np.arange(1, 41)
    rows = pl.DataFrame(
        {
            "user_id": rng.choice(USERS, posts),
            "bookmark": [f"b{number}" for number in range(posts)],
            "tags": [[f"t{tag}"] for tag in rng.choice(40, posts, p=weights / weights.sum())],
            "posted_at": [day(time) for time in rng.random(posts) * days],
        }
    )
    return rows.with_columns(month=pl.col("posted_at").dt.strftime("%Y-%m"))


STEADY = steady_site()
PLANTED = with_uses(STEADY, "t39", USERS[:15], day(400), 4)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 11)), min_size=1), st.integers(1, 12))
def test_sliding_counts_equal_the_sizes_of_sets(visits, width):
    uses = TagUses.from_keys(pl.Series([user * 12 + tick for user, tick in visits]), user_count=4, periods=12)
    sets = [{user for user, tick in visits if 0 <= tick - start < width} for start in range(13 - width)]
    assert count_window_users(uses.ticks, uses.previous, width, 13 - width).tolist() == list(map(len, sets))


def test_p_values_are_binomial_tails():
    window = pl.DataFrame({"users": 9, "past": 20, "dispersion": 1.0, "low": 0.5, "high": 1 / 9})
    assert p_above(window) == pytest.approx(stats.binom.sf(8, 29, 0.1))
    assert p_below(window) == pytest.approx(stats.binom.cdf(9, 29, 1 / 3))


def test_nothing_is_found_where_nothing_changes():
    found = find_trends(STEADY)
    assert found.bursts.is_empty()
    assert found.new_tags.is_empty()
    assert found.now["direction"].to_list() == ["steady"] * 40


def test_a_planted_burst_is_found_with_the_posts_behind_it():
    viral = pl.col("bookmark").str.replace(r"planted.*/1\d$", "viral")
    posts = PLANTED.with_columns(viral)
    found = find_trends(posts)
    (burst,) = found.bursts.to_dicts()
    behind = posts.filter(
        pl.col("tags").list.contains("t39"),
        pl.col("posted_at").is_between(burst["started_at"], burst["ended_at"]),
    ).sort("posted_at")
    assert (burst["tag"], burst["first_period"], burst["last_period"]) == ("t39", "2021-02-04", "2021-02-07")
    assert burst["users"] == behind["user_id"].n_unique() >= 15
    assert 0.2 < burst["expected"] < 1
    assert burst["first_users"] == behind["user_id"].head(5).to_list()
    assert burst["bookmarks"][0] == "viral"
    assert found.curves.filter(offset=0).select("users", "expected").row(0) == (
        burst["users"],
        burst["expected"],
    )


@pytest.mark.parametrize("days", [0.01, 28])
def test_one_user_s_flood_is_no_burst(days):
    found = find_trends(with_uses(STEADY, "t39", ["flooder"] * 2000, day(700), days))
    assert found.bursts.is_empty()
    assert (found.now["direction"] == "steady").all()


def test_a_flood_hides_no_burst_of_another_tag():
    assert find_trends(with_uses(PLANTED, "t0", ["flooder"] * 5000, day(400), 4)).bursts["tag"].to_list() == [
        "t39"
    ]


@pytest.mark.parametrize("by_new_users", [True, False])
def test_growth_of_the_whole_site_is_no_burst(by_new_users):
    found = find_trends(grown(STEADY, day(650), 8, by_new_users=by_new_users))
    assert found.bursts.is_empty()
    assert (found.now["direction"] == "steady").all()


def test_a_weekly_habit_is_usual_but_one_burst_does_not_hide_the_next():
    posts = with_uses(PLANTED, "t39", USERS[20:40], day(460), 4)
    for week in range(104):
        posts = with_uses(posts, "caturday", USERS[week : week + 15], day(7 * week), 0.9)
    # In its first weeks a habit has no past to show that it is one.
    bursts = find_trends(posts).bursts.filter(pl.col("started_at") > day(21))
    assert bursts["tag"].to_list() == ["t39", "t39"]


def test_rising_fading_and_new_tags_are_told_apart():
    posts = with_uses(STEADY, "t30", USERS[:60], day(640), 89)
    posts = with_uses(posts, "old", USERS[:200], day(0), 620)
    posts = with_uses(posts, "new", USERS[50:120], day(300), 429)
    posts = with_uses(posts, "rare but old", USERS[:10], day(80), 640)
    posts = with_uses(posts, "private", ["one"] * 50, day(300), 400)
    found = find_trends(posts)
    moving = found.now.filter(pl.col("direction") != "steady")
    assert dict(moving.select("tag", "direction").rows()) == {"t30": "rising", "old": "fading"}
    assert found.new_tags.select("tag", "introduced_at", "introduced_by", "users").rows() == [
        ("new", day(300), ["u050"], 70)
    ]


def test_a_much_used_tag_of_the_first_days_is_not_new():
    assert find_trends(with_uses(STEADY, "early", USERS, day(30), 700)).new_tags.is_empty()


@pytest.mark.parametrize(
    ("days", "stamp", "label"),
    [(40, "1s", "2020-01-31 00:00"), (40, "1d", "2020-01-31"), (730, "1mo", "2021-07")],
)
def test_time_is_counted_as_finely_as_the_clock_allows(days, stamp, label):
    posts = with_uses(steady_site(days, 4000), "t39", USERS[:40], day(days * 0.75), 0.04)
    found = find_trends(posts.with_columns(pl.col("posted_at").dt.truncate(stamp)))
    assert found.bursts.select("tag", "first_period", "last_period").rows() == [("t39", label, label)]


def test_days_are_those_of_the_time_zone():
    posts = with_uses(STEADY, "t39", USERS[:30], day(400), 0.1)
    assert find_trends(posts, time_zone="America/Chicago").bursts["first_period"].to_list() == ["2021-02-03"]


def test_row_order_and_memory_change_nothing(small_blocks):
    posts = with_uses(PLANTED, "new", USERS[:70], day(300), 20)
    whole = find_trends(posts)
    with small_blocks(200_000):
        split = find_trends(posts.reverse())
    for name in ("bursts", "curves", "now", "new_tags"):
        assert len(getattr(whole, name))
        assert_frame_equal(getattr(whole, name), getattr(split, name), check_exact=True)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (pl.col("tags").list.head(0), "No post has a tag"),
        (pl.lit("one").alias("user_id"), "No tag has 5 users"),
        (pl.col("posted_at").min(), "fewer than 4 months"),
    ],
)
def test_too_little_data_is_named(change, reason):
    with pytest.raises(TooLittleData, match=reason):
        find_trends(
            STEADY.head(500).with_columns(change).with_columns(month=pl.col("posted_at").dt.strftime("%Y-%m"))
        )


def test_a_burst_is_in_the_report_and_in_its_tag_s_lookup(built):
    burst = built.table("tag_bursts").row(0, named=True)
    assert f"“{burst['tag']}”" in built.table("report").filter(section="trends")["sentence"][0]
    assert burst["first_period"] in delicious("tag", burst["tag"], "--study", built.folder, "--json").stdout


def test_lobsters_has_its_known_bursts():
    bursts = find_trends(load(real("data/lobsters.csv.gz")).posts).bursts
    assert len(bursts) == 19
    assert bursts.filter(kind="passing")["tag"].to_list() == ["satire", "satire"]
    assert bursts.filter(tag="ai")["kind"].to_list() == ["debut", "debut"]
    bursts = bursts.filter(~pl.col("is_debut"))
    ai, satire = bursts.select("tag", "first_period", "last_period").head(2).rows()
    assert (ai[0], ai[1][:7], ai[2][:7]) == ("ai", "2017-07", "2017-07")
    assert satire[0] == "satire"
    assert "2017-03-27" <= satire[1] <= "2017-04-01" <= satire[2] <= "2017-04-02"


@pytest.mark.slow
def test_shuffled_times_leave_no_burst_in_19_of_20():
    posts = lobsters(real("data/lobsters.csv.gz"))
    assert sum(len(find_trends(with_times_shuffled(posts, seed)).bursts) > 0 for seed in range(20)) <= 1


@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(0, 3), st.integers(0, 23)), min_size=1),
    st.integers(0, 3),
)
def test_a_tag_is_tested_in_the_blocks_within_reach_of_enough_users(visits, reach):
    uses = TagUses.from_keys(
        pl.Series([(tag * 4 + user) * 24 + tick for tag, user, tick in visits]), user_count=4, periods=24
    )
    expected = [
        sum(
            len({u for t, u, tick in visits if t == tag and 0 <= block - tick // 4 <= reach}) >= 2
            for tag in (0, 1)
        )
        for block in range(6)
    ]
    assert uses.count_testable_tags(2, 4, reach, 6).tolist() == expected
