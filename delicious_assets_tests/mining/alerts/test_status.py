"""A decision finds its flag again, and only new evidence brings the flag back."""

from datetime import UTC, datetime

import polars as pl
import pytest

from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.study.reviews.flags import collect_flags
from delicious_assets.study.reviews.history import History, Review
from delicious_assets.study.reviews.status import with_status


def flag(users, posts=10, *, kind="ring", signs=(), day=1):
    return {
        "alert": users,
        "kind": kind,
        "ring": 1,
        "users": list(users),
        "posts": [posts] * len(users),
        "signs": list(signs),
        "last_active_at": datetime(2008, 1, day, tzinfo=UTC),
    }


def spammer(posts=100, signs=("one_site",)):
    return flag("a", posts, kind="account", signs=signs, day=posts // 10)


def history(*events):
    return History([Review.now(event, about) for event, about in events])


def status(now, *events):
    return (
        with_status(pl.DataFrame([now]), history(*events), AlertSettings())
        .select("status", "new_evidence")
        .row(0)
    )


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (flag("abc") | {"ring": 7}, ("cleared", None)),
        (flag("ab", 4), ("cleared", None)),
        (flag("abcd"), ("grown", "1 more member, 10 more posts")),
        (flag("abc", 11), ("grown", "3 more posts")),
        (flag("abc", 9, day=2), ("grown", "later posts")),
        (flag("az"), ("new", None)),
        (spammer(), ("new", None)),
    ],
)
def test_a_cleared_ring_returns_only_on_new_evidence(now, expected):
    assert status(now, ("cleared", flag("abc"))) == expected


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (spammer(125), ("confirmed", None)),
        (spammer(126), ("grown", "26 more posts")),
        (spammer(signs=["rate", "one_site"]), ("grown", "the new sign rate")),
    ],
)
def test_an_account_returns_with_a_quarter_more_posts_or_a_new_sign(now, expected):
    assert status(now, ("confirmed", spammer())) == expected


def test_the_latest_decision_that_covers_most_members_holds():
    events = [("confirmed", flag("abcd")), ("cleared", flag("abcd")), ("confirmed", flag("abz"))]
    assert status(flag("abcd"), *events) == ("cleared", None)
    assert status(flag("abz"), *events) == ("confirmed", None)
    assert status(flag("abcd"), ("cleared", flag("ab")), ("cleared", flag("cd")))[0] == "grown"


def test_a_flag_is_posted_once_and_again_only_after_a_decision():
    first, grown = flag("ab"), flag("abc")
    assert not history().is_posted(first)
    assert not history(("posted", flag("abcd"))).is_posted(flag("abxyz"))
    assert history(("posted", first)).is_posted(grown)
    assert not history(("posted", first), ("cleared", first)).is_posted(grown)
    assert not history(("cleared", first), ("posted", first)).is_posted(grown)
    assert history(("cleared", first), ("posted", grown)).is_posted(grown)


def test_a_ring_keeps_its_id_when_it_is_renumbered():
    def ids(*members):
        rings = pl.DataFrame({"ring": [1, 2], "users": members, "verdict": "Seen."})
        evidence = rings.explode("users").select(
            "ring", user_id="users", bookmark=pl.lit("x"), posted_at=datetime(2008, 1, 1, tzinfo=UTC)
        )
        nobody = pl.DataFrame([spammer()]).select(
            "signs", "last_active_at", user_id="alert", posts=1, reason="alert", is_flagged=False
        )
        return collect_flags(rings, evidence, nobody).pl().sort("ring")["alert"].to_list()

    one, two = ids(["a", "b, c"], ["a", "b", "c"])
    assert one != two
    assert ids(["c", "b", "a"], ["a", "b, c"]) == [two, one]
