from datetime import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from delicious_assets import load
from delicious_assets.common.counts import monthly_activity, monthly_tags
from delicious_assets.compute.periods import parse_period
from delicious_assets.errors import InputError
from delicious_assets.mining.cohorts.retention import cohort_retention
from delicious_assets.mining.periods import wording
from delicious_assets.mining.periods.changes import PeriodPair
from delicious_assets.sources.merge import with_month
from delicious_assets_tests.mining.periods import controls
from delicious_assets_tests.real import real


@pytest.fixture(scope="module")
def tastes():
    return controls.tastes(np.random.default_rng(0))


def dated(rows, zone="UTC"):
    """Posts from rows of (user, tags, time in UTC)."""
    posts = [
        (user, str(n), tags, datetime.fromisoformat(f"{at}Z" if "T" in at else f"{at}T12Z"))
        for n, (user, tags, at) in enumerate(rows)
    ]
    return with_month(
        pl.DataFrame(posts, schema=["user_id", "bookmark", "tags", "posted_at"], orient="row"), zone
    ).pl()


def pair_of(posts, earlier, later, zone="UTC", **tables):
    return PeriodPair(posts, parse_period(earlier, zone), parse_period(later, zone), **tables)


def by_name(changes):
    return {row[changes.columns[0]]: row for row in changes.rows(named=True)}


def test_the_parts_are_those_worked_out_on_paper():
    earlier = [("stays", ["a"]), ("stays", []), ("leaves", ["a"]), ("leaves", ["a"])]
    later = [("stays", ["a"]), ("stays", ["a"]), ("stays", ["a"]), ("new", []), ("back", ["a"])]
    rows = (
        [("back", [], "2000-01-01")]
        + [(*p, "2001-01-01") for p in earlier]
        + [(*p, "2003-01-01") for p in later]
    )
    pair = pair_of(dated([*rows, ("new", [], "2002-01-01")]), "2001", "2003")
    # The share goes from 0.75 to 0.8, and "stays" from half of the posts to 0.6 of them.
    expected = {
        "change": 0.05,
        "within": 0.55 * (1 - 0.5),
        "between": 0.1 * (0.75 - 0.775),
        "entry": 0.4 * (0.5 - 0.775),
        "exit": -0.5 * (1 - 0.775),
        "newcomers": 0.2 * (0 - 0.775),
        "turnover": -0.2225,
    }
    assert pair.tag_changes().select(*expected).row(0, named=True) == pytest.approx(expected)
    assert pair.user_groups().rows() == [
        ("continuing", 1, 2, 3),
        ("newcomers", 1, 0, 1),
        ("returning", 1, 0, 1),
        ("departed", 1, 2, 0),
    ]


def test_the_interval_is_that_of_leaving_out_each_user_and_the_parts_add_up():
    rng = np.random.default_rng(1)
    posts = controls.plant(controls.tastes(rng, users=30, tags=5), "within", "t0", rng)
    changes = controls.as_pair(posts).tag_changes()
    users, is_later = posts["user_id"].to_numpy(), posts["is_later"].to_numpy()
    for tag, row in by_name(changes).items():
        has = posts["tags"].list.contains(tag).to_numpy()
        without = [
            has[is_later & (users != u)].mean() - has[~is_later & (users != u)].mean() for u in set(users)
        ]
        margin, change = 1.96 * np.sqrt(29 * np.var(without)), has[is_later].mean() - has[~is_later].mean()
        assert (row["low"], row["high"]) == pytest.approx((change - margin, change + margin))
        assert row["within"] + row["between"] + row["entry"] + row["exit"] == pytest.approx(change)
    assert changes.equals(controls.as_pair(posts.reverse()).tag_changes())


def test_random_splits_of_users_give_a_twentieth_of_false_alarms_where_the_binomial_gives_far_more(tastes):
    rng = np.random.default_rng(2)
    splits = [controls.as_pair(controls.split_users(tastes, rng)).tag_changes() for _ in range(12)]
    jackknife, binomial = pl.concat(map(controls.false_alarms, splits)).mean().row(0)
    assert 0.025 < jackknife < 0.075
    assert binomial > 3 * jackknife
    assert sum((changes["q_value"] <= 0.05).any() for changes in splits) <= 2


def test_a_tag_that_a_small_period_happens_to_lack_has_not_changed(tastes):
    changes = controls.as_pair(controls.split_users(tastes, np.random.default_rng(3), 0.03)).tag_changes()
    assert len(changes.filter(pl.col("high") < 0, posts_after=0)) >= 3
    assert changes["q_value"].min() > 0.05


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("within", "mostly from continuing users changing what they post"),
        ("between", "mostly from continuing users posting more or less"),
        ("entry", "Newcomers drove the change."),
        ("exit", "mostly from users who left"),
        ("new vocabulary", "1 tag is new vocabulary, which need not mean a new interest: “t0”."),
    ],
)
def test_a_planted_change_is_attributed_to_its_cause(tastes, kind, words):
    pair = controls.as_pair(controls.plant(tastes, kind, "t0", np.random.default_rng(4), size=0.1))
    tags = pair.tag_changes()
    assert controls.attributed_cause(by_name(tags)["t0"]) == kind
    assert words in " ".join(
        [*wording.describe_changes(tags, "tag"), *wording.describe_causes(tags, pair.user_groups())]
    )


def test_a_change_that_all_users_share_is_not_put_down_to_newcomers_however_many_they_are():
    users = {False: range(100), True: range(80, 180)}
    rows = [
        (f"u{u}", ["a"] if n <= later else [], later)
        for later in users
        for u in users[later]
        for n in range(4)
    ]
    pair = controls.as_pair(pl.DataFrame(rows, schema=["user_id", "tags", "is_later"], orient="row"))
    verdict, _, baseline = wording.describe_causes(pair.tag_changes(), pair.user_groups())
    assert "did not drive the change alone" in verdict
    assert baseline.count("80%") == 2


def test_a_tag_is_new_only_if_it_was_not_in_use_by_the_end_of_the_earlier_period():
    tags = ["dormant", "this_month", "stray", "rare", "new"]
    rows = [("a", ["dormant"], "2019-05-01")] * 9 + [("a", ["this_month"], "2021-06-01")] * 9
    rows += (
        [("a", ["stray"], "2021-06-08")]
        + [("a", ["rare"], "2021-06-08")] * 5
        + [("b", [], "2021-06-08")] * 600
    )
    posts = dated(rows + [("b", tags, "2021-06-15")] * 3)
    pair = pair_of(posts, "2021-W23", "2021-W24")
    assert set(pair.tag_changes().filter("is_new")["tag"]) == {"stray", "new"}
    quick = pair_of(posts, "2021-W23", "2021-W24", monthly_activity=monthly_activity(posts))
    assert_frame_equal(quick.tag_changes(monthly_tags(posts)), pair.tag_changes())


def test_a_post_counts_once_for_a_topic():
    posts = dated(
        [("a", ["x", "y"], "2001-01-01"), ("a", ["z"], "2001-01-01"), ("b", ["x", "z"], "2002-01-01")]
    )
    topics = pl.DataFrame({"tag": ["x", "y", "z"], "topic": [1, 1, 2]})
    changes = pair_of(posts, "2001", "2002").topic_changes(topics, new_tags=[])
    assert changes.select("topic", "share_before", "share_after").rows() == [(1, 0.5, 1), (2, 0.5, 1)]


def test_a_topic_that_grew_through_a_new_tag_says_so():
    rows = [(f"u{u}", tags, "2001-01-01") for u in range(20) for tags in (["x"], [], [], [])]
    rows += [
        (f"u{u}", tags, "2002-01-01") for u in range(20) for tags in (["x", "new"], ["new"], ["new"], [])
    ]
    topics = pl.DataFrame({"tag": ["x", "new"], "topic": "t"})
    changes = pair_of(dated(rows), "2001", "2002").topic_changes(topics, new_tags=["new"])
    assert list(wording.describe_changes(changes, "topic")) == [
        "1 topic gained share of the posts: “t” (from 25.0% to 75.0%, or 25.0% without new tags)."
    ]


def test_periods_are_cut_in_the_time_zone_and_one_user_gives_no_interval():
    posts = dated([("a", ["x"], "2020-12-31T22:59"), ("a", ["y"], "2020-12-31T23:00")], "Europe/Madrid")
    changes = pair_of(posts, "2020", "2021", "Europe/Madrid").tag_changes()
    assert changes.select("tag", "change", "low", "q_value").rows() == [
        ("x", -1, None, None),
        ("y", 1, None, None),
    ]


@pytest.mark.parametrize(
    ("earlier", "later", "words"),
    [
        ("2001", "2001-06", "overlap"),
        ("2001", "2001", "overlap.* such as 2000 and 2001"),
        ("2003", "2001", "earlier period first"),
        ("2001", "2002", "no posts in 2002. The posts run from 2001-06-01 to 2003-02-01"),
    ],
)
def test_periods_that_cannot_be_compared_are_refused(earlier, later, words):
    with pytest.raises(InputError, match=words):
        pair_of(dated([("a", [], "2001-06-01"), ("a", [], "2003-02-01")]), earlier, later)


def test_lobsters_has_its_known_changes_and_retention():
    posts = load(real("data/lobsters.csv.gz")).posts
    pair = pair_of(posts, "2015", "2020")
    assert pair.activity.select("n1", "n2").sum().row(0) == (6_755, 11_707)
    tags = by_name(pair.tag_changes())
    for tag, points in {"programming": (-8.14, -13.05, -3.22), "historical": (5.67, 3.82, 7.53)}.items():
        assert [100 * tags[tag][end] for end in ("change", "low", "high")] == pytest.approx(points, abs=0.005)
        assert tags[tag]["is_new"] == (tag == "historical")
    assert (tags["rust"]["change"], tags["rust"]["within"]) == pytest.approx((0.02178, 0.01448), abs=5e-6)
    year = by_name(cohort_retention(posts).filter(days=365))
    assert [(year[c]["users"], round(year[c]["retained"], 3)) for c in ("2015", "2020")] == [
        (409, 0.127),
        (636, 0.096),
    ]
