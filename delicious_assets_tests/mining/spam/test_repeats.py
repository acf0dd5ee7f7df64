"""Spam signs count messages, so that repeats of one link or text are seen."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from delicious_assets import find_spam, load

START = datetime(2021, 1, 1)
ADVERT = "win a brand new phone today by following this account"


def flags(*accounts):
    """Each account is a name, its texts, and their mean gap in hours. Thirty others post once."""
    random = np.random.default_rng(0)
    others = [(f"u{n}", [f"https://example.com/{n}"], 24) for n in range(30)]
    rows = [
        (user, START + timedelta(hours=float(hours)), text)
        for user, texts, gap in (*accounts, *others)
        for hours, text in zip(random.exponential(gap, len(texts)).cumsum(), texts, strict=True)
    ]
    read = load(pl.DataFrame(rows, ["user", "time", "text"], orient="row").with_row_index("tweet_id"))
    return find_spam(read.posts, read.titles, read.messages).accounts.filter("is_flagged")


def test_one_link_posted_over_and_over_is_flagged_with_its_count():
    (flag,) = flags(("bot", ["https://example.com/x"] * 215, 4)).rows(named=True)
    assert (flag["user_id"], flag["signs"], flag["posts"]) == ("bot", ["repeats"], 215)
    assert flag["reason"].startswith("Posted one link, “https://example.com/x”, 215 times in ")


def test_one_text_sent_to_many_people_is_flagged():
    (reason,) = flags(("bot", [f"@user{n} {ADVERT}" for n in range(60)], 2))["reason"]
    assert reason.startswith("Posted the same words 60 times")


@pytest.mark.parametrize(
    ("texts", "gap"),
    [
        (["What are you all working on this week then?"] * 100, 7 * 24),
        ([text for n in range(60) for text in ("Live now https://example.com/me", f"chat {n}")], 12),
        (["good morning"] * 100, 6),
    ],
    ids=["weekly thread", "daily stream among other posts", "greeting"],
)
def test_ordinary_repeats_are_not_flagged(texts, gap):
    assert flags(("ann", texts, gap)).is_empty()


def test_a_flood_of_one_link_is_a_flood():
    (flag,) = flags(("bot", ["https://example.com/x"] * 50, 0.001)).rows(named=True)
    assert (flag["signs"], flag["flood_posts"]) == (["rate", "repeats"], 50)
