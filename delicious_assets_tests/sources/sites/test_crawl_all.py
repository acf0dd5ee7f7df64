"""What holds for every site: retries, redirects, failures and crashes."""

import pytest
from pydantic import ValidationError

from delicious_assets.sources.sites import client, crawl_all, tokens
from delicious_assets.sources.sites.settings import Crawl, CrawlSettings
from delicious_assets.sources.sites.tables import TABLES
from delicious_assets.store.locks import locked
from delicious_assets_tests.loopback import SECRET, Mastodon, bookmarks, iso, saved, urls


@pytest.fixture
def server():
    with Mastodon() as server:
        server.post(100)
        yield server


def test_no_site_gives_the_catalogues_columns_and_no_folder(tmp_path):
    assert crawl_all(CrawlSettings(), tmp_path / "crawls").columns == [c.name for c in TABLES[0].columns]
    assert not (tmp_path / "crawls").exists()


@pytest.mark.parametrize("fault", [(503, b""), (429, b""), (200, b"[", {"Content-Length": 99})])
def test_a_passing_fault_is_retried_under_our_name(server, tmp_path, fault):
    server.intercept = lambda request: len(server.log) in (3, 4) and fault
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert bookmarks(tmp_path) == urls(range(100))
    assert all(request.headers["User-Agent"].startswith("delicious-assets/") for request in server.log)


@pytest.mark.parametrize(("budget", "requests"), [(300, 3 + 4), (6, 6)])
def test_a_lasting_fault_fails_after_bounded_retries_and_keeps_what_came_before(
    server, tmp_path, budget, requests
):
    server.intercept = lambda request: len(server.log) > 2 and (503, b"")
    outcome = server.crawl(tmp_path, "#python", requests=budget, follows=False)
    assert (outcome["requests"], outcome["posts"], outcome["is_complete"]) == (requests, 40, False)
    assert "503" in outcome["problem"]
    assert bookmarks(tmp_path) == urls(range(60, 100))
    server.intercept = lambda request: None
    assert server.crawl(tmp_path, "#python")["posts"] == 60


def test_a_site_that_is_down_does_not_stop_the_next(server, tmp_path):
    with Mastodon() as down:
        down.intercept = lambda request: 1 / 0  # Hangs up.
        settings = CrawlSettings(sites=(down.entry("#python"), server.entry("#python")))
        outcomes = crawl_all(settings, tmp_path, clock=server.clock)
    assert outcomes["posts"].to_list() == [0, 100]
    assert "no answer from" in outcomes["problem"][0]


def test_a_long_retry_after_ends_the_crawl_and_binds_the_next(server, tmp_path):
    server.intercept = lambda request: len(server.log) == 1 and (429, b"", {"Retry-After": 3600})
    for _ in range(2):
        assert "longest_wait_seconds" in server.crawl(tmp_path, "#python")["note"]
    server.clock.sleep(3500)
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert server.log[1].time - server.log[0].time == 3600


@pytest.mark.parametrize(
    "body", [b"<html>", b"", {"error": "x"}, [1], [{"id": "x"}], b"[" * 100_000], ids=range(6)
)
def test_a_reply_of_another_shape_is_a_problem_and_moves_no_cursor(server, tmp_path, body):
    server.intercept = lambda request: "timelines" in request.path and (200, body)
    assert server.crawl(tmp_path, "#python")["problem"]
    server.intercept = lambda request: None
    assert server.crawl(tmp_path, "#python")["posts"] == 100


def test_an_oversized_reply_is_refused(server, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "_REPLY_BYTES", 1000)
    assert "larger than" in server.crawl(tmp_path, "#python")["problem"]


def test_a_reply_that_trickles_times_out(server, tmp_path, monkeypatch):
    def trickle(response, limit):
        while True:
            server.clock.sleep(50)
            yield b" "

    monkeypatch.setattr(client, "chunks", trickle)
    assert "too slow" in server.crawl(tmp_path, "#python")["problem"]


def test_half_a_character_in_a_title_does_not_stop_the_crawl(server, tmp_path):
    server.post(tag="odd", card={"url": "https://example.org/é", "title": "cut \ud83d"})
    server.crawl(tmp_path, "#odd")
    assert [(row["bookmark"], row["title"]) for row in saved(tmp_path)] == [
        ("https://example.org/é", "cut ?")
    ]


@pytest.mark.parametrize("has_token", [False, True])
def test_a_redirect_to_another_server_is_followed_only_without_a_token(
    server, tmp_path, monkeypatch, has_token
):
    with Mastodon() as moved:
        monkeypatch.setenv(moved.token_variable, SECRET * has_token)
        moved.intercept = lambda request: (301, b"", {"Location": f"{server.address}/api/v2/instance"})
        outcome = moved.crawl(tmp_path, "#python")
    assert ("token may not go" in outcome["problem"]) == has_token == (server.log == [])


def test_redirects_within_the_server_keep_the_token_and_are_bounded(server, tmp_path, monkeypatch):
    monkeypatch.setenv(server.token_variable, SECRET)
    server.intercept = lambda request: (302, b"", {"Location": "/again"})
    assert "redirects more than 5 times" in server.crawl(tmp_path, "#python")["problem"]
    assert [request.headers["Authorization"] for request in server.log] == [f"Bearer {SECRET}"] * 6


def test_one_servers_token_is_not_sent_to_another(server, tmp_path, monkeypatch):
    with Mastodon() as other:
        monkeypatch.setenv(other.token_variable, SECRET)
    server.crawl(tmp_path, "#python")
    assert SECRET not in repr(server.log)
    names = [
        Crawl(site="mastodon", address=f"https://{host}", targets=("#a",))
        for host in ("a.b.example", "a-b.example")
    ]
    assert [crawl.token_variable for crawl in names] == [
        "MASTODON_TOKEN_A_B_EXAMPLE",
        "MASTODON_TOKEN_A__B_EXAMPLE",
    ]


def test_a_token_is_not_sent_unencrypted_beyond_this_machine(server, tmp_path, monkeypatch):
    monkeypatch.setenv(server.token_variable, SECRET)
    monkeypatch.setattr(tokens, "_LOOPBACK", tokens.re.compile("nothing"))
    assert "unencrypted" in server.crawl(tmp_path, "#python")["problem"]
    assert server.log == []


def test_a_post_from_a_clock_ahead_of_ours_is_published_once_its_time_has_come(server, tmp_path):
    ahead = server.clock.now() + 90
    server.post(tag="soon", created_at=iso(ahead))
    assert server.crawl(tmp_path, "#soon")["posts"] == 1
    assert server.clock.now() == ahead


def test_hidden_users_are_named_in_neither_problem_nor_note(server, tmp_path):
    server.accounts["shy"] = server.account("shy", noindex=True)
    settings = CrawlSettings(sites=(server.entry("@shy", "@nobody"),))
    for hide_users in (False, True):
        outcome = crawl_all(settings, tmp_path, hide_users=hide_users, clock=server.clock).row(0, named=True)
        assert ("nobody" in outcome["problem"]) == ("shy" in outcome["note"]) != hide_users


def test_two_processes_do_not_run_one_crawl(server, tmp_path):
    with locked(tmp_path / server.entry("#python").name / ".lock", shared=True):
        assert "another process" in server.crawl(tmp_path, "#python")["problem"]
    assert server.log == []


@pytest.mark.parametrize("lost", [".journal.sqlite", "posts-*"])
def test_the_journal_and_the_batches_each_restore_the_other(server, tmp_path, lost):
    server.crawl(tmp_path, "#python")
    next(tmp_path.glob(f"*/{lost}")).unlink()
    assert server.crawl(tmp_path, "#python")["posts"] == 0
    assert bookmarks(tmp_path) == urls(range(100))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"site": "mastodon", "targets": ["#a"]}, "needs an address"),
        ({"site": "bluesky", "targets": ["@ann"]}, "a handle"),
        ({"site": "bluesky", "targets": ["#a"], "stream": "https://a.example"}, "wss://"),
        ({"site": "pinboard"}, "needs a target"),
        ({"site": "pinboard", "targets": ["python"]}, "t:TAG"),
        ({"site": "feed", "address": "file:///feed.xml"}, "http://"),
        ({"site": "feed", "address": "example.org"}, "http://"),
        ({"site": "feed", "address": f"https://ann:{SECRET}@example.org/"}, "environment"),
    ],
)
def test_a_wrong_entry_is_refused_with_the_way_out(entry, message):
    with pytest.raises(ValidationError, match=message) as refusal:
        Crawl(**entry)
    assert SECRET not in str(refusal.value)
