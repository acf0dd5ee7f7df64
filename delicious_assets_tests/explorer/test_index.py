"""The indexes and the counts over time, against what is worked out plainly."""

from collections import Counter
from datetime import UTC, datetime
from itertools import permutations

import polars as pl
import pytest

from delicious_assets.compute.engine import sql
from delicious_assets.explorer.index.neighbours import tag_neighbours_and_months
from delicious_assets.explorer.index.search import find_in_texts, find_matches, search_index
from delicious_assets.views.lookup_charts import history_chart, posts_over_time
from delicious_assets_tests.semantics.made import small_pair_blocks

TITLES = {
    "1": "Björk",
    "2": "Die Straße nach Łódź",
    "3": "100% c_sharp, it’s ΟΔΟΣ",
    "4": "İstanbul 日本語",
    "https://example.org/a?b=1": None,
    "https://other.org/post": None,
    "5": "Checker of the borrow: C++ (and\n  more)",
    "6": "The Borrow checker, at youtu.be/x1 or Node.js/",
}


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        *((typed, ["1"]) for typed in ("bjork", "JÖR", "bjo\u0308rk", "#bjork")),
        *((typed, ["2"]) for typed in ("LODZ strasse", "straß")),
        *((typed, ["3"]) for typed in ("%", "_", "it's", "οδος")),
        *((typed, ["4"]) for typed in ("istanbul", "本")),
        *(
            (typed, ["https://example.org/a?b=1"])
            for typed in ("http://www.Example.org/a?b=1&utm_source=x", "www.example.org")
        ),
        *(
            (typed, ["https://other.org/post"])
            for typed in ("other.org/post/", "other.org/post?utm_source=x", "www.Other.org/post/?fbclid=1")
        ),
        ("borrow checker", ["5", "6"]),
        *(
            (typed, ["6"])
            for typed in ('"borrow checker"', "“BORROW  checker” the", "youtu.be/x1", "node.js/")
        ),
        ('"c++ (and more)" "of the"', ["5"]),
        ('"strasse nach lodz"', ["2"]),
        *((typed, []) for typed in ("bjork lodz", "' OR true --", " ", '"checker borrow"', '""', '"borrow')),
    ],
)
def test_a_part_of_a_title_is_found_whatever_its_case_and_accents(typed, found):
    index = search_index(
        pl.DataFrame({"user_id": ["björk"], "posts": [1]}),
        pl.DataFrame({"tag": ["bjork"], "posts": [1]}),
        pl.DataFrame({"bookmark": list(TITLES), "title": list(TITLES.values())}).with_columns(
            url=pl.lit(None, pl.String), users=1
        ),
    )
    assert find_matches(index, "bookmark", typed).pl()["name"].to_list() == found
    texts = pl.DataFrame({"name": list(TITLES), "text": [title or name for name, title in TITLES.items()]})
    for form in ("NFC", "NFD"):
        spelled = texts.with_columns(pl.col("text").str.normalize(form))
        assert find_in_texts(spelled, typed).pl()["name"].to_list() == found


def test_neighbours_and_their_first_months_are_those_of_the_posts(built):
    shared, first = Counter(), {}
    for tags, month in built.table("posts").sort("month").select("tags", "month").rows():
        for pair in permutations(tags, 2):
            shared[pair] += 1
            first.setdefault(pair, month)
    closest = {}
    for (tag, other), posts in sorted(shared.items(), key=lambda item: (-item[1], item[0])):
        closest.setdefault(tag, []).append((tag, other, posts))

    with small_pair_blocks(500_000):
        inputs = map(built.rows, ["posts", "monthly_tags", "tag_popularity"])
        neighbours, months = (rows.pl() for rows in tag_neighbours_and_months(*inputs, top_k=3, max_tags=100))
    assert set(neighbours.select("tag", "neighbour", "posts").rows()) == {
        r for rows in closest.values() for r in rows[:3]
    }
    met = {(tag, month): count for tag, month, _, count in months.rows() if count}
    assert met == Counter((tag, month) for (tag, _), month in first.items())


@pytest.mark.parametrize(
    ("days", "zone", "counts"),
    [
        ([0, 0], "UTC", {"2008-01-31 23:00": 2}),
        ([0, 6], "Asia/Kathmandu", {f"2008-02-0{day}": int(day in (1, 7)) for day in range(1, 8)}),
        ([0, 200], "Europe/Madrid", {f"2008-0{month}": int(month in (2, 8)) for month in range(2, 9)}),
    ],
)
def test_posts_are_counted_in_the_study_s_zone_and_quiet_periods_as_zero(days, zone, counts):
    start = datetime(2008, 1, 31, 23, 30, tzinfo=UTC)
    posts = pl.DataFrame({"day": days}).select(posted_at=start + pl.duration(days="day"))
    totals = posts.select(last_post_at=pl.max("posted_at"), time_zone=pl.lit(zone))
    assert dict(posts_over_time(sql("FROM t", t=posts), sql("FROM t", t=totals)).rows()) == counts


def test_a_burst_marks_the_bars_that_it_touches_and_no_others():
    months = pl.DataFrame({"period": [f"2008-0{month}" for month in range(1, 7)], "posts": 1})
    (chart,) = history_chart(
        months,
        bursts=[("2008-02-01", "2008-02-29", "passing"), ("2008-04-30 23:00", "2008-05-01 00:00", "debut")],
    )
    marked = [bar["period"] for bar in chart["layer"][0]["data"]["values"] if bar["series"] != "Posts"]
    assert marked == ["2008-02", "2008-04", "2008-05"]
