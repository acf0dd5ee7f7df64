"""One address is one bookmark, and two pages are never one."""

import json
from itertools import product
from urllib.parse import quote

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from delicious_assets.compute.engine import sql
from delicious_assets.sources.urls import normalize_plain_sql, normalize_url
from delicious_assets_tests.browsing import Visitor, links
from delicious_assets_tests.studies import delicious, new_study, posts_csv, run

SAME = [
    *["http://a.org/p?id=1", "HTTPS://WWW.A.org:443/p/?id=1", "http://www.a.org:80/p?id=1&fbclid=x#"],
    *["https://a.org/p?utm_source=x&id=1&UTM_medium=y", "https://a.org/p?id=1&utm_source=x"],
]
OTHERS = [
    *["https://a.org/p?id=2", "https://a.org/P?id=1", "https://a.org:8080/p?id=1", "https://m.a.org/p?id=1"],
    *["https://a.org/p?id=1#b", "https://a.org/p?id=1&sid=2", "https://a.org/p?id=1&ref=main", "a.org/p/"],
    *["ftp://a.org/p?id=1", "https://www.com", "https://com", "https://a.org/p?id=1/", "https://a.org/p//"],
    *["https://a.org/p?next=utm_source", "http://[broken", "https://a.org#/p?utm_source=x"],
]


def saved(read, **options):
    rows = "".join(f"{at},{url},2008-01-02\n" for at, url in enumerate([*SAME, *OTHERS], 10))
    return read(f"user,url,time\n{rows}", **options)


def test_spellings_of_one_address_merge_and_keep_one_that_was_written(read):
    result = saved(read)
    assert [post[1] for post in result.posts] == ["https://a.org/p?id=1"] * len(SAME) + OTHERS
    assert result.titles == [("https://a.org/p?id=1", None, SAME[0])]


def test_merging_can_be_switched_off(read):
    assert [post[1] for post in saved(read, posts={"merge_urls": False}).posts] == [*SAME, *OTHERS]


def test_the_fast_path_agrees_with_the_parser_and_merging_twice_changes_nothing():
    starts = ["http://", "https://", "Http://", "https://www.", "http://www.www.", "http:/"]
    hosts = ["a.org", "org", "A.org", "a.org:8080", "u:P@a.org", "é.org", "[::1]"]
    paths = ["", "/", "//", "/é/", "/a&utm_a=1", "/a b/"]
    queries = [
        "",
        "?",
        "?a=/",
        "?a&",
        "?utm_a=1",
        "?a=1&gclid=2",
        "?gclid=2&a=1",
        "?a=?gclid=2",
        "?a&&b",
        "?utm_a",
    ]
    addresses = ["".join(parts) for parts in product(starts, hosts, paths, queries, ["", "#", "#a/", "#/"])]
    fast = fast_path(addresses)
    assert len(fast) > 30
    assert fast == {address: normalize_url(address) for address in fast}
    assert all(normalize_url(once) == once for once in map(normalize_url, addresses))


# Each page's bookmark, and its other spellings.
PAGES = {
    "https://a.org/Köln?q=é#ü": [
        "https://a.org/K%C3%B6ln?q=%C3%A9#%C3%BC",
        "http://a.org/K%c3%b6ln/?q=%c3%A9#ü",
    ],
    "https://a.org/Ko\u0308ln": ["https://a.org/Ko%CC%88ln"],
    "https://a.org/K%F6ln": ["https://a.org/K%f6ln"],
    "https://a.org/~a/b": [
        *["https://a.org/%7Ea/%62", "https://a.org/~a/./b", "https://a.org/../x/../~a/b/c/.."],
        "https://a.org/~a/x/%2e%2E/b",
    ],
    "https://a.org/~a%2Fb": ["https://a.org/~a%2fb"],
    "https://a.org/~a%252Fb": [],
    "https://a.org/~a//b": ["https://a.org/~a//./b"],
    "https://a.org/~a/.../b?c=../d": [],
    "https://a.org/a%20b%E2%80%AE": ["https://a.org/a b\u202e"],
    "https://a.org?q=a+b&c": [],
    "https://a.org?q=a%2Bb&c": [],
    "https://a.org?q=a+b%26c": [],
    "https://a.org/%%34%31": [],
    "https://a.org/A": ["https://a.org/%41"],
    "https://xn--bcher-kva.example": [
        *["http://www.Bücher.example/", "https://XN--BCHER-KVA.example", "https://b%C3%BCcher.example"],
    ],
    "https://xn--fa-hia.example": ["https://faß.example"],
    "https://fass.example": [],
    "https://youtube.com/watch?v=aB-_1": [
        *["https://youtu.be/aB-_1?si=x", "http://youtu.be/aB-_1/", "https://m.youtube.com/watch?v=aB-_1"],
        *["https://www.youtube.com/watch?si=x&v=aB-_1", "https://youtube.com/watch?v=aB-_1&feature=youtu.be"],
    ],
    "https://youtube.com/watch?v=aB-_1&t=9": ["https://youtu.be/aB-_1?si=x&t=9"],
    "https://youtube.com/watch?v=ab-_1": [],
    "https://twitter.com/a/status/1": [
        *["https://x.com/a/status/1?s=20&t=x", "https://mobile.twitter.com/a/status/1?s=19"],
        *["https://www.x.com/a/status/1", "https://mobile.x.com/a/status/1"],
        "https://twitter.com/a/status/1?t=x",
    ],
    "https://open.spotify.com/track/1?t=9": ["https://open.spotify.com/track/1?si=x&t=9"],
    "https://a.org?s=1&t=2&si=3&feature=4": [],
    "https://netflix.com/a?s=1": [],
    "https://x.com.example/a?s=1": [],
    "https://help.x.com/a?s=1": [],
}
BOOKMARKS = {spelling: page for page, others in PAGES.items() for spelling in [page, *others]}


@pytest.mark.parametrize(("spelling", "page"), BOOKMARKS.items())
def test_each_spelling_gives_the_bookmark_of_its_page(spelling, page):
    assert normalize_url(spelling) == page


def test_a_file_is_read_with_the_same_bookmarks(read):
    rows = "".join(f"{at},{url},2008-01-02\n" for at, url in enumerate(BOOKMARKS, 100))
    # A link to a tweet is read as that message.
    pages = ["message:1" if page == "https://twitter.com/a/status/1" else page for page in BOOKMARKS.values()]
    assert [post[1] for post in read(f"user,url,time\n{rows}").posts] == pages


def fast_path(addresses):
    found = sql(f"SELECT url, {normalize_plain_sql('url')} FROM t", t=pl.DataFrame({"url": addresses})).pl()
    return dict(found.drop_nulls().rows())


def test_the_fast_path_agrees_with_the_parser_on_every_character_and_escape():
    texts = [text for n in range(256) for text in (chr(n), f"%{n:02X}", f"%{n:02x}")]
    fast = fast_path([f"http://a.org/p{start}{text}" for start in ("/", "", "?q", "#f") for text in texts])
    assert fast == {address: normalize_url(address) for address in fast}
    assert {"http://a.org/p%20", "http://a.org/p?q%2F", "http://a.org/p/~"} < fast.keys()


HOSTS = "a.org é.org x.com mobile.twitter.com twitter.com youtu.be youtube.com m.youtube.com open.spotify.com"
PIECES = "/ / . .. a watch ? ? & # = si=1 s=1 t v=1 feature=a utm_a=1 % %2e %2F %2f %20 %41 %C3 %B6 4 ö – \t"
ADDRESSES = st.builds(
    "{}{}{}{}".format,
    st.sampled_from(["http://", "https://", "https://www."]),
    st.sampled_from(HOSTS.split()),
    st.sampled_from("/?#"),
    st.lists(st.sampled_from([*PIECES.split(" "), " "]), max_size=6).map("".join),
)


@given(st.lists(ADDRESSES, min_size=30, max_size=60))
def test_both_paths_agree_on_generated_addresses_and_merging_twice_changes_nothing(addresses):
    fast = fast_path(addresses)
    assert fast == {address: normalize_url(address) for address in fast}
    assert all(normalize_url(once) == once for once in map(normalize_url, addresses))


@pytest.mark.slow
def test_the_search_and_the_bookmark_command_find_a_page_by_another_spelling(tmp_path):
    spellings = {
        "https://a.org/K%C3%B6ln": "http://a.org/x/../K%c3%b6ln",
        "https://youtu.be/aB-_1?si=x": "https://m.youtube.com/watch?v=aB-_1",
        "https://bücher.example": "https://xn--bcher-kva.example/",
        "https://twitter.com/a/status/1": "https://x.com/a/status/1?s=20",
    }
    posts = [("ann", written, ["a"], "2008-01-10") for written in spellings]
    study = new_study(tmp_path / "study", {"posts.csv": posts_csv(posts)})
    run(study.folder, "--only", "search_index")
    for written, typed in spellings.items():
        assert len(links(Visitor(study).page(f"/search?q={quote(typed, safe='')}"), "bookmarks")) == 1
        found = json.loads(delicious("bookmark", typed, "--study", study.folder, "--json").stdout)
        assert (found["popularity"][0]["url"] or normalize_url(typed)) == written
