"""A ring's summary says no more than its evidence shows, whatever the members have in common."""

from itertools import combinations

import polars as pl
import pytest

from delicious_assets.common.counts import monthly_activity
from delicious_assets.compute.engine import sql
from delicious_assets.mining.collusion.census import take_census
from delicious_assets.mining.collusion.rings import describe_rings
from delicious_assets_tests.chatter import HOUR, as_messages, message, posts_of

USERS = list("abcde")


def summary(waves, *, flagged=None, others=()):
    """Describe a ring from its waves, each (kind, item, members in order, more fields of their messages)."""
    rows = [
        {"ring": 1, "wave": wave, "kind": kind, "item": item, "place": place, "members": len(members)}
        | {"savers": len(members), "sent": message(user, wave * HOUR + place, **more)}
        for wave, (kind, item, members, more) in enumerate(waves, 1)
        for place, user in enumerate(members, 1)
    ]
    messages = as_messages([*(row.pop("sent") for row in rows), *others]).with_columns(
        sites=pl.col("links").list.eval(pl.element().str.extract("//([^/]+)"))
    )
    posted = messages.select(
        "user_id", "message_id", "posted_at", "month", bookmark=pl.col("bookmarks").list.first()
    )
    evidence = pl.DataFrame(rows).hstack(posted[: len(rows)])
    flagged = flagged or list(combinations(sorted(set(evidence["user_id"])), 2))
    numbers = {"ring": 1, "p_value": 0.0, "q_value": 0.0, "mean_jaccard": 1.0, "taste": 1.0, "within_hour": 1}
    pairs = pl.DataFrame(flagged, ["user_a", "user_b"], orient="row").with_columns(
        is_flagged=True, time_scale=pl.lit("1 minute"), median_gap_seconds=3.0, **numbers
    )
    posts = posts_of(messages)
    census = take_census(monthly_activity(posts))
    rings = describe_rings(pairs, sql("FROM t", t=evidence), posts, messages, census, None, None, None)
    return rings.row(0, named=True)


def link(number, members, site="shop.example", **more):
    address = f"https://{site}/{number}"
    return "link", address, members, {"links": [address], **more}


def test_a_chain_of_pairs_is_not_said_to_have_acted_as_one():
    chain = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")]
    waves = [link(n, pair) for n, pair in enumerate(chain * 2)] + [link(8, USERS)]
    ring = summary(waves, flagged=chain)
    assert ring["median_members"] == 2
    assert ring["verdict"].startswith("5 accounts shared 9 links (a typical one was posted by 2 of them), on")
    assert "beyond chance for 4 of the 10 pairs of them" in ring["verdict"]
    # "a" led three waves of the nine, which is the most.
    assert (ring["first_mover"], "was first" in ring["verdict"]) == ("a", False)


def test_a_site_is_given_with_its_share_and_a_rare_site_or_tag_is_not_said_to_be_pushed():
    waves = [link(n, "ab", tags=["often"] * (n < 3)) for n in range(9)]
    waves.append(link(9, "ab", "rare.example", tags=["once"]))
    others = [message("a", 99 * HOUR, links=["https://shop.example/0"]), message("b", 99 * HOUR, "Hello")]
    ring = summary(waves, others=others)
    assert ring["top_domains"] == ["shop.example", "rare.example"]
    assert ring["pushes"] == "“shop.example” (site, 90%), “often” (tag, 30%)"
    assert (
        "18 of these 20 messages link to the site “shop.example”. 19 of the 22 messages that the study has "
        "from these accounts link to “shop.example”. The tag “often” is on 30% of the messages in evidence."
    ) in ring["verdict"]


@pytest.mark.parametrize(
    ("items", "said"),
    [
        ([("image", "x"), ("image", "y"), ("repost", "r")], "the same 2 images and 1 repost, on"),
        ([("text", None), ("text", None)], "the same 2 texts (word for word or nearly), on"),
        ([("tags", "buy, coin")] * 4, "the same rare set of tags, in 4 waves, on"),
        ([("link", "x"), ("link", "x"), ("link", "y")], "the same 2 links, in 3 waves, on"),
    ],
)
def test_each_kind_of_item_is_named_and_counted_once(items, said):
    ring = summary([(kind, item or "", "abc", {}) for kind, item in items])
    assert ring["verdict"].startswith(f"3 accounts all posted {said}")
    assert ring["pushes"] is None
