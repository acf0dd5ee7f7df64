"""Tests that a typed link finds the bookmark under which it was stored."""

from delicious_assets import load
from delicious_assets.sources.typed_links import stored_bookmarks

TWEET, PAGE = "https://x.com/ann/status/123?s=20", "http://www.example.org/a/?utm_source=feed"


def test_links_to_messages_and_pages_keep_their_order_and_repeats():
    typed = [PAGE, TWEET, "", "an id", TWEET]
    assert stored_bookmarks(typed) == ["https://example.org/a", "message:123", "", "an id", "message:123"]
    assert stored_bookmarks(typed, merge_urls=False) == [PAGE, "message:123", "", "an id", "message:123"]


def test_a_typed_link_gives_the_bookmark_that_reading_it_gives(tmp_path):
    # The last address has Arabic digits, which Python's patterns count as digits and DuckDB's do not.
    links = [PAGE, TWEET, "HTTPS://Mastodon.Example/@ann/1090/", "https://x.com/ann/status/١٢٣"]
    lines = [f"u{number},{link},sql,2024-03-14" for number, link in enumerate(links)]
    (file := tmp_path / "posts.csv").write_text("\n".join(["user,bookmark,tags,time", *lines]))
    assert stored_bookmarks(links) == load(file).posts.sort("user_id")["bookmark"].to_list()
