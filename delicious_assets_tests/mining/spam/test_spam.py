from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from delicious_assets import load
from delicious_assets.compute.months import months_of, no_cache
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.spam import find_spam
from delicious_assets.mining.spam.sites import SiteCounter
from delicious_assets_tests.mining.spam.planted import (
    DAY,
    FLOOD,
    IMPORTS,
    SPAM,
    Kind,
    account,
    every,
    with_accounts,
)
from delicious_assets_tests.real import real

START = datetime(2008, 1, 1, tzinfo=UTC)
KINDS = {name: kind for name, (kind, _) in SPAM.items()} | IMPORTS
PEOPLE = pl.concat(account(f"person{n}", Kind(40), START, seed=500 + n) for n in range(20))
MIXED = with_accounts(PEOPLE, KINDS)


def flagged(posts, *tables, **settings):
    found = find_spam(posts, *tables, **settings).accounts.filter("is_flagged")
    return dict(found.select("user_id", "signs").rows())


@pytest.fixture(scope="module")
def found():
    return find_spam(MIXED).accounts


def test_each_planted_account_is_flagged_for_its_own_signs_and_nobody_else(found):
    signs = dict(found.filter("is_flagged").select("user_id", "signs").rows())
    assert signs == {name: expected for name, (_, expected) in SPAM.items()}


def test_imports_are_listed_and_not_flagged(found):
    imports = found.filter(~pl.col("is_flagged"))
    assert dict(imports.select("user_id", "flood_posts").rows()) == {n: k.posts for n, k in IMPORTS.items()}
    assert imports["reason"].str.contains("import of old bookmarks").all()


def test_reasons_give_the_planted_figures(found):
    reasons = dict(found.select("user_id", "reason").rows())
    assert reasons["flood"] == (
        "Made 1,000 posts in 33 minutes. Linked to offers0.example.com in all its 1,000 posts; no other "
        "account links there. Put the same 3 tags (“casino”, “loans”, “pills”) on all its 1,000 posts."
    )
    assert "in all those 60 posts" in reasons["flood from a hijacked account"]
    assert reasons["every ten minutes"] == "Posted 60 times on a steady beat, every 10 minutes."
    assert reasons["floods on six days"] == "Made 300 posts in floods, seconds apart, on 6 days."
    assert reasons["one post of 500 tags"] == "Stuffed its only post with 500 tags."


def test_nobody_is_flagged_once_the_posts_are_dealt_out_at_random():
    posts = with_accounts(PEOPLE, {name: kind for name, kind in KINDS.items() if 30 < kind.posts <= 60})
    assert len(flagged(posts)) == 5
    assert flagged(posts.with_columns(pl.col("user_id").shuffle(seed=0))) == {}


def test_row_order_and_memory_change_nothing(found, small_blocks):
    with small_blocks(200_000):
        assert find_spam(MIXED.sample(fraction=1, shuffle=True, seed=0)).accounts.equals(found)


@pytest.mark.parametrize(
    ("tick", "zone"), [("1d", "UTC"), ("1d", "Asia/Kathmandu"), ("1mo", "Europe/Madrid")]
)
def test_a_coarse_clock_is_neither_a_flood_nor_a_beat(tick, zone):
    busy = {"daily": Kind(200, every(DAY)), "busy": Kind(1500, every(1200, 0.9))}
    stamp = pl.col("posted_at").dt.convert_time_zone(zone).dt.truncate(tick).dt.convert_time_zone("UTC")
    coarse = with_accounts(PEOPLE, busy).with_columns(stamp)
    result = find_spam(coarse)
    assert result.accounts.is_empty()
    assert "no exact time" in result.notes["accounts"]
    # An account with exact times is judged by them, whatever the others have.
    assert flagged(with_accounts(coarse, {"bot": Kind(60, every(600))})) == {"bot": ["regularity"]}


def test_a_bot_on_the_full_hour_is_no_coarse_clock():
    bot = account("bot", Kind(60, every(DAY)), START)
    at_nine = bot.with_columns(pl.col("posted_at").dt.truncate("1d").dt.offset_by("9h"))
    assert flagged(pl.concat([PEOPLE, at_nine])) == {"bot": ["regularity"]}


def linking(users, address, posts=40, gap=DAY):
    """Accounts whose posts all go to an address, in which {} is the post's number."""
    rows = pl.concat(account(user, Kind(posts, every(gap, 0.9)), START, n) for n, user in enumerate(users))
    return rows.with_columns(bookmark=pl.format(address, pl.int_range(pl.len())))


def test_a_site_is_pushed_only_if_few_others_care_for_it():
    gang = linking(["a", "b", "c", "d"], "https://WWW.Videos.example/{}")
    assert flagged(pl.concat([PEOPLE, gang])) == {user: ["one_site"] for user in "abcd"}
    others = linking(["x", "y", "z"], "http://me@videos.example:80?v={}", posts=1)
    assert flagged(pl.concat([PEOPLE, gang, others])) == {}
    # A community of one site, such as a forum's own questions.
    assert flagged(gang) == {}


def test_an_author_with_a_reader_and_a_poster_of_statuses_push_nothing():
    author = linking(["author"], "https://blog.example/{}", gap=14 * DAY)
    reader = linking(["reader"], "https://blog.example/old/{}", posts=1)
    statuses = load(linking(["ann"], "https://social.example/@ann/{}").drop("month")).posts
    statuses = statuses.select(PEOPLE.columns)
    assert flagged(pl.concat([PEOPLE, author, reader, statuses])) == {}
    assert flagged(pl.concat([PEOPLE, author])) == {"author": ["one_site"]}


def test_statuses_push_no_site_whatever_their_software_and_links_still_do():
    addresses = {
        "ann@pixels.example": "https://pixels.example/p/ann/{}",
        "cy@bridge.example": "https://relay.example/convert/ap/at://did:plc:cy/app.bsky.feed.post/{}",
        "di": "https://twitter.com/di/status/{}",
        "ed@unknown.example": "https://unknown.example/?entry={}",
        "seller@pixels.example": "https://shop.example/{}",
    }
    rows = pl.concat([PEOPLE, *(linking([user], address) for user, address in addresses.items())])
    found = load(rows.drop("month"))
    assert flagged(found.posts, found.titles) == {"seller@pixels.example": ["one_site"]}


@given(st.lists(st.tuples(*(st.integers(0, most) for most in (2, 3, 2, 12))), min_size=1, max_size=20))
def test_every_site_that_takes_an_account_s_share_is_in_question_with_all_its_users(counts):
    rows = [
        (f"u{user}", f"https://s{site}.example/{n}", f"2008-0{month + 1}")
        for user, site, month, posts in counts
        for n in range(posts + 1)
    ]
    posts = pl.DataFrame(rows, ["user_id", "bookmark", "month"], orient="row")
    use = Counter((user, bookmark.split("/")[2]) for user, bookmark, _ in rows)
    judged = posts.group_by("user_id").agg(needed=pl.len() * 0.51)
    needed, no_titles = dict(judged.rows()), pl.DataFrame(schema={"bookmark": str, "url": str})
    taken = {site for (user, site), n in use.items() if n >= needed[user]} | {"s3.example"}
    found = (
        SiteCounter(posts.with_columns(stated_site=pl.lit(None, str)), months_of(posts), no_titles, no_cache)
        .count_candidate_sites(judged, pl.Series(["s3.example"]))
        .pl()
    )
    assert {row for row in found.rows() if row[1] in taken} == {
        (*pair, n) for pair, n in use.items() if pair[1] in taken
    }


def test_bookmarks_that_are_ids_are_judged_by_their_addresses():
    posts = with_accounts(PEOPLE, {"seller": Kind(50, own_site=1)}).with_row_index("id").cast({"id": str})
    titles = posts.select(bookmark="id", url="bookmark")
    posts = posts.with_columns(bookmark="id")
    assert flagged(posts, titles) == {"seller": ["one_site"]}
    assert "No bookmark has a web address" in find_spam(posts).notes["accounts"]


def test_many_tags_are_no_stuffing_where_everyone_gives_many():
    stuffer = SPAM["stuffed tags"][0]
    assert flagged(pl.concat(account(f"u{n}", stuffer, START, n) for n in range(5))) == {}


def test_one_person_s_export_is_not_judged():
    with pytest.raises(TooLittleData, match="no other account"):
        find_spam(account("me", replace(FLOOD, posts=50), START))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hetrec2011-lastfm-2k.zip", "lobsters.csv.gz"])
def test_at_most_1_in_500_real_accounts_is_flagged_beside_every_planted_one(name):
    data = load(real(f"data/{name}"))
    found = flagged(with_accounts(data.posts, KINDS), data.titles).keys()
    assert found & KINDS.keys() == SPAM.keys()
    assert len(found - SPAM.keys()) <= data.posts["user_id"].n_unique() / 500
