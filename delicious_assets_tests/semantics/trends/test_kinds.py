import polars as pl
import pytest

from delicious_assets.compute.engine import sql
from delicious_assets.semantics.trends import find_trends
from delicious_assets.semantics.trends.report import strongest_burst
from delicious_assets_tests.semantics.trends.changes import grown, with_uses
from delicious_assets_tests.semantics.trends.test_trends import PLANTED, STEADY, USERS, day, steady_site


def first_kinds(posts):
    bursts = find_trends(posts).bursts.sort("started_at")
    return dict(bursts.unique("tag", keep="first").select("tag", "kind").rows())


def with_each_kind(days, stamp):
    """Four tags surge: one falls back, one stays up, one is new, and one surges at the very end."""
    posts, middle = steady_site(days), days * 0.55
    for tag, start in {"t39": middle, "t38": middle, "new": middle, "t37": days * 0.97}.items():
        posts = with_uses(posts, tag, USERS[:60], day(start), days / 400)
    for tag in ("t38", "new"):
        posts = with_uses(posts, tag, USERS[60:260], day(middle), days - middle)
    return posts.with_columns(pl.col("posted_at").dt.truncate(stamp))


@pytest.mark.parametrize(("days", "stamp"), [(50, "1s"), (730, "1s"), (1460, "1mo")])
def test_each_planted_kind_is_recognised_on_every_clock(days, stamp):
    kinds = {"t39": "passing", "t38": "lasting", "new": "debut", "t37": "too_early"}
    assert first_kinds(with_each_kind(days, stamp)) == kinds


@pytest.mark.parametrize(("days", "kind"), [(599, "too_early"), (600, "passing")])
def test_a_burst_is_judged_once_196_days_have_followed_its_last(days, kind):
    assert first_kinds(PLANTED.filter(pl.col("posted_at") < day(days))) == {"t39": kind}


@pytest.mark.parametrize(("first_use", "kind"), [(344, "debut"), (343, "passing"), (100, "passing")])
def test_a_debut_is_of_a_tag_first_used_at_most_56_days_before(first_use, kind):
    posts = with_uses(with_uses(STEADY, "new", USERS[:30], day(400), 1), "new", ["early"], day(first_use), 1)
    assert first_kinds(posts) == {"new": kind}


def test_an_old_tag_s_burst_in_the_first_weeks_of_the_data_is_no_debut():
    assert first_kinds(with_uses(STEADY, "t20", USERS[:40], day(30), 1)) == {"t20": "passing"}


def test_neither_the_site_s_growth_nor_one_user_s_habit_makes_a_burst_last():
    posts = grown(STEADY, day(420), 4, by_new_users=True)
    posts = with_uses(with_uses(posts, "t39", USERS[:15], day(400), 4), "t39", ["fan"] * 600, day(404), 300)
    assert first_kinds(posts) == {"t39": "passing"}


def test_the_report_calls_only_a_passing_surge_a_burst():
    bursts = find_trends(with_each_kind(730, "1s")).bursts
    for kind in ("debut", "lasting", "too_early", "passing"):
        sentences = " ".join(strongest_burst.make(sql("FROM t", t=bursts.filter(kind=kind))))
        assert ("burst" in sentences) == (kind == "passing")
    assert "“t39”" in next(strongest_burst.make(sql("FROM t", t=bursts)))
