"""A decision finds its flag again, and only new evidence brings the flag back."""

from datetime import UTC, datetime, timedelta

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
        "rank": 1,
        "reason": "Seen.",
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


def collected(rings, accounts=()):
    """Rank rings of (users, posts of each, q_value), and accounts of (user, seconds of each post, signs)."""
    start = datetime(2008, 1, 1, tzinfo=UTC)
    ring_rows = [(n, users, "Seen.", q, 5.0) for n, (users, _, q) in enumerate(rings, start=1)]
    evidence = [
        (n, user, str(post), start)
        for n, (users, posts, _) in enumerate(rings, start=1)
        for user in users
        for post in range(posts)
    ]
    accounts = [*accounts, ("importer", [0, 1], [])]
    spam = [(user, len(times), signs, "Seen.", start, bool(signs)) for user, times, signs in accounts]
    posts = [(user, start + timedelta(seconds=time)) for user, times, _ in accounts for time in times]

    def frame(rows, columns):
        return pl.DataFrame(rows, columns.split(), orient="row").cast({pl.List(pl.Null): pl.List(pl.String)})

    return collect_flags(
        frame(ring_rows, "ring users verdict q_value median_gap_seconds"),
        frame(evidence, "ring user_id bookmark posted_at").with_columns(message_id=pl.lit(None, pl.String)),
        frame(spam, "user_id posts signs reason last_active_at is_flagged"),
        frame(posts, "user_id posted_at"),
    ).pl()


def test_a_ring_keeps_its_id_when_it_is_renumbered():
    def ids(*members):
        return collected([(users, 1, 0.01) for users in members]).sort("ring")["alert"].to_list()

    one, two = ids(["a", "b, c"], ["a", "b", "c"])
    assert one != two
    assert ids(["c", "b", "a"], ["a", "b, c"]) == [two, one]


def test_rings_and_accounts_are_ranked_together_by_posts_times_certainty():
    rings = [(["a", "b"], 3, 0.0), (["c", "d"], 5, 0.01), (["e", "f"], 4, 1e-8), (["g", "h"], 400, 1e-18)]
    accounts = [("spammer", range(1000), ["rate"]), ("small", [0, 2, 4, 64], ["rate", "one_site"])]
    flags = with_status(collected(rings, accounts), history(), AlertSettings())
    # The products are 720, 500, 6.4, 5.96, 5 and 3.
    assert [users[0] for users in flags["users"]] == ["g", "spammer", "e", "a", "c", "small"]
    assert flags["rank"].to_list() == [1, 2, 3, 4, 5, 6]
    assert flags["certainty"].to_list() == pytest.approx([0.9, 0.5, 0.8, 300 / 302, 0.5, 0.75])
    assert flags["median_gap_seconds"].to_list() == [5, 1, 5, 5, 5, 2]


def test_each_undo_takes_back_one_decision_and_none_if_its_line_was_deleted():
    ring = flag("abc")
    cleared, confirmed = (Review.now(event, ring) for event in ("cleared", "confirmed"))
    undo = confirmed.undone_now("", "ann")
    assert History([cleared, confirmed, undo]).find_decision(flag("abcd")) is cleared
    assert History([cleared, confirmed, undo, cleared.undone_now("", "")]).find_decision(ring) is None
    older = cleared.model_copy(update={"at": cleared.at - timedelta(days=1)})
    assert History([older, undo]).find_decision(ring) is older
