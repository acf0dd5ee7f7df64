"""The rules for posts, whatever the format."""

import json
import random
import unicodedata
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from delicious_assets.errors import InputError
from delicious_assets.sources import ReadOptions, pseudonym

DAY = "2008-01-02 00:00:00"


def lines(*rows):
    return "".join(json.dumps({"user": "ann", "bookmark": "a", "time": DAY} | row) + "\n" for row in rows)


TAGS = st.text(st.sampled_from("aA+:é\u0301İß,'\"\\ \t\u00a0日"), max_size=4)
ROWS = st.tuples(st.sampled_from(["7", "07"]), st.sampled_from("ab"), st.lists(TAGS), st.integers(0, 9))


@settings(max_examples=10)
@given(st.lists(ROWS, min_size=6))
def test_a_post_has_the_earliest_time_and_the_union_of_clean_tags(read, rows):
    expected = {}
    for user, bookmark, tags, second in sorted(rows, key=lambda row: row[3]):
        clean = {unicodedata.normalize("NFC", tag.strip().lower()) for tag in tags} - {""}
        expected.setdefault((user, bookmark), (set(), f"{DAY[:-1]}{second}"))[0].update(clean)
    text = lines(*({"user": u, "bookmark": b, "tags": t, "time": f"{DAY[:-1]}{s}"} for u, b, t, s in rows))
    assert {(u, b): (set(tags), time) for u, b, tags, time in read(text).posts} == expected


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("above", [[], ["A title", ""]])
def test_rejected_rows_are_numbered_as_in_a_spreadsheet(read, above, end):
    bad = {
        " ,a,2008-01-02": "no user",
        "ann,,2008-01-02": "no bookmark",
        "ann,a": "no time",
        "ann,a,soon": "unreadable time",
        "ann,a,1994-12-31 23:59:59": "time before 1995",
        "ann,a,2999-01-01": "time in the future",
        "ann,a,2998-01-01": "time in the future",
        "ann,a,2008-01-02,b": "more cells than columns",
    }
    rows = [*above, "user,url,time", *["ann,a,1995-01-01"] * 8, *bad]
    result = read(end.join([*rows, ""]))
    assert set(result.rejected) == {(None, rows.index(row) + 1, why) for row, why in bad.items()}
    assert result.parsed.next_future_at == datetime(2998, 1, 1, tzinfo=UTC)


def test_rows_keep_their_numbers_across_blocks_and_threads(read):
    rows = ["user,url,time,note", *[f"ann,a,2008-01-02,{'x' * 400}"] * 30_000]
    rows[10], rows[2600] = "", 'ann,a,2008-01-02,"' + "line\n" * 200_000 + '"'
    for number in (5, 12, 2700, 30_001):
        rows[number - 1] = "ann,a,soon,"
    assert sorted(row for _, row, _ in read("\n".join(rows) + "\n").rejected) == [5, 12, 2700, 30_001]


def test_a_file_that_is_mostly_rejected_is_an_error(read):
    with pytest.raises(InputError, match=r"rejected \(2 of 3\).* 'unreadable time' \(first at row 2\)"):
        read(lines({}, {"time": "soon"}, {"time": "later"}))


def test_follows_are_distinct_directed_and_never_of_oneself(read):
    result = read("fan,followed,time\na,b,2009-01-01\na,b,2008-01-02\nb,a,\na,a,\nfan,followed,time\n")
    assert result.follows == [("a", "b", DAY), ("b", "a", None)]
    assert result.rejected == [(None, 5, "follows self"), (None, 6, "repeats the header")]


def test_private_posts_and_tags_are_only_counted(read):
    text = lines(
        {"tags": ["open"], "private_tags": [".mine"], "title": "Open"},
        {"user": "bob", "tags": ["secret"], "title": "A secret", "time": "2001-01-01", "private": True},
        {"bookmark": "b", "title": "B", "private": "maybe"},
    )
    hidden, shown = read(text), read(text, posts={"include_private": True})
    assert (hidden.posts, hidden.titles) == ([("ann", "a", ["open"], DAY)], [("a", "Open", None)])
    assert (hidden.parsed.rows_private, hidden.parsed.private_tags) == (2, 1)
    assert [post[2] for post in shown.posts] == [[".mine", "open"], [], ["secret"]]
    assert (shown.parsed.rows_private, shown.parsed.private_tags) == (0, 0)


def test_a_file_of_private_posts_gives_none(read):
    assert read(lines({"private": True})).posts == []


def test_the_commonest_title_wins_in_any_order(read):
    rows = [
        {"bookmark": "http://a", "title": title} for title in ["A", "C", "B", "C", "B", "", None, None, None]
    ]
    for order in (rows, random.Random(1).sample(rows, len(rows))):
        assert read(lines(*order)).titles == [("https://a", "B", "http://a")]


def test_aliases_and_stop_tags(read):
    text = lines(
        {"tags": ["JS", "javascript", "it's", "web"]}, {"bookmark": "b", "tags": ["ToRead", "later"]}
    )
    tags = {"aliases": {" Js": "JavaScript", "later": "toread", "it's": "js"}, "stop": ["TOREAD"]}
    assert [post[2] for post in read(text, tags=tags).posts] == [["javascript", "js", "web"], []]


def test_a_word_in_capitals_joins_its_lower_case_twin(read):
    assert read(lines({"tags": ["ΟΔΟΣ", "οδος"]})).posts[0][2] == ["οδος"]


def test_a_post_with_5000_tags(read):
    tags = [f"t{number}" for number in range(5000)]
    assert read(lines({"tags": tags}, {"tags": tags[:9]})).posts[0][2] == sorted(tags)


def test_pseudonyms_leave_no_name_behind(read):
    hidden = {"posts": {"pseudonymize": True}, "pseudonym_key": "it's secret"}
    ann, bob = (pseudonym(name, "it's secret") for name in ("ann", "bob"))
    statuses = ["https://m.org/@ann/1", "https://m.org/users/ann/statuses/2"]
    text = lines(
        {"tags": ["for:Bob", "via:bob", "web"]}, *({"bookmark": s, "title": "ann's"} for s in statuses)
    )
    result = read(text, **hidden)
    assert result.posts[0] == (ann, "a", [f"for:{bob}", f"via:{bob}", "web"], DAY)
    assert len(result.posts) == 3
    assert "ann" not in str(result)
    assert read("fan,followed\nann,bob\n", **hidden).follows == [(ann, bob, None)]
    assert pseudonym("ann", "another key") != ann


def test_pseudonyms_need_a_key(read):
    with pytest.raises(InputError, match="pseudonym_key"):
        read(lines({}), posts={"pseudonymize": True})


@pytest.mark.parametrize(
    "options",
    [
        {"posts": {"time_zone": "Mars/Olympus"}},
        {"columns": {"encoding": "klingon"}},
        {"columns": {"date_format": "dd/mm/yyyy"}},
        {"columns": {"date_format": "%d/%d/%Y"}},
        {"columns": {"delimiter": '"'}},
    ],
)
def test_settings_that_cannot_work_are_refused(options):
    with pytest.raises(ValidationError):
        ReadOptions(**options)
