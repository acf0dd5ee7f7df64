"""Crawls as the first release left them.

Its Mastodon crawl was killed with 160 rows unpublished, and was part of the way down ann's follows.
"""

import shutil
from pathlib import Path

import pytest

from delicious_assets_tests.loopback import Linkding, Mastodon, bookmarks, files_with, saved, urls


@pytest.fixture
def continued(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.tar.xz"), tmp_path, filter="data")

    def continued(name, entry):
        (tmp_path / "crawls").mkdir()
        (tmp_path / name).rename(tmp_path / "crawls" / entry.name)
        return tmp_path / "crawls"

    return continued


def test_mastodon_goes_on_at_the_next_page_of_each_timeline_and_list(continued):
    with Mastodon() as server:
        server.accounts["shy@far.example"] = server.account("shy@far.example", indexable=False)
        server.post(1, by="shy@far.example")
        server.post(198, by="ann")
        server.post(3, by="bob")
        server.accounts["ann"]["followers_count"] = 70
        server.follows = [("bob", "ann"), ("fan", "bob"), *(("ann", f"star{n}") for n in range(200))]
        folder = continued("mastodon", server.entry("#python"))
        outcome = server.crawl(folder, "#python")
    assert (outcome["posts"], outcome["follows"], outcome["is_complete"]) == (2, 120, True)
    assert outcome["note"] == "authors left out because they are not indexable: 1"
    assert [request.query["max_id"] for request in server.log if "follow" in request.path] == ["x221", "x24"]
    assert bookmarks(folder) == urls(range(1, 202))
    assert len(saved(folder, "follows")) == 202
    known = [tuple(row.values()) for row in saved(folder, "accounts") if row["has_whole_list"] or row["fans"]]
    assert known == [("ann@social.example", None, 70, True), ("bob@social.example", None, 0, True)]
    assert "shy" not in repr(saved(folder, "accounts"))


def test_a_keyed_linkding_feed_that_was_stored_as_public_becomes_private(continued):
    with Linkding() as server:
        server.posts = dict.fromkeys(range(3), "ann")
        server.address += f"/feeds/{'k' * 40}/shared"
        folder = continued("linkding", server.entry())
        assert [row["private"] for row in saved(folder)] == [False] * 3
        server.crawl(folder)
    assert [row["private"] for row in saved(folder)] == [True] * 3
    assert files_with("k" * 40, folder) == []
