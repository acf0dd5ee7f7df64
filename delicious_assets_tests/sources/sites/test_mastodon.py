import pytest

from delicious_assets.sources.sites.journal import open_journal
from delicious_assets_tests.loopback import SECRET, Mastodon, Server, bookmarks, files_with, saved, urls


@pytest.fixture
def server():
    with Mastodon() as server:
        yield server


def follows(folder):
    pairs = [(row["fan"], row["followed"]) for row in saved(folder, "follows")]
    return sorted(tuple(name.removesuffix("@social.example") for name in pair) for pair in pairs)


def test_a_status_becomes_a_post_of_its_link_or_else_of_itself(server, tmp_path):
    server.post(by="Ann", created_at="2020-01-01T01:30:00.000+02:00")
    server.post(by="bob@far.example", card=None)
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert sorted(tuple(row.values())[:5] for row in saved(tmp_path)) == [
        (
            "ann@social.example",
            "https://example.org/0",
            "Page 0",
            ["python"],
            "2019-12-31T23:30:00.000000+00:00",
        ),
        (
            "bob@far.example",
            "message:https://social.example/statuses/1",
            None,
            ["python"],
            "2020-09-13T12:26:41.000000+00:00",
        ),
    ]


@pytest.mark.parametrize(
    ("content", "link"),
    [
        (
            '<a href="https://s/@bob" class="u-url mention">@bob</a> <a href="https://x/?a=1&amp;b">x</a>',
            "https://x/?a=1&b",
        ),
        ('<a href="https://s/tags/a" rel="nofollow tag">a</a><a href="https://s/t/b">#b</a>', None),
        (
            '<p class="quote-inline">RE: <a href="https://s/@bob/1">1</a></p><A HREF=https://x/é>',
            "https://x/é",
        ),
        ("", None),
    ],
)
def test_without_a_card_the_link_is_the_first_in_the_text(server, tmp_path, content, link):
    server.post(card=None, content=content)
    server.crawl(tmp_path, "#python")
    assert bookmarks(tmp_path) == [link or "message:https://social.example/statuses/0"]


def test_a_repost_counts_if_it_and_its_original_are_public(server, tmp_path):
    server.accounts["shy"] = server.account("shy", noindex=True)
    for by, visibility in [("bob", "public"), ("bob", "unlisted"), ("shy", "public")]:
        server.post(by=by, visibility=visibility)
    for original in server.posts[:3]:
        server.post(reblog=original, card=None, tags=[])
    for visibility in ("unlisted", "private", "direct"):
        server.post(reblog=server.posts[0], visibility=visibility)
        server.post(visibility=visibility)
    server.crawl(tmp_path, "@ann")
    assert [tuple(row.values())[:5] for row in saved(tmp_path)] == [
        (
            "ann@social.example",
            "message:https://social.example/statuses/0",
            None,
            ["python"],
            "2020-09-13T12:26:43.000000+00:00",
        )
    ]


@pytest.mark.parametrize(
    ("name", "flags"),
    [("shy", {"noindex": True}), ("shy", {"indexable": False}), ("shy@far.example", {"indexable": False})],
)
def test_an_account_that_opted_out_of_indexing_is_stored_nowhere(server, tmp_path, name, flags):
    server.accounts[name] = server.account(name, **flags)
    server.post()
    server.post(by=name)
    server.follows = [("ann", name), (name, "ann")]
    outcome = server.crawl(tmp_path, "#python", f"@{name}")
    assert (bookmarks(tmp_path), files_with("shy", tmp_path)) == (urls([0]), [])
    assert f"@{name} asks not to be indexed" in outcome["note"]
    assert not [request for request in server.log if server.accounts[name]["id"] in request.path]


def test_a_status_found_by_its_tag_and_by_its_author_is_saved_once(server, tmp_path):
    server.post(50)
    server.post(50, tag="rust")
    assert server.crawl(tmp_path, "#python", "@ann")["posts"] == 100
    assert bookmarks(tmp_path) == urls(range(100))


def test_a_later_crawl_asks_only_for_what_is_new_and_rewrites_no_file(server, tmp_path):
    server.post(200)
    server.crawl(tmp_path, "#python")
    files = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/[!.]*")}
    assert server.crawl(tmp_path, "#python")["requests"] == 1
    assert set(tmp_path.glob("*/[!.]*")) == set(files)
    server.post(90)
    outcome = server.crawl(tmp_path, "#python")
    assert (outcome["requests"], outcome["posts"]) == (4, 90)
    assert bookmarks(tmp_path) == urls(range(290))
    assert len(list(tmp_path.glob("*/posts-*"))) == 2
    assert files == {path: path.stat().st_mtime_ns for path in files}


def test_small_budgets_add_up_to_the_whole_history_while_it_grows(server, tmp_path):
    server.post(400)
    server.follows = [("ann", f"star{n}") for n in range(250)]
    first = server.crawl(tmp_path, "#python", requests=5)
    assert (first["requests"], len(server.log), first["is_complete"], first["problem"]) == (5, 4, False, None)
    assert "crawl.requests" in first["note"]
    assert first["follows"] == 2 * 80
    for _ in range(10):
        server.post(7)
        server.follows.append(("ann", f"star{len(server.follows)}"))
        last = server.crawl(tmp_path, "#python", requests=5)
    assert last["is_complete"]
    server.crawl(tmp_path, "#python", follows_every_days=0)
    assert bookmarks(tmp_path) == urls(range(470))
    assert follows(tmp_path) == sorted(server.follows)


def test_hidden_follows_are_neither_asked_for_nor_rebuilt_from_the_other_side(server, tmp_path):
    server.accounts["shy"] = server.account("shy", hide_collections=True)
    server.post(by="shy")
    server.post(by="ann")
    server.follows = [("shy", "ann"), ("ann", "shy"), ("ann", "bob")]
    assert server.crawl(tmp_path, "#python")["posts"] == 2
    assert follows(tmp_path) == [("ann", "bob")]
    assert not [request for request in server.log if server.accounts["shy"]["id"] in request.path]


def test_follows_can_be_left_out_and_a_deleted_author_is_no_failure(server, tmp_path):
    server.post()
    server.crawl(tmp_path, "#python", follows=False)
    assert not [request for request in server.log if "follow" in request.path]
    server.accounts.clear()
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert server.statuses()[-1] == 404
    assert saved(tmp_path) == []


def test_a_long_crawl_never_passes_300_calls_in_five_minutes(server, tmp_path):
    for n in range(300):
        server.post(by=f"user{n}")
    assert server.crawl(tmp_path, "#python", requests=1000)["is_complete"]
    assert set(server.statuses()) == {200}
    assert all(
        later.time - first.time >= 300 for first, later in zip(server.log, server.log[300:], strict=False)
    )
    assert len(server.log) > 300


@pytest.mark.parametrize(("used", "refused"), [(298, 0), (300, 1)])
def test_calls_used_by_another_program_are_waited_out(server, tmp_path, used, refused):
    server.post(100)
    server.calls_used = used
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert server.statuses().count(429) == refused


def test_an_unknown_tag_fails_the_crawl_but_not_the_other_targets(server, tmp_path):
    server.post(3)
    outcome = server.crawl(tmp_path, "#nosuch", "#python")
    assert "tag/nosuch answered 404" in outcome["problem"]
    assert bookmarks(tmp_path) == urls(range(3))


def test_a_disabled_feed_is_not_taken_for_an_empty_history(server, tmp_path):
    server.post(50)
    server.is_feed_disabled = True
    outcome = server.crawl(tmp_path, "#python")
    assert not outcome["is_complete"] and "disabled" in outcome["note"]
    assert not list(tmp_path.glob("*/[!.]*"))
    server.is_feed_disabled = False
    assert server.crawl(tmp_path, "#python")["posts"] == 50


def test_a_closed_server_names_the_variable_and_then_takes_its_token(server, tmp_path, monkeypatch):
    server.post()
    server.token = SECRET
    assert server.token_variable in server.crawl(tmp_path, "#python")["problem"]
    monkeypatch.setenv(server.token_variable, SECRET)
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert saved(tmp_path)[0]["user"] == "ann@social.example"


def test_a_server_that_does_not_tell_its_domain_is_named_by_its_address(server, tmp_path):
    server.post()
    server.intercept = lambda request: request.path.endswith("instance") and (404, {})
    server.crawl(tmp_path, "#python")
    assert saved(tmp_path)[0]["user"] == "ann@127.0.0.1"


def test_gotosocials_users_belong_to_its_account_domain(server, tmp_path):
    server.post()
    instance = {"domain": "gts.example.org", "account_domain": "example.org"}
    server.intercept = lambda request: request.path.endswith("instance") and (200, instance)
    server.crawl(tmp_path, "#python")
    assert saved(tmp_path)[0]["user"] == "ann@example.org"


def test_a_paging_link_to_another_server_is_not_followed_there(server, tmp_path, monkeypatch):
    monkeypatch.setenv(server.token_variable, SECRET)
    server.post()
    server.follows = [("ann", f"star{n}") for n in range(100)]
    with Server() as other:
        server.link_address = other.address
        assert server.crawl(tmp_path, "#python")["follows"] == 100
    assert other.log == []


def test_more_targets_than_requests_are_all_reached_in_time(server, tmp_path):
    tags = [f"tag{n}" for n in range(12)]
    for tag in tags:
        server.post(tag=tag)
    for _ in range(3):
        server.crawl(tmp_path, *(f"#{tag}" for tag in tags), requests=5, follows=False)
    assert bookmarks(tmp_path) == urls(range(12))


@pytest.mark.parametrize(
    "uri",
    [
        "https://pix.example/p/bob/1",
        "https://key.example/notes/9a",
        "https://bridge.example/convert/ap/at://a/b",
    ],
)
def test_a_status_of_other_software_with_no_link_but_to_itself_is_a_message(server, tmp_path, uri):
    own = {"by": "bob@far.example", "uri": uri, "url": "https://far.example/view/1"}
    server.post(card=None, **own)
    server.post(card={"url": own["url"], "title": "Bob's words"}, content=f'<a href="{uri}">More</a>', **own)
    server.post(card=None, content=f'<a href="{uri}">Me</a> <a href="https://example.org/2">It</a>', **own)
    server.crawl(tmp_path, "#python")
    assert bookmarks(tmp_path) == [*urls([2]), f"message:{uri}", f"message:{uri}"]
    assert {row["title"] for row in saved(tmp_path)} == {None}


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("met_again", ["itself", "in a boost", "on another server"])
def test_a_status_stored_under_its_bare_address_stays_one_bookmark(server, tmp_path, met_again, has_ids):
    uri = "https://key.example/notes/9a"
    server.post(by="bob@far.example", card=None, uri=uri)
    server.post(card=None, content='<a href="https://example.org/1">Link</a>')
    server.crawl(tmp_path, "#python")
    (folder,) = tmp_path.iterdir()
    with open_journal(folder) as journal:
        journal.rewrite_posts(
            lambda post: post | {"bookmark": post["bookmark"].removeprefix("message:"), "message": None}
        )
        if not has_ids:
            journal._database.execute("UPDATE rows SET key = NULL")
        journal.save([], {})
    assert bookmarks(tmp_path) == [*urls([1]), uri]
    if met_again == "itself":
        assert server.crawl(tmp_path, "@bob@far.example")["posts"] == 0
    elif met_again == "in a boost":
        server.post(by="cy", reblog=server.posts[0])
        server.crawl(tmp_path, "@cy")
    else:
        with Mastodon() as other:
            other.post(by="bob@far.example", card=None, uri=uri)
            other.crawl(tmp_path, "#python")
    assert bookmarks(tmp_path) == urls([1]) + [f"message:{uri}"] * (1 if met_again == "itself" else 2)


def test_the_note_counts_each_author_who_is_not_indexable_and_nobody_else(server, tmp_path):
    for name in ("shy", "coy@far.example", "followed"):
        server.accounts[name] = server.account(name, indexable=False)
    server.accounts["banned"] = server.account("banned", suspended=True)
    for name in ("ann", "shy", "shy", "coy@far.example", "banned"):
        server.post(by=name)
    server.follows = [("ann", "followed")]
    assert server.crawl(tmp_path, "#python")["note"] == "authors left out because they are not indexable: 2"
