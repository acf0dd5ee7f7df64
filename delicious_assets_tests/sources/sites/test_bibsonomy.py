from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delicious_assets.sources.sites import bibsonomy
from delicious_assets_tests.loopback import SECRET, START, BibSonomy, bookmarks, iso, saved, urls


@pytest.fixture
def server(monkeypatch):
    with BibSonomy() as server:
        monkeypatch.setenv(server.token_variable, f"ann:{SECRET}")
        yield server


@pytest.fixture
def small_pages(monkeypatch):
    for name, value in {"_PAGE_SIZE": 20, "_UPDATE_PAGE_SIZE": 6, "_OVERLAP": 2}.items():
        monkeypatch.setattr(bibsonomy, name, value)


def test_history_is_read_in_whole_pages_and_later_only_its_top(server, tmp_path):
    server.post(2500)
    assert server.crawl(tmp_path, "t:python")["requests"] == 1 + 3
    server.post(3)
    outcome = server.crawl(tmp_path, "t:python")
    assert (outcome["requests"], outcome["posts"], outcome["is_complete"]) == (1, 3, True)
    assert int(server.log[-1].query["end"]) < 100
    assert bookmarks(tmp_path) == urls(range(2503))


def test_targets_choose_their_posts_and_omitted_members_are_no_fault(server, tmp_path):
    server.post(by="bob", tag="c++", postingdate="2008-01-01T00:30:00.000+01:00")
    server.post(by="ann", group=[{"name": "private"}])
    del server.posts[-1]["tag"]
    server.post(by="cy")
    assert server.crawl(tmp_path, "t:c++", "u:ann", "t:unused")["is_complete"]
    assert sorted(
        (row["user"], row["tags"], row["private"], row["time"][:16]) for row in saved(tmp_path)
    ) == [
        ("ann", [], True, "2020-09-13T12:26"),
        ("bob", ["c++"], False, "2007-12-31T23:30"),
    ]


def test_a_users_posts_read_whole_again_replace_the_old_ones(server, tmp_path, small_pages):
    server.post(90)
    server.post(by="bob")
    server.crawl(tmp_path, "u:ann", "u:bob")
    del server.posts[40]
    assert server.crawl(tmp_path, "u:ann")["deleted"] == 0
    server.clock.sleep(7 * 86_400)
    assert [server.crawl(tmp_path, "u:ann", requests=5)["deleted"] for _ in range(2)] == [0, 1]
    assert bookmarks(tmp_path) == urls(set(range(91)) - {40})


def test_the_ceiling_without_a_user_is_kept_to_and_reported(server, tmp_path, monkeypatch, small_pages):
    server.deepest = 50
    monkeypatch.setattr(bibsonomy, "_MAX_POSITION", 50)
    server.post(80)
    assert "only the latest 50" in server.crawl(tmp_path, "recent")["note"]
    assert bookmarks(tmp_path) == urls(range(30, 80))
    assert not server.crawl(tmp_path, "recent")["is_complete"]
    assert server.crawl(tmp_path, "u:ann")["posts"] == 30
    assert set(server.statuses()) == {200}


def test_no_post_is_lost_or_doubled_as_others_come_and_go_between_short_crawls(server, small_pages):
    changes = st.lists(st.tuples(st.integers(0, 120), st.integers(0, 150), st.integers(0, 60)), max_size=3)

    @settings(max_examples=10)
    @given(changes, st.booleans())
    def check(changes, share_a_second):
        server.posts.clear()
        server.post(200, **({"postingdate": iso(START)} if share_a_second else {}))
        with TemporaryDirectory() as name:
            for added, depth, deleted in changes:
                server.crawl(Path(name), "recent", requests=5)
                del server.posts[-depth - deleted - 1 : -depth - 1]
                server.post(added)
            assert server.crawl(Path(name), "recent")["is_complete"]
            found = bookmarks(Path(name))
        assert len(found) == len(set(found))
        assert set(found) >= {post["bookmark"]["url"] for post in server.posts}

    check()


def test_a_post_dated_ahead_does_not_hide_later_ones(server, tmp_path, small_pages):
    server.post(5)
    server.post(postingdate="2099-01-01T00:00:00Z")
    assert "plausible time: 1" in server.crawl(tmp_path, "recent")["note"]
    server.post(30)
    assert server.crawl(tmp_path, "recent")["posts"] == 30


def test_a_missing_or_wrong_key_is_named_and_not_retried(server, tmp_path, monkeypatch):
    monkeypatch.setenv(server.token_variable, "ann:wrong")
    assert server.token_variable in server.crawl(tmp_path, "recent")["problem"]
    monkeypatch.delenv(server.token_variable)
    assert "NAME:KEY" in server.crawl(tmp_path, "recent")["problem"]
    assert server.statuses() == [401]


def test_the_sites_own_error_is_passed_on_without_the_key(server, tmp_path):
    server.intercept = lambda request: (
        200,
        {"stat": "fail", "error": f"{SECRET} {request.headers['Authorization']}"},
    )
    assert server.crawl(tmp_path, "recent")["problem"] == "recent: BibSonomy refused: *** Basic ***"
