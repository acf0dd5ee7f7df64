"""The rankings against their definitions, written out in plain Python."""

from collections import Counter
from datetime import UTC, datetime

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from delicious_assets.mining.popularity.ranking import rankings
from delicious_assets.semantics.by_network import frame_fields
from delicious_assets.synthetic import community

users = st.sampled_from("pqrstu")
saves = st.dictionaries(
    st.tuples(users, st.sampled_from("xyz")),
    st.tuples(st.sets(st.sampled_from("abcde")).map(sorted), st.integers(1, 3)),
    min_size=1,
)


def most_used(tag_lists, top):
    uses = Counter(tag for tags in tag_lists for tag in tags)
    return sorted(uses, key=lambda tag: (-uses[tag], tag))[:top]


def test_rankings_are_the_same_in_any_amount_of_memory(small_blocks):
    made = community(users=150, months=36)
    posts, follows = made.posts, made.follows
    whole = rankings(posts, follows)
    with small_blocks(20 * len(posts)):
        in_shares = rankings(posts, follows)
    for name, table in frame_fields(whole).items():
        assert_frame_equal(getattr(in_shares, name), table)


@settings(max_examples=12)
@given(saves, st.sets(st.tuples(users, users).filter(lambda pair: pair[0] != pair[1])))
def test_rankings_equal_their_definitions(saves, follows):
    rows = [
        (u, b, tags, datetime(2008, m, 1, tzinfo=UTC), f"2008-0{m}") for (u, b), (tags, m) in saves.items()
    ]
    columns = ["user_id", "bookmark", "tags", "posted_at", "month"]
    posts = pl.DataFrame(rows, columns, schema_overrides={"tags": pl.List(pl.String)}, orient="row")
    pairs = pl.DataFrame(list(follows), {"fan_id": pl.String, "user_id": pl.String}, orient="row")
    found = rankings(posts, pairs, early=2)

    has_company = len({user for user, _ in saves}) > 1
    fans = Counter(user for _, user in follows)
    assert set(found.users["user_id"]) == {user for user, _ in saves}.union(*follows)
    for user in found.users.to_dicts():
        own = [row for row in rows if row[0] == user["user_id"]]
        earlier = [sum(other[1] == row[1] and other[3] < row[3] for other in rows) for row in own]
        assert (user["fans"], user["posts"]) == (fans[user["user_id"]], len(own))
        assert user["rank"] == 1 + sum(count > user["fans"] for count in fans.values())
        assert user["early_adoptions"] == has_company * sum(count < 2 for count in earlier)
        assert user["top_tags"] == most_used([row[2] for row in own], 3)
    for bookmark in found.bookmarks.to_dicts():
        own = [row[2] for row in rows if row[1] == bookmark["bookmark"]]
        assert (bookmark["users"], bookmark["top_tags"]) == (len(own), most_used(own, 5))
    for tag, *counts in found.tags.rows():
        own = [row for row in rows if tag in row[2]]
        by_user = sorted(Counter(row[0] for row in own).values())
        assert counts == [len(own), len({row[1] for row in own}), len(by_user), sum(by_user[:-1])]
