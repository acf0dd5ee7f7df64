"""Campaigns and innocent habits among synthetic messages."""

from functools import cache
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from delicious_assets.mining.collusion import find_collusion
from delicious_assets.mining.collusion.grouping import group_pairs
from delicious_assets.sources import load
from delicious_assets_tests import chatter
from delicious_assets_tests.chatter import DAY, HOUR, as_messages, campaign, message, search, sentence
from delicious_assets_tests.planting import co_sharing_pairs
from delicious_assets_tests.real import real

NEW = [f"new-{i}" for i in range(10)]
USERS = [f"u{i}" for i in range(300)]


@cache
def background(users=50, has_text=True):
    return chatter.ordinary_users(np.random.default_rng(users), users, has_text=has_text)


@pytest.fixture
def random():
    return np.random.default_rng(1)


def rings(rows):
    return sorted(search(as_messages(rows)).rings["users"].to_list())


@pytest.mark.parametrize(("users", "has_text"), [(50, True), (50, False), (300, True), (300, False)])
@pytest.mark.parametrize("name", chatter.CAMPAIGNS)
def test_a_small_campaign_is_one_whole_ring(name, users, has_text, random):
    size, kind, shape = chatter.CAMPAIGNS[name]
    is_established = kind == "link" and shape["span"] > DAY
    ring = sorted((USERS[:50:5] if is_established else NEW)[:size])
    assert rings(background(users, has_text) + campaign(random, ring, kind, **shape)) == [ring]


def test_a_burst_at_an_imports_pace_is_a_ring_if_its_members_are_seconds_apart(random):
    assert rings(background() + campaign(random, NEW, "link", items=8, span=240, jitter=5)) == [NEW]


@pytest.mark.parametrize("has_text", [True, False])
def test_a_pool_of_texts_is_one_ring_although_most_pairs_share_none(has_text, random):
    bots = [f"bot-{i:02d}" for i in range(80)]
    found = search(as_messages(background(50, has_text) + chatter.pool(random, bots, texts=600, each=20)))
    assert found.rings.select("users", "time_scale").rows() == [(bots, "any time")]
    assert found.rings["flagged_pairs"].item() < 80 * 79 / 4
    assert found.rings["median_gap_seconds"].item() > 14 * DAY


def test_a_pool_that_is_recycled_is_not_excused_as_greetings(random):
    texts = [sentence(random, 14) for _ in range(40)]
    rows = [
        message(bot, at, texts[random.integers(40)]) for bot in NEW for at in random.uniform(0, 60 * DAY, 80)
    ]
    assert rings(background() + rows) == [NEW]


def test_a_pool_stays_one_group_where_its_pairs_alone_would_split():
    chain = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e"), ("e", "f")]
    assert len(set(group_pairs(chain))) > 1
    assert len(set(group_pairs(chain, chain))) == 1


def test_an_author_whom_bots_copy_is_not_one_of_them(random):
    texts = [sentence(random, 14) for _ in range(40)]
    author = [message("author", n * 8 * HOUR, text) for n, text in enumerate(texts)]
    copies = [
        message(bot, random.uniform(62, 120) * DAY, texts[n])
        for bot in NEW
        for n in random.choice(40, 20, replace=False)
    ]
    assert rings(background() + author + copies) == [NEW]


def test_each_kind_of_item_is_found_and_can_be_read(random):
    groups = {kind: [f"{kind}-{i}" for i in range(3)] for kind in chatter.KINDS}
    rows = [
        row
        for kind, users in groups.items()
        for row in campaign(random, users, kind, items=14, span=4 * DAY, jitter=30)
    ]
    found = search(as_messages(background() + rows))
    assert sorted(found.rings["users"].to_list()) == sorted(groups.values())
    evidence = found.evidence.pl().sort("posted_at")
    assert evidence.group_by("kind").len().sort("kind").rows() == [(kind, 42) for kind in sorted(groups)]
    assert dict(evidence.unique("kind", keep="first").select("kind", "item").rows()) == {
        "link": "https://pushed.example/item-0",
        "repost": "item-0",
        "image": "item-0",
        "text": min((row for row in rows if row["text"]), key=lambda row: row["at"])["text"],
    }


def test_a_message_with_a_link_an_image_a_text_and_tags_counts_once():
    def pair(kind):
        rows = campaign(np.random.default_rng(0), "ab", kind, items=3, span=3 * DAY, jitter=30)
        return search(as_messages(background() + rows)).pairs.filter(user_a="a").row(0, named=True)

    everything, link = pair("all"), pair("link")
    assert (everything["within_minute"], everything["is_flagged"]) == (3, False)
    assert everything["p_value"] == link["p_value"] < 1


def test_texts_that_all_push_one_link_are_not_its_headline(random):
    rows = campaign(random, NEW, "text", items=4, span=3 * DAY)
    assert rings(background() + [row | {"links": ["https://shop.example/"]} for row in rows]) == [NEW]


def test_a_slow_pair_is_found_by_its_images_over_months(random):
    rows = campaign(random, "ab", "image", items=24, span=180 * DAY, jitter=2 * DAY, start=-60 * DAY)
    earlier = [row | {"at": row["at"] - 120 * DAY} for row in background(300) if not row.get("repost_of")]
    earlier = [row | {"links": [], "media": [], "text": None} for row in earlier]
    found = search(as_messages(background(300) + earlier + rows))
    assert found.rings.select("users", "time_scale").rows() == [(["a", "b"], "month")]


def test_a_loose_ring_whose_links_last_for_weeks_is_no_circle(random):
    rows = [
        message(
            user, (30.5 * month + random.uniform(1, 29)) * DAY, links=[f"https://shop.example/{month}/{n}"]
        )
        for month in range(4)
        for n in range(20)
        for user in NEW
        if random.random() < 0.55
    ]
    assert rings(background(300) + rows) == [NEW]


def test_an_author_is_not_flagged_with_a_devoted_reposter(random):
    own = as_messages([message("author", n * DAY, sentence(random)) for n in range(100)], "own")
    reposts = [message("fan", n * DAY + 30, repost_of=f"own{n}") for n in range(100)]
    assert search(pl.concat([own, as_messages(background() + reposts)])).rings.is_empty()


@pytest.mark.parametrize("habit", chatter.HABITS)
def test_an_innocent_habit_flags_nobody(habit, random):
    assert rings(background(100) + chatter.HABITS[habit](random, USERS[:100])) == []


def test_a_live_event_flags_nobody_where_its_audience_is_a_sliver_of_the_site(random):
    quiet = [message(f"quiet{n}", at) for n, at in enumerate(random.uniform(0, 30 * DAY, 5000))]
    later = [
        message(user, 25 * DAY + n // 2 * HOUR, repost_of=f"r{n // 2}") for n, user in enumerate(USERS[:40])
    ]
    assert rings(quiet + later + chatter.a_live_event(random, USERS)) == []


@pytest.mark.parametrize(("column", "delay"), [("links", DAY), ("repost_of", 1800)])
def test_circles_who_pass_on_the_same_things_are_not_rings(column, delay, random):
    rows = [
        message(
            user, at + random.lognormal(np.log(delay), 1.6), **{column: [name] if column == "links" else name}
        )
        for first in range(0, 300, 10)
        for at in random.uniform(0, 120 * DAY, 150)
        for name in [f"{first}-{at}"]
        for user in USERS[first : first + 10]
        if random.random() < 0.25
    ]
    messages = as_messages(rows)
    assert search(messages).rings.is_empty()
    # Taken as bookmarks, which last, the same overlap is far beyond chance.
    assert len(find_collusion(chatter.posts_of(messages)).rings) > 10


def test_row_order_names_and_the_texts_themselves_change_nothing(random):
    rows = campaign(random, NEW, "text", items=4, span=3 * DAY, start=29.5 * DAY)
    messages = as_messages(background() + rows)
    found = search(messages)
    assert sorted(found.pairs.filter("is_flagged").select("user_a", "user_b").rows()) == [
        *combinations(NEW, 2)
    ]
    again = search(messages.sample(fraction=1, shuffle=True, seed=0))
    assert again.pairs.equals(found.pairs)
    assert again.evidence.pl().sort("*").equals(found.evidence.pl().sort("*"))
    hidden = search(
        messages.with_columns(
            pl.col("user_id", "message_id", "repost_of").str.reverse(),
            text=pl.lit(None, pl.String),
            fingerprint=pl.col("fingerprint").list.eval(pl.element() ^ 12345),
        )
    )
    assert hidden.pairs["p_value"].sort().to_list() == pytest.approx(found.pairs["p_value"].sort().to_list())
    assert sorted(user[::-1] for user in hidden.rings["users"].item()) == NEW


@pytest.mark.slow
def test_the_german_elections_image_pairs_are_flagged_with_its_link_pairs():
    data = load(real("data/german-election.csv.gz"))
    flagged = find_collusion(data.posts, messages=data.messages).pairs.filter("is_flagged")
    for posts, least in [(data.posts, 528), (chatter.first_uses_of_images(data.messages), 95)]:
        assert len(flagged.join(co_sharing_pairs(posts), ["user_a", "user_b"])) >= least
