import socket
import subprocess
import sys
from contextlib import nullcontext

import httpx
import pytest

from delicious_assets.sources.sites.addresses import require_public
from delicious_assets.sources.sites.bluesky import jetstream
from delicious_assets.sources.sites.bluesky.records import parse_record
from delicious_assets.sources.sites.failures import Refusal
from delicious_assets.sources.sites.journal import open_journal
from delicious_assets_tests.loopback import SECRET, Server, bookmarks, files_with, saved, urls
from delicious_assets_tests.loopback_bluesky import (
    CID,
    FOLLOW,
    FOR_MEMBERS,
    POST,
    PROFILE,
    Bluesky,
    did,
    moment,
    post_record,
    tid,
)

NAMES = {did(name): name for name in ("ann", "bob", "cy", "dee", "shy")}
NOW = 1_700_000_000
INNER = """127.0.0.1 10.0.0.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1
    ::1 fd00::1 fe80::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::"""


@pytest.fixture(params=["with an AppView", "without"])
def either(request, server):
    server.has_app_view = request.param != "without"
    return server


@pytest.fixture
def server():
    with Bluesky() as server:
        yield server


def follows(folder):
    return sorted((NAMES[row["fan"]], NAMES[row["followed"]]) for row in saved(folder, "follows"))


def authors(folder):
    return sorted(NAMES[row["user"]] for row in saved(folder))


def accounts(folder):
    return {NAMES[row.pop("user_id")]: tuple(row.values()) for row in saved(folder, "accounts")}


@pytest.mark.slow
def test_atproto_is_not_imported_for_other_sites():
    code = "import sys, delicious_assets.sources.sites.runner; sys.exit('atproto' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_account_gives_its_posts_reposts_and_dated_follows(either, tmp_path, monkeypatch):
    server = either
    monkeypatch.setenv(server.token_variable, SECRET)
    plain = server.post("ann", "Python", tags=["extra"])
    server.post("ann", link="https://example.org/1", card="https://example.org/0")
    server.post("ann", link="https://example.org/1")
    server.repost("ann", theirs := server.post("bob"))
    server.follow("ann", "bob")
    assert server.crawl(tmp_path, "@ann.test")["is_complete"]
    assert sorted((r["time"], r["user"], r["bookmark"], r["title"], r["tags"]) for r in saved(tmp_path)) == [
        (moment(NOW + 1), did("ann"), f"message:{plain}", None, ["Python", "extra"]),
        (moment(NOW + 2.5), did("ann"), "https://example.org/0", "A page", []),
        (moment(NOW + 4), did("ann"), "https://example.org/1", None, []),
        (moment(NOW + 7), did("ann"), f"message:{theirs}", None, []),
    ]
    assert saved(tmp_path, "follows") == [
        {"fan": did("ann"), "followed": did("bob"), "time": moment(NOW + 8.5)}
    ]
    fans = 1003 if server.has_app_view else None
    assert accounts(tmp_path) == {"ann": ("ann.test", fans, True), "bob": (None, None, False)}
    assert server.crawl(tmp_path, "@ann.test")["requests"] == 1
    assert SECRET not in repr(server.log)


def test_hops_widen_the_crawl_and_small_budgets_add_up(server, tmp_path):
    for fan, followed in [("ann", "bob"), ("bob", "cy"), ("cy", "dee"), ("bob", "ann")]:
        server.follow(fan, followed)
        server.post(fan)
    for n in range(250):
        server.post("bob", link=f"https://example.org/{n}")
    outcomes = [server.crawl(tmp_path, did("ann"), hops=1, requests=6) for _ in range(7)]
    assert not outcomes[0]["is_complete"] and outcomes[-1]["is_complete"]
    assert max(outcome["requests"] for outcome in outcomes) == 6
    assert (authors(tmp_path).count("bob"), set(authors(tmp_path))) == (252, {"ann", "bob"})
    server.crawl(tmp_path, did("ann"), hops=2)
    assert {name: is_whole for name, (*_, is_whole) in accounts(tmp_path).items()} == {
        **dict.fromkeys(["ann", "bob", "cy"], True),
        "dee": False,
    }


def test_a_long_list_is_topped_up_and_in_time_read_whole_again(server, tmp_path):
    made = [server.post("ann", link=f"https://example.org/{n}") for n in range(450)]
    server.crawl(tmp_path, "@ann.test")
    server.delete(made[0])
    server.post("ann", link="https://example.org/450")
    before = len(server.log)
    assert server.crawl(tmp_path, "@ann.test")["posts"] == 1
    assert sum(request.query.get("collection") == POST for request in server.log[before:]) == 1
    server.clock.sleep(7 * 86_400)
    assert server.crawl(tmp_path, "@ann.test")["deleted"] == 1
    assert bookmarks(tmp_path) == urls(range(1, 451))


@pytest.mark.parametrize("how", ["deactivates", "asks for a login"])
def test_one_who_withdraws_is_removed_from_both_sides_until_they_return(either, tmp_path, how):
    server = either

    def show(is_shown):
        if how == "deactivates":
            server.set_active("shy", is_shown)
        else:
            server.put("shy", PROFILE, {} if is_shown else FOR_MEMBERS, key="self")
        server.crawl(tmp_path, "@ann.test", hops=1)
        return authors(tmp_path), follows(tmp_path), sorted(accounts(tmp_path))

    server.repost("ann", server.post("shy", link="https://example.org/theirs"))
    server.post("ann")
    server.follow("ann", "shy")
    server.follow("shy", "ann")
    whole = ["ann", "ann", "shy"], [("ann", "shy"), ("shy", "ann")], ["ann", "shy"]
    assert show(True) == whole
    assert show(False) == (["ann"], [], ["ann"])
    assert files_with("example.org/theirs", tmp_path) == files_with("shy.test", tmp_path) == []
    assert show(True) == whole


def test_a_handle_is_shown_only_if_it_resolves_back_and_a_target_keeps_to_its_person(either, tmp_path):
    either.post("ann")
    either.crawl(tmp_path, "@ann.test")
    either.person("ann")["handle"] = either.person("bob")["handle"]
    either.post("ann")
    assert either.crawl(tmp_path, "@ann.test", follows_every_days=0)["is_complete"]
    assert (authors(tmp_path), accounts(tmp_path)["ann"][0]) == (["ann", "ann"], None)


def test_an_account_that_moves_is_followed_to_its_new_server_and_one_that_fails_blocks_no_other(
    server, tmp_path
):
    for name in ("bob", "cy"):
        server.follow("ann", name)
        server.post(name)
    server.intercept = lambda request: request.query.get("repo") == did("bob") and (500, b"")
    outcome = server.crawl(tmp_path, "@ann.test", "@nobody.test", hops=1)
    assert authors(tmp_path) == ["cy"]
    assert "could not be read: 1 (" in outcome["note"] and outcome["problem"].startswith("@nobody.test")
    moved = iter([(200, {"did": did("cy"), "active": False})])
    server.intercept = lambda request: request.query.get("did") == did("cy") and next(moved, None)
    assert server.crawl(tmp_path, "@ann.test", hops=1)["is_complete"]
    assert authors(tmp_path) == ["bob", "cy"]


def test_a_data_servers_rate_limit_is_waited_out(server, tmp_path):
    server.post("ann")
    spent = 429, {"error": "RateLimitExceeded"}, {"ratelimit-remaining": 0, "ratelimit-reset": NOW + 200}
    server.intercept = lambda request: "listRecords" in request.path and request.time < NOW + 200 and spent
    assert server.crawl(tmp_path, "@ann.test")["is_complete"]
    assert server.statuses().count(429) == 1


def test_a_server_that_asks_for_a_days_wait_holds_up_only_its_own_accounts(server, tmp_path):
    server.post("ann")
    with Server() as directory:
        directory.intercept = server.answer
        entry = server.entry("@ann.test", did("bob")).model_copy(update={"directory": directory.address})
        server.entry = lambda *_: entry
        server.crawl(tmp_path)
        directory.intercept = lambda request: (429, b"", {"Retry-After": 86_400})
        server.post("ann")
        assert "longest_wait_seconds" in server.crawl(tmp_path)["problem"]
    assert authors(tmp_path) == ["ann", "ann"]


@pytest.mark.parametrize("by", ["its document", "a redirect"])
def test_a_server_that_the_user_did_not_name_is_not_contacted_on_loopback(server, tmp_path, by):
    server.post("ann")
    with Server() as other:
        if by == "its document":
            server.person("ann")["server"] = other.address
        else:
            server.intercept = lambda request: (
                "Status" in request.path and (302, b"", {"Location": other.address})
            )
        assert "not a public HTTPS address" in server.crawl(tmp_path, "@ann.test")["problem"]
    assert other.log == other.robots_log == []


@pytest.mark.parametrize(
    ("address", "resolves_to", "is_public"),
    [
        ("https://pds.example", "93.184.216.34 2606:2800:220:1::1", True),
        ("https://pds.example", "64:ff9b::5db8:d822", True),
        ("http://pds.example", "93.184.216.34", False),
        ("https://ann@pds.example", "93.184.216.34", False),
        *(
            ("https://pds.example", f"93.184.216.34 {inner}", False)
            for inner in [
                "127.0.0.1",
                "10.0.0.1",
                "169.254.0.1",
                "100.64.0.1",
                "0.0.0.0",
                "224.0.0.1",
                "::1",
                "fd00::1",
                "fe80::1",
                "::ffff:10.0.0.1",
                "64:ff9b::a00:1",
                "2002:a00:1::",
            ]
        ),
    ],
)
def test_only_https_to_public_addresses_is_allowed(monkeypatch, address, resolves_to, is_public):
    """No name is looked up, and no connection is made."""
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [((ip, 0),) for ip in resolves_to.split()])
    with nullcontext() if is_public else pytest.raises(Refusal):
        require_public(httpx.URL(address))


@pytest.mark.parametrize(
    ("claimed", "key", "relayed_at", "time"),
    [
        (moment(NOW - 510), tid(NOW - 500), None, NOW - 510),
        (moment(NOW - 86_400), tid(NOW - 500), None, NOW - 500),
        ("2099-01-01T00:00:00Z", tid(NOW - 500), None, NOW - 500),
        ("yesterday", tid(NOW - 500), None, NOW - 500),
        (moment(NOW - 510), "own-key", None, NOW - 510),
        (moment(0), tid(NOW + 86_400), None, None),
        (moment(NOW + 30), tid(NOW + 30), None, NOW),
        (moment(NOW - 500), tid(NOW - 500), NOW - 100, NOW - 500),
        (moment(NOW - 86_400), tid(NOW - 86_400), NOW - 100, NOW - 100),
    ],
)
def test_a_clients_time_counts_only_where_it_is_borne_out(claimed, key, relayed_at, time):
    record = {"subject": did("bob"), "createdAt": claimed}
    assert parse_record(did("ann"), FOLLOW, key, record, now=NOW, relayed_at=relayed_at).time == (
        time and moment(time)
    )


def test_records_that_break_their_lexicon_stop_neither_an_account_nor_the_stream(server, tmp_path):
    for junk in (7, [7], {}, {"$type": 7}, [{"features": [{}]}], {"$type": "app.bsky.embed.external"}):
        server.post("ann", "python", embed=junk)
        server.post("ann", facets=junk, tags=["python"])
        server.put("ann", FOLLOW, {"subject": junk})
        server.repost("ann", junk)
    server.put("ann", FOLLOW, {"subject": "did:web:inner/path"})
    server.post("ann", "python", link="javascript:alert(1)", card="https://example.org/0")
    # Two of the embeds pass as unknown kinds. That leaves 10 posts, 7 follows and 6 reposts.
    for n, (target, unreadable) in enumerate([("@ann.test", 10 + 7 + 6), ("#python", 10 + 7)]):
        outcome = server.crawl(tmp_path / str(n), target)
        assert outcome["problem"] is None
        assert outcome["note"] == f"records left out because they cannot be read: {unreadable}"
        assert [mark for mark in bookmarks(tmp_path / str(n)) if not mark.startswith("message:")] == urls([0])
        assert follows(tmp_path / str(n)) == []


def test_a_hashtag_gives_its_posts_their_reposts_and_their_authors_follows(either, tmp_path):
    server = either
    server.put("shy", PROFILE, FOR_MEMBERS, key="self")
    server.follow("ann", "bob")
    server.clock.sleep(40 * 3600)
    first = server.post("ann", "PYTHON", link="https://example.org/0")
    server.post("ann", "pythonic", link="https://example.org/1")
    server.post("shy", "python", link="https://example.org/2")
    server.repost("bob", first)
    server.repost("cy", server.post("dee", "rust"))
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert bookmarks(tmp_path) == [*urls([0]), f"message:{first}"]
    assert (follows(tmp_path), accounts(tmp_path)["bob"][::2]) == ([("ann", "bob")], ("bob.test", True))
    assert files_with("example.org/2", tmp_path) == []
    server.put("shy", PROFILE, {}, key="self")
    del server.events[-1]
    server.clock.sleep(8 * 86_400)
    server.post("shy", "python")
    server.crawl(tmp_path, "#python")
    assert authors(tmp_path) == ["ann", "bob", "shy"]


def test_the_stream_goes_on_from_its_cursor_and_applies_what_it_reports(server, tmp_path):
    made = {name: server.post(name, "python") for name in ("ann", "bob", "cy", "shy")}
    old = [server.follow("ann", name) for name in ("bob", "cy", "dee")]
    began = server.clock.now()
    server.crawl(tmp_path, "#python")
    server.delete(made["bob"])
    server.delete(old[0])
    server.follow("ann", "shy")
    server.follow("bob", "ann")
    server.set_active("cy", False)
    server.set_active("dee", False)
    server.put("shy", PROFILE, FOR_MEMBERS, key="self")
    server.put(
        "ann", POST, post_record(["python"], "https://example.org/0"), key=made["ann"].rpartition("/")[2]
    )
    assert server.crawl(tmp_path, "#python")["requests"] == 1
    assert server.cursors[1] == began * 1e6
    assert (bookmarks(tmp_path), follows(tmp_path)) == (urls([0]), [("bob", "ann")])
    server.set_active("dee", True)
    server.clock.sleep(3600)
    server.crawl(tmp_path, "#python")
    assert follows(tmp_path) == [("ann", "dee"), ("bob", "ann")]
    server.clock.sleep(40 * 3600)
    assert "did not replay the 4.0 hours" in server.crawl(tmp_path, "#python")["note"]


def test_no_post_is_published_before_its_authors_profile_is_seen(server, tmp_path):
    server.has_app_view = False
    for name in ("ann", "bob", "shy"):
        server.post(name, "python")
    assert (
        "held back until their profiles are read: 3" in server.crawl(tmp_path, "#python", requests=5)["note"]
    )
    assert saved(tmp_path) == saved(tmp_path, "accounts") == []
    server.crawl(tmp_path, "#python")
    assert authors(tmp_path) == ["ann", "bob", "shy"]


def test_a_stream_that_breaks_or_outruns_the_budget_loses_nothing(server, tmp_path, monkeypatch):
    monkeypatch.setattr(jetstream, "_EVENTS_PER_REQUEST", 10)
    for n in range(100):
        server.post("ann", "python", link=f"https://example.org/{n}")
    assert "half of crawl.requests" in server.crawl(tmp_path, "#python", requests=10)["note"]
    assert bookmarks(tmp_path) == urls(range(49))  # One of the 50 events is a stranger's.
    server.drop_after = 7
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert bookmarks(tmp_path) == urls(range(100))


def test_a_stream_that_is_down_fails_the_crawl_but_not_its_accounts(server, tmp_path):
    server.post("ann")
    server.stream_status = 503
    assert "answered 503" in server.crawl(tmp_path, "#python", "@ann.test")["problem"]
    assert authors(tmp_path) == ["ann"]


@pytest.mark.parametrize("is_first_crawl", [True, False])
def test_a_server_that_keeps_under_36_hours_gives_a_note_with_the_missing_time(
    server, tmp_path, is_first_crawl
):
    server.hours_kept = 24
    if not is_first_crawl:
        assert server.crawl(tmp_path, "#python", replay_hours=24)["is_complete"]
    server.post("ann", "python")
    server.clock.time = NOW + 30 * 3600
    outcome = server.crawl(tmp_path, "#python")
    gap = "12.0 hours from 2023-11-14 16:13:20" if is_first_crawl else "6.0 hours from 2023-11-14 22:13:20"
    assert f"{gap} UTC to 2023-11-15 04:13:20 UTC" in outcome["note"]
    assert (outcome["is_complete"], outcome["posts"]) == (False, 0)


def test_a_server_that_keeps_over_36_hours_gives_no_note(server, tmp_path):
    server.hours_kept = 72
    server.crawl(tmp_path, "#python")
    server.post("ann", "python")
    server.clock.sleep(50 * 3600)
    outcome = server.crawl(tmp_path, "#python")
    assert (outcome["is_complete"], outcome["posts"]) == (True, 1)


def test_a_stalled_stream_is_opened_again_and_is_not_complete(server, tmp_path, monkeypatch):
    server.post("ann", "python", link="https://example.org/0")
    server.stall_at = server.clock.now()
    server.post("ann", "python", link="https://example.org/1")
    with monkeypatch.context() as patch:
        patch.setattr(jetstream, "_SILENCE_SECONDS", 0.5)
        outcome = server.crawl(tmp_path, "#python")
    assert "sent nothing after 2023-11-14 22:13:21 UTC" in outcome["note"]
    assert (outcome["is_complete"], len(server.cursors), bookmarks(tmp_path)) == (False, 2, urls([0]))
    server.stall_at = None
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert bookmarks(tmp_path) == urls([0, 1])


def test_a_hashtag_added_later_is_replayed_and_undoes_nothing(server, tmp_path, monkeypatch):
    monkeypatch.setattr(jetstream, "_EVENTS_PER_REQUEST", 5)
    deleted = server.post("ann", "python", link="https://example.org/99")
    server.set_active("ann", False)
    server.set_active("ann", True)
    server.post("ann", "python", link="https://example.org/0")
    for n in range(1, 30):
        server.post("bob", "rust", link=f"https://example.org/{n}")
    server.delete(deleted)
    assert server.crawl(tmp_path, "#python")["is_complete"]
    partial = server.crawl(tmp_path, "#python", "#rust", requests=6)
    assert (partial["is_complete"], partial["deleted"]) == (False, 0)
    assert bookmarks(tmp_path) == urls(range(11))
    assert server.crawl(tmp_path, "#python", "#rust")["is_complete"]
    assert bookmarks(tmp_path) == urls(range(30))
    server.clock.sleep(60)
    assert server.crawl(tmp_path, "#python", "#rust")["requests"] == 1


def test_a_hashtag_that_was_dropped_for_a_while_goes_on_from_where_it_stopped(server, tmp_path):
    server.crawl(tmp_path, "#python", "#rust")
    server.post("ann", "rust")
    server.crawl(tmp_path, "#python")
    assert server.crawl(tmp_path, "#python", "#rust", replay_hours=0)["posts"] == 1


def test_a_stream_with_one_cursor_for_all_hashtags_goes_on_and_doubles_no_post(server, tmp_path):
    server.post("ann", "python", link="https://example.org/0")
    server.post("ann", "rust", link="https://example.org/1")
    server.crawl(tmp_path, "#python")
    with open_journal(next(tmp_path.iterdir())) as journal:
        journal.save([], dict.fromkeys(journal.cursors("jetstream:")))
    assert server.crawl(tmp_path, "#python", "#rust")["is_complete"]
    assert bookmarks(tmp_path) == urls([0, 1])


def test_a_hashtag_with_a_joiner_is_found(server, tmp_path):
    server.post("ann", "می\u200cشود")
    assert server.crawl(tmp_path, "#می\u200cشود")["posts"] == 1


@pytest.mark.parametrize("target", ["@ann.test", "#python"])
def test_posts_with_legacy_blobs_are_read(server, tmp_path, target):
    blob = {"cid": CID, "mimeType": "image/jpeg"}
    images = {"$type": "app.bsky.embed.images", "images": [{"alt": "", "image": blob}]}
    card = post_record(card="https://example.org/1")["embed"]
    card["external"]["thumb"] = blob
    server.post("ann", "python", link="https://example.org/0", embed=images)
    server.post("ann", "python", embed=card)
    assert server.crawl(tmp_path, target)["is_complete"]
    assert bookmarks(tmp_path) == urls([0, 1])


def test_only_unreadable_records_that_could_be_wanted_are_counted(server, tmp_path):
    server.post("ann", "python", text=7)
    server.post("ann", "pythonic", text=7)
    server.post("ann", "python")
    server.events[-1]["text"] = "[" * 100_000
    assert server.crawl(tmp_path, "#python")["note"] == "records left out because they cannot be read: 2"


@pytest.mark.parametrize(
    "gif", ["https://media.tenor.com/abc/cat.gif?hh=1&ww=2", "https://static.klipy.com/ii/abc/cat.gif?hh=1"]
)
def test_a_gif_is_no_link(server, tmp_path, gif):
    server.post("ann", link="https://example.org/0", card=gif)
    alone = server.post("ann", card=gif)
    server.post("ann", link="https://example.org/1", card="https://media.tenor.com.example/")
    server.crawl(tmp_path, "@ann.test")
    assert {row["bookmark"]: row["title"] for row in saved(tmp_path)} == {
        "https://example.org/0": None,
        f"message:{alone}": None,
        "https://media.tenor.com.example/": "A page",
    }
