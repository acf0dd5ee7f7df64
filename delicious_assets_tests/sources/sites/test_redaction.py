"""A feed's key is in no message, and in no file that others can read."""

import logging
import os
from xml.sax.saxutils import escape

import pytest

from delicious_assets.sources.sites import feeds
from delicious_assets_tests.loopback import Feed, bookmarks, files_with, saved

KEY = "9fK2xQ7mB4zT1c"
KEYED = [f"/rss/secret:{KEY}/u:ann/", f"/?token={KEY}", f"/feed/ann/{KEY}/all"]


@pytest.fixture
def server():
    umask = os.umask(0o022)
    with Feed() as server:
        yield server
    os.umask(umask)


def rss(link="https://example.org/0", author=""):
    item = f"<link>{escape(link)}</link><author>{author}</author><pubDate>2008-01-01T00:30:00Z</pubDate>"
    return 200, f"<rss><channel><item>{item}</item></channel></rss>".encode()


def readable_with_key(folder):
    return [path.name for path in files_with(KEY, folder) if path.stat().st_mode & 0o077]


def test_the_journal_and_its_log_are_the_owners_alone_from_the_first_request(server, tmp_path):
    modes = set()
    server.intercept = lambda request: modes.update(
        (path.name, path.stat().st_mode & 0o777) for path in tmp_path.glob("*/.journal*")
    )
    server.count, server.link_address = 100, f"/{KEY}"
    server.address += f"/{KEY}/"
    server.crawl(tmp_path, requests=5)
    (journal,) = files_with(KEY, tmp_path)
    journal.chmod(0o644)
    server.crawl(tmp_path, requests=5)
    assert modes == {(".journal.sqlite", 0o600), (".journal.sqlite-wal", 0o600)}


@pytest.mark.parametrize("path", KEYED)
@pytest.mark.parametrize(
    "answer",
    [(403, b""), (500, b""), (200, f"<rss><{KEY}>".encode()), (302, b"", {"Location": f"/to/{KEY}"})],
)
def test_no_failure_shows_the_key(server, tmp_path, caplog, path, answer):
    caplog.set_level(logging.DEBUG)
    server.address, server.intercept = server.address + path, lambda request: answer
    outcome = server.crawl(tmp_path)
    assert outcome["problem"].startswith("127.0.0.1")
    assert KEY not in f"{outcome} {caplog.text} {list(tmp_path.rglob('*'))}"


@pytest.mark.parametrize("path", KEYED)
@pytest.mark.parametrize("author", ["", "Shaarli"])
def test_users_named_after_keyed_addresses_stay_apart_without_the_keys(server, tmp_path, path, author):
    home, server.intercept = server.address, lambda request: rss(author=author)
    for key in (KEY, KEY[::-1]):
        server.address = home + path.replace(KEY, key)
        server.crawl(tmp_path)
    assert KEY not in repr(saved(tmp_path))
    assert readable_with_key(tmp_path) == []
    # A Shaarli is one user, whichever token its feed is read with.
    assert len({row["user"] for row in saved(tmp_path)}) == (1 if author and "?" in path else 2)


@pytest.mark.parametrize(
    ("path", "link", "bookmark"),
    [
        (f"/?token={KEY}", f"https://a.example/1?token={KEY}", "https://a.example/1?token=***"),
        (f"/?channel={KEY}", f"https://a.example/{KEY}/1", f"https://a.example/{KEY}/1"),
        ("/?author=JohnSmith", "https://a.example/JohnSmith", "https://a.example/JohnSmith"),
        ("/?key=programming", "https://a.example/programming", "https://a.example/programming"),
    ],
)
def test_a_link_loses_the_feeds_key_and_nothing_else(server, tmp_path, path, link, bookmark):
    server.address, server.intercept = server.address + path, lambda request: rss(link)
    server.crawl(tmp_path)
    assert bookmarks(tmp_path) == [bookmark]


@pytest.mark.parametrize("path", ["/python-3-tutorials/feed", "/JohnSmith2020/rss"])
def test_an_ordinary_address_stays_its_users_name(server, tmp_path, path):
    server.address, server.intercept = server.address + path, lambda request: rss()
    server.crawl(tmp_path)
    assert [row["user"] for row in saved(tmp_path)] == [server.address.removeprefix("http://")]


def test_posts_that_were_stored_with_the_key_lose_it_and_are_not_doubled(server, tmp_path, monkeypatch):
    server.address, server.intercept = server.address + KEYED[2], lambda request: rss()
    with monkeypatch.context() as patch:
        patch.setattr(feeds, "PostRedactor", lambda address: dict)
        patch.setattr(feeds, "possible_keys", lambda address: set())
        server.crawl(tmp_path)
    assert KEY in repr(saved(tmp_path))
    assert server.crawl(tmp_path)["posts"] == 0
    assert [KEY in row["user"] for row in saved(tmp_path)] == [False]
