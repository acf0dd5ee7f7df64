from datetime import UTC, datetime
from decimal import Decimal

import polars as pl

from delicious_assets.cli.output import show, show_view
from delicious_assets.views.exhibits import TOTAL
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.table_view import compact_view, exact_view, listing_view, lookup_view
from delicious_assets.views.words import Terms

ROWS = pl.DataFrame(
    {
        "user_id": ["a/b", "x" * 3000],
        "posts": [12345, 7],
        "lift": [2.3456, 10.0],
        "posted_at": [datetime(2008, 1, 1, 23, 30, tzinfo=UTC), None],
        "nothing": [None, None],
    }
)


def texts(view):
    return {c.heading: [[value.text for value in cell] for cell in c.cells] for c in view.columns}


def test_ranges_sort_by_their_lower_ends_and_dates_and_ids_stay_text():
    rows = {
        "ranks": ["1,010 to 1,690", "7", "105 to 933"],
        "interval": ["−0.5 to 0.25", None, "10.32 to 11"],
        "when": ["2017-07-05 to 2017-07-30"] * 3,
        "user": ["1543", "831", "7"],
    }
    ranks, interval, when, user = listing_view(pl.DataFrame(rows)).columns
    assert [value.sort_key for cell in ranks.cells + interval.cells for value in cell] == [
        1010,
        7,
        105,
        -0.5,
        10.32,
    ]
    assert [column.kind for column in (ranks, interval, when, user)] == ["number", "number", "words", "words"]


def test_a_reason_is_shown_in_the_study_s_terms_but_its_quotations_are_not():
    rows = pl.DataFrame({"reason": ["Both saved “Saved games”.", None], "tag": ["saved", "x"]})
    assert texts(compact_view(rows, "UTC", Terms(has_messages=True))) == {
        "reason": [["Both posted “Saved games”."], []],
        "tag": [["saved"], ["x"]],
    }


def test_an_export_keeps_every_column_and_all_text():
    shown = texts(exact_view(ROWS))
    assert list(shown) == ROWS.columns
    assert shown["user_id"][1] == ["x" * 3000]
    assert shown["posted_at"] == [["2008-01-01 23:30:00 UTC"], []]


def test_a_listing_takes_its_total_from_a_column_and_drops_empty_columns():
    view = listing_view(pl.DataFrame({"Sum": [Decimal(5)], "None": [None], TOTAL: [250]}))
    assert (texts(view), view.height, view.total) == ({"Sum": [["5"]]}, 1, 250)


def test_a_lookup_has_its_own_headings_links_and_local_times():
    lookup = Lookup("tag", "key", "Title", "", position=0, headings={"posts": ""})
    view = lookup_view(lookup, ROWS, {}, "Europe/Berlin", {})
    assert texts(view) == {
        "User": [["a/b"], ["x" * 59 + "…"]],
        "Lift": [["2.3"], ["10.0"]],
        "Saved": [["2008-01-02 00:30:00"], []],
    }
    assert [value.href for (value,) in view.columns[0].cells] == ["/users?id=a%2Fb", "/users/" + "x" * 3000]


def test_a_terminal_aligns_and_rounds_a_view_but_prints_a_query_exactly(capsys):
    rows = ROWS.select("posts", "lift", tags=pl.Series([list("abcdefghijkl"), []]))
    show_view(compact_view(rows, "UTC"))
    shown = capsys.readouterr().out
    assert "│ 12,345 ┆  2.3 ┆ a, b, c, d, e, f, g, h, i, j and 2 more │" in shown
    assert "│      7 ┆ 10.0 ┆ – " in shown
    show(rows)
    assert "│ 12345 ┆ 2.3456 ┆" in capsys.readouterr().out
