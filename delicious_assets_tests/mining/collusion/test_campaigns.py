"""The short time scales, on synthetic posts with a clock that counts seconds."""

from datetime import UTC, datetime, timedelta
from itertools import combinations

import duckdb
import numpy as np
import polars as pl
import pytest

from delicious_assets.compute.engine import session, sql
from delicious_assets.mining.collusion import find_collusion
from delicious_assets.mining.collusion.close_posts import find_close_posts
from delicious_assets.sources import load
from delicious_assets_tests.planting import co_sharing_pairs, plant_campaign, shuffle_accounts
from delicious_assets_tests.real import real

START = datetime(2021, 8, 1, tzinfo=UTC)
DAY = 86_400
FIVE = [f"new-{i}" for i in range(5)]


def as_posts(rows):
    """From (user, bookmark, seconds since START), and perhaps tags."""
    dated = [(user, link, START + timedelta(seconds=int(at)), tags) for user, link, at, *tags in rows]
    schema = {"user_id": pl.String, "bookmark": pl.String, "posted_at": pl.Datetime("us", "UTC")}
    posts = pl.DataFrame(dated, schema | {"tags": pl.List(pl.String)}, orient="row")
    posts = posts.unique(["user_id", "bookmark"], keep="first", maintain_order=True)
    return posts.with_columns(month=pl.col("posted_at").dt.strftime("%Y-%m"))


def ordinary(random, size=3000):
    """400 users of unequal activity, who post over two months, and links that each last a few hours."""
    zeal, link = random.lognormal(0, 1, 400), random.integers(2 * size, size=size)
    at = link * 30 * DAY / size + random.exponential(7200, size)
    users = random.choice(400, size, p=zeal / zeal.sum())
    return [(f"u{user}", f"b{b}", t) for user, b, t in zip(users, link, at, strict=True)]


HONEST = ordinary(np.random.default_rng(0))


def rings(posts):
    return find_collusion(posts).rings["users"].to_list()


def test_bots_and_a_two_day_campaign_come_out_whole_and_in_order_of_their_posts():
    bots = [f"bot-{i:02d}" for i in range(20)]
    posts = plant_campaign(as_posts(HONEST), bots, START + timedelta(3), links=70, days=7, jitter=10)
    posts = plant_campaign(posts, FIVE, START + timedelta(40), links=8, days=2, jitter=300, name="small")
    found = find_collusion(posts)
    assert found.rings.select("users", "flagged_pairs", "posts", "top_domains").rows() == [
        (bots, 190, 1400, ["campaign.example"]),
        (FIVE, 10, 40, ["small.example"]),
    ]
    counted = found.pairs.filter(pl.col("within_minute") >= 3).select("user_a", "user_b", "within_minute")
    assert sorted(counted.rows()) == sorted(co_sharing_pairs(posts, links=3).rows())


@pytest.mark.slow
def test_a_flood_does_not_explain_itself():
    bots = [f"bot-{i:02d}" for i in range(40)]
    assert rings(plant_campaign(as_posts(HONEST), bots, START, links=500, days=20, jitter=30)) == [bots]


def test_a_ring_is_described_as_it_was_planted():
    wave = [
        (user, f"https://www.Shop.example/{i}", 40 * DAY + i * 9000 + delay, "cheap", f"x{i}")
        for i in range(9)
        for user, delay in [("lead", 0), ("echo", 20), ("late", 50)]
    ]
    follows = pl.DataFrame(
        {"fan_id": ["echo", "lead", "late"], "user_id": ["lead", "echo", "u1"], "followed_at": [START] * 3}
    )
    found = find_collusion(
        as_posts([*HONEST, *wave, ("u1", "https://www.Shop.example/0", 41 * DAY)]), follows=follows
    )
    ring = found.rings.row(0, named=True)
    assert ring["last_active_at"] == START + timedelta(40, 8 * 9000 + 50)
    assert ring["verdict"] == (
        "3 accounts all posted the same 9 links, on 2021-09-10. That is beyond chance for all 3 pairs of "
        "them, which typically posted 30 seconds apart. All of these 27 posts link to the site "
        "“shop.example”. The tag “cheap” is on 100% of the posts in evidence. “lead” was first 9 times out "
        "of 9. In the ring's favour: in 1 of its 3 pairs one follows the other (since 2021-08-01, 40 days "
        "before this began)."
    )
    first = found.evidence.pl().filter(wave=1).sort("place")
    assert first.select("user_id", "place", "gap_seconds", "members", "savers").rows() == [
        ("lead", 1, 0, 3, 4),
        ("echo", 2, 20, 3, 4),
        ("late", 3, 50, 3, 4),
    ]


@pytest.mark.parametrize("is_one_set", [True, False], ids=["one set", "a new set each time"])
def test_rare_tags_on_different_links_are_co_shares(is_one_set):
    wave = [
        (user, f"{user}/{i}", 5 * DAY + i * 9000 + 7 * place, "buy", "coin" if is_one_set else f"coin{i}")
        for i in range(12)
        for place, user in enumerate(FIVE)
    ]
    found = find_collusion(as_posts(HONEST + wave))
    assert found.rings.select("users", "waves", "median_gap_seconds").rows() == [(FIVE, 12, 14)]
    assert found.evidence.pl()["shared"].to_list() == ["tags"] * 60


@pytest.mark.parametrize(("gap", "scale"), [(4, "10 seconds"), (5 * DAY, "month's end")])
def test_saves_on_either_side_of_each_months_end_are_seen(gap, scale):
    ends = [(datetime(2021, month, 1, tzinfo=UTC) - START).total_seconds() for month in range(3, 10)]
    earlier = [
        (user, f"{link}/{k}", at - 60 * k * DAY)
        for k in (1, 2, 3)
        for user, link, at in ordinary(np.random.default_rng(k), 1500)
    ]
    ring = [
        (user, f"{end}/{i}", end + side * gap / 2)
        for end in ends
        for i in range(3)
        for user, side in [("a", -1), ("b", 1)]
    ]
    found = find_collusion(as_posts(HONEST + earlier + ring))
    pairs = found.pairs.filter("is_flagged")
    assert pairs.select("user_a", "user_b", "shared", "time_scale", "median_gap_seconds").rows() == [
        ("a", "b", 0, scale, gap)
    ]
    assert len(found.evidence.pl()) == len(ring)


def breaking_news(random):
    return [
        (f"u{user}", f"news{story}", story * 4 * DAY + random.uniform(0, 120))
        for story in range(15)
        for user in random.choice(400, 250, replace=False)
    ]


def busy_accounts(random):
    """Each is quick to a third of all links, whatever the others do."""
    return [
        (f"busy{user}", link, at + random.uniform(0, 600))
        for user in range(6)
        for _, link, at in HONEST
        if random.random() < 1 / 3
    ]


def a_mirror(random):
    return [("mirror", link, at + 2) for _, link, at in HONEST]


def two_imports(random):
    """Of much the same collection, at once, over three hours."""
    return [
        (user, f"old{i}", 9 * DAY + 10 * i) for user in "ab" for i in range(1000) if random.random() < 0.8
    ]


def one_sitting(random):
    return [(user, f"list{i}", 9 * DAY + 5 * i) for user in "ab" for i in range(12)]


def habitual_tags(random):
    """Two people use the same two tags several times a day, in the same working hours."""
    return [
        (user, f"{user}/{day}/{i}", day * DAY + 3600 * random.uniform(9, 17), "our", "subject")
        for user in "ab"
        for day in range(60)
        for i in range(3)
    ]


@pytest.mark.parametrize(
    "more", [breaking_news, busy_accounts, a_mirror, two_imports, one_sitting, habitual_tags]
)
def test_what_is_not_coordination_flags_nobody(more):
    assert rings(as_posts(HONEST + more(np.random.default_rng(1)))) == []


@pytest.mark.parametrize("tick", [3600, DAY])
def test_a_coarse_clock_is_not_synchrony_but_does_not_hide_a_fine_one(tick):
    same_tick = [(user, f"read{day}", day * DAY + 500) for user in "ab" for day in range(3, 15)]
    dense = ordinary(np.random.default_rng(0), 6000)
    coarse = as_posts((user, link, at // tick * tick) for user, link, at in dense + same_tick)
    assert rings(plant_campaign(coarse, FIVE, START + timedelta(40), links=8, days=2, jitter=300)) == [FIVE]
    assert rings(as_posts(dense + same_tick)) == [["a", "b"]]


@pytest.mark.slow
def test_p_values_hold_when_accounts_are_shuffled_within_days():
    random = np.random.default_rng(2)
    posts = as_posts(HONEST + breaking_news(random) + busy_accounts(random))
    found = find_collusion(shuffle_accounts(posts))
    assert (found.pairs["within_hour"] >= 3).sum() > 10_000
    assert found.pairs["p_value"].min() > 1 / len(found.pairs)


def test_months_apart_row_order_threads_and_memory_change_nothing(monkeypatch):
    posts = as_posts(HONEST + habitual_tags(np.random.default_rng(1)))
    posts = plant_campaign(posts, FIVE, START + timedelta(29), links=12, days=4, jitter=300)
    found = find_collusion(posts)
    months = pl.concat(find_close_posts(month).pl() for month in posts.partition_by("month"))
    stored = sql("FROM posts", posts=posts.sample(fraction=1, shuffle=True, seed=0))
    monkeypatch.setattr("delicious_assets.compute.months.block_bytes", lambda: 10_000)
    monkeypatch.setattr("numba.get_num_threads", lambda: 1)
    with duckdb.connect(config={"threads": 1}) as connection, session(connection):
        again = find_collusion(stored, close=months.reverse())
        assert again.evidence.pl().sort("*").equals(found.evidence.pl().sort("*"))
    assert sorted(found.pairs.filter("is_flagged").select("user_a", "user_b").rows()) == list(
        combinations(FIVE, 2)
    )
    assert again.pairs.equals(found.pairs)
    assert again.rings.equals(found.rings)


@pytest.mark.slow
def test_the_german_elections_known_pairs_are_flagged_and_none_once_shuffled():
    posts = load(real("data/german-election.csv.gz")).posts
    known, found = co_sharing_pairs(posts), find_collusion(posts)
    assert len(known) == 536
    assert len(found.pairs.filter("is_flagged").join(known, ["user_a", "user_b"])) >= 0.95 * 536
    assert found.rings["size"].max() < 40
    assert [rings(shuffle_accounts(posts, seed=seed)) for seed in range(3)] == [[]] * 3
