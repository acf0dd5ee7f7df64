from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from scipy import stats

from delicious_assets.compute.engine import sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.cohorts import report
from delicious_assets.mining.cohorts.joining import cohort_posts
from delicious_assets.mining.cohorts.retention import cohort_retention
from delicious_assets.mining.cohorts.settings import CohortSettings

START = datetime(2010, 1, 1, tzinfo=UTC)


def posts_on(days_by_user):
    rows = [(str(user), START + timedelta(days=day)) for user, days in days_by_user.items() for day in days]
    posts = pl.DataFrame(rows, schema=["user_id", "posted_at"], orient="row")
    return posts.with_columns(month=pl.col("posted_at").dt.strftime("%Y-%m"))


def histories(end):
    """Users who join over four years, and post with pauses that are often short and sometimes years long."""
    rng = np.random.default_rng(0)
    days = {user: rng.uniform(0, 1460) + np.cumsum([0, *rng.lognormal(3, 1.6, 60)]) for user in range(400)}
    return {user: own[own < end].tolist() for user, own in days.items() if own[0] < end}


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
def test_retention_and_its_interval_agree_with_scipys_kaplan_meier():
    days = histories(1700)
    end, curves = max(map(max, days.values())), cohort_retention(posts_on(days))
    assert curves["cohort"].unique(maintain_order=True).to_list() == ["2010", "2011", "2012", "2013"]
    for (cohort,), curve in curves.group_by("cohort"):
        left, stayed = [], []
        for own in days.values():
            if str((START + timedelta(days=own[0])).year) == cohort:
                last = next((a for a, b in pairwise([*own, end]) if b - a > 180), None)
                stayed += [end - 180 - own[0]] * (last is None)
                left += [] if last is None else [last - own[0]]
        survival = stats.ecdf(stats.CensoredData(left, right=stayed)).sf
        interval = survival.confidence_interval(method="log-log")
        assert curve["users"][0] == len(left) + len(stayed)
        for column, expected in {"retained": survival, "low": interval.low, "high": interval.high}.items():
            # SciPy has no interval once everybody has left.
            known = curve if column == "retained" else curve.filter(pl.col("retained") > 0)
            assert known[column].to_numpy() == pytest.approx(expected.evaluate(known["days"]), abs=1e-4)
    assert stayed


def test_cutting_the_data_leaves_an_old_cohort_alone_though_its_last_posts_change():
    def after_a_year(end):
        days = histories(end)
        by_last_post = np.mean([own[-1] - own[0] > 365 for own in days.values() if own[0] < 365])
        return cohort_retention(posts_on(days)).filter(cohort="2010", days=365)[
            "retained"
        ].item(), by_last_post

    (cut, cut_by_last_post), (whole, whole_by_last_post) = after_a_year(800), after_a_year(3000)
    assert cut == pytest.approx(whole, abs=0.02)
    assert whole_by_last_post - cut_by_last_post > 0.1


def test_a_cohort_in_which_all_stay_or_all_leave_has_the_exact_interval():
    days = {n: range(0, 1100, 50) for n in range(10)} | {f"once{n}": [400] for n in range(10)}
    year = cohort_retention(posts_on(days)).filter(days=365)
    assert year.select("retained", "low", "high").to_numpy() == pytest.approx(
        np.array([(1, 0.6915, 1), (0, 0, 0.3085)]), abs=1e-4
    )
    assert list(report.retention_of_cohorts.make(sql("FROM t", t=year))) == [
        "Of the 10 users who first posted in 2011, 0% kept posting for a year "
        "with no break of over 180 days.",
        "The 95% interval is 0% to 31%. Of those who began earlier, 100% did.",
    ]


def test_a_short_study_says_why_it_has_no_retention_and_a_shorter_silence_gives_weekly_cohorts():
    posts = posts_on({n: range(4, 45, 1 + n) for n in range(12)})
    with pytest.raises(TooLittleData, match=r"silence of 180 days \(cohorts.silence_days\)"):
        cohort_retention(posts)
    week = cohort_retention(posts, settings=CohortSettings(silence_days=6)).filter(days=7)
    assert week.select("cohort", "retained").rows() == [("2010-W01", 0.5)]


@pytest.mark.parametrize(
    ("last_day", "first", "last"),
    [
        (800, "2010", "2012"),
        (200, "2010-01", "2010-07"),
        (40, "2009-W53", "2010-W06"),
        (3, "2010-01-01", "2010-01-04"),
    ],
)
def test_posts_are_divided_by_when_their_authors_joined(last_day, first, last):
    posts = posts_on({"old": [0, last_day], "new": [last_day] * 3})
    assert sorted(cohort_posts(posts).pl().rows()) == [
        (first, first, 1, 1, 1),
        (last, first, 1, 1, 0.25),
        (last, last, 1, 3, 0.75),
    ]


def test_the_report_has_the_finding_and_both_figures(built):
    assert "kept posting for a year" in " ".join(built.table("report").filter(section="cohorts")["sentence"])
    assert all(
        f'<figure id="{name}">' in built.report.read_text()
        for name in ("retention_curves", "posts_by_cohort")
    )
