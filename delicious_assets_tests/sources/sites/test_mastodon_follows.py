"""Whose lists are read, which of them count as whole, and what goes when a site no longer shows it."""

import numpy as np
import pytest

from delicious_assets_tests.loopback import Mastodon, bookmarks, files_with, iso, saved, urls

WEEK = 7 * 86_400 + 1


@pytest.fixture
def server():
    with Mastodon() as server:
        yield server


def short(name):
    return name.removesuffix("@social.example")


def follows(folder):
    return sorted((short(row["fan"]), short(row["followed"])) for row in saved(folder, "follows"))


def whole(folder):
    return {short(row["user_id"]) for row in saved(folder, "accounts") if row["has_whole_list"]}


def test_the_most_active_author_is_finished_first_and_a_part_of_a_list_is_not_whole(server, tmp_path):
    for count, name in [(1, "cy"), (3, "ann"), (2, "bob")]:
        server.post(count, by=name)
        server.follows += [(name, f"star{n}") for n in range(170)]
    server.accounts["cy"]["followers_count"] = 4321
    assert not server.crawl(tmp_path, "#python", requests=8)["is_complete"]
    assert (whole(tmp_path), len(follows(tmp_path))) == ({"ann"}, 170 + 2 * 80)
    assert {short(row["user_id"]): row["fans"] for row in saved(tmp_path, "accounts") if row["fans"]} == {
        "cy": 4321
    }
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert (whole(tmp_path), follows(tmp_path)) == ({"ann", "bob", "cy"}, sorted(server.follows))
    assert sum("follow" in request.path for request in server.log) == 9


def test_a_list_is_whole_only_if_the_server_has_it_all(server, tmp_path):
    stated = {"ann": 2, "all@far.example": 1, "part@far.example": 300, "none": 0, "hidden": 40}
    for name, count in stated.items():
        server.accounts[name] = server.account(name, following_count=count)
        server.post(by=name)
    server.follows = [(name, "bob") for name in list(stated)[:3]]
    server.crawl(tmp_path, "#python")
    assert whole(tmp_path) == {"ann", "all@far.example", "none"}


def test_a_list_read_again_replaces_the_old_one_but_only_once_it_is_whole(server, tmp_path):
    server.post()
    server.follows = [("ann", f"star{n}") for n in range(400)]
    server.crawl(tmp_path, "#python")
    server.follows[0] = server.follows[399] = None
    server.follows.append(("ann", "new"))
    assert server.crawl(tmp_path, "#python")["requests"] == 1
    server.clock.sleep(WEEK)
    server.crawl(tmp_path, "#python", requests=6)
    assert (len(follows(tmp_path)), whole(tmp_path)) == (401, {"ann"})
    assert server.crawl(tmp_path, "#python")["deleted"] == 2
    assert follows(tmp_path) == sorted(filter(None, server.follows))
    assert files_with("star399", tmp_path) == []


@pytest.mark.parametrize("fault", [(500, b""), (403, b""), (404, b"<html>"), (200, {"error": "x"})])
def test_a_list_that_keeps_failing_blocks_no_other_and_deletes_nothing(server, tmp_path, fault):
    server.post(2, by="ann")
    server.post(by="bob")
    server.follows = [("ann", "bob"), ("bob", "ann")]
    server.intercept = lambda request: "u0/following" in request.path and fault
    outcomes = [server.crawl(tmp_path, "#python") for _ in range(3)]
    assert all("could not be read: 1" in one["note"] and not one["problem"] for one in outcomes)
    assert (outcomes[-1]["requests"], whole(tmp_path), len(saved(tmp_path))) == (1, {"bob"}, 3)
    server.intercept = lambda request: None
    server.clock.sleep(WEEK)
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert whole(tmp_path) == {"ann", "bob"}


def test_a_server_on_which_every_list_fails_is_not_asked_for_them_all(server, tmp_path):
    for n in range(30):
        server.post(by=f"user{n}")
    server.intercept = lambda request: "following" in request.path and (401, b"")
    assert server.token_variable in server.crawl(tmp_path, "#python")["problem"]
    assert server.statuses().count(401) == 10


def test_deleted_edited_and_withdrawn_statuses_and_deleted_accounts_go(server, tmp_path):
    server.post(45)
    for name in ("gone", "shy@far.example"):
        server.post(by=name)
        server.follows += [("ann", name), (name, "ann")]
    server.crawl(tmp_path, "#python")
    server.posts[0] = server.posts[45] = None
    server.posts[1]["visibility"] = "private"
    server.posts[2]["card"]["url"] = "https://example.org/99"
    server.accounts["shy@far.example"]["indexable"] = False
    server.follows[0] = server.follows[1] = None
    server.accounts["gone"]["id"] = "no more"
    server.clock.sleep(WEEK)
    outcome = server.crawl(tmp_path, "#python")
    assert (outcome["is_complete"], outcome["note"]) == (
        True,
        "authors left out because they are not indexable: 1",
    )
    assert (bookmarks(tmp_path), follows(tmp_path)) == (urls([*range(3, 45), 99]), [])
    assert files_with("gone@", tmp_path) == files_with("shy@", tmp_path) == []


def test_a_limited_account_keeps_its_statuses_but_for_those_that_it_deletes_or_withdraws(server, tmp_path):
    server.post(12)
    server.crawl(tmp_path, "#python")
    server.accounts["ann"]["limited"] = True
    server.posts[10] = None
    server.posts[11]["visibility"] = "private"
    server.clock.sleep(WEEK)
    outcomes = [server.crawl(tmp_path, "#python", requests=6, follows=False) for _ in range(4)]
    assert (bookmarks(tmp_path), outcomes[-1]["is_complete"]) == (urls(range(10)), True)


def test_an_old_remote_status_that_the_server_purged_stays_and_a_recent_one_goes(server, tmp_path):
    for name, days in [("bob@far.example", 85), ("bob@far.example", 80), ("ann", 85)]:
        server.post(by=name, created_at=iso(server.clock.now() - days * 86_400))
    server.post()
    server.crawl(tmp_path, "#python")
    server.posts[:3] = [None] * 3
    server.clock.sleep(WEEK)
    assert server.crawl(tmp_path, "#python")["is_complete"]
    assert bookmarks(tmp_path) == urls([0, 3])
    assert server.crawl(tmp_path, "#python")["requests"] == 1


@pytest.mark.parametrize(
    ("answer", "is_deleted"),
    [
        ((404, {"error": "Not Found"}), True),
        ((410, b""), True),
        ((404, b"<html>"), False),
        ((500, b""), False),
    ],
)
def test_an_omitted_status_goes_only_if_the_api_says_that_it_is_gone(server, tmp_path, answer, is_deleted):
    server.post(2)
    server.crawl(tmp_path, "#python")
    server.posts[0] = None
    server.intercept = lambda request: request.path.startswith("/api/v1/statuses/") and answer
    outcome = server.crawl(tmp_path, "#python", follows_every_days=0)
    assert (outcome["deleted"], outcome["problem"]) == (is_deleted, None)
    assert ("could not be rechecked: 1" in str(outcome["note"])) != is_deleted


def test_a_server_that_cannot_be_asked_for_statuses_by_id_loses_none(server, tmp_path):
    server.post(3)
    server.crawl(tmp_path, "#python")
    server.intercept = lambda request: request.path == "/api/v1/statuses" and (404, {"error": "Not Found"})
    assert server.crawl(tmp_path, "#python", follows_every_days=0)["deleted"] == 0
    assert 404 in server.statuses()


@pytest.mark.slow
def test_paging_never_passes_300_calls_in_fifteen_minutes(server, tmp_path):
    server.post(305)
    server._timeline = lambda request, wanted: Mastodon._timeline(server, request, wanted)[:1]
    assert server.crawl(tmp_path, "#python", requests=400, longest_wait_seconds=900)["is_complete"]
    assert set(server.statuses()) == {200}


class BusyHashtag(Mastodon):
    """18,578 authors, of whom a few write much. Their lists are log-normal in length."""

    def __init__(self, median=150, seed=0):
        super().__init__()
        rng, authors = np.random.default_rng(seed), 18_578
        weights = 1 / np.arange(1, authors + 1) ** 0.8
        for n in rng.permutation([*range(authors), *rng.choice(authors, 40_000, p=weights / weights.sum())]):
            self.post(by=f"user{n}")
        self.lengths = np.minimum(rng.lognormal(np.log(median), 1.1, authors), 7500).astype(int)

    def following(self, name):
        return {n: f"star{n}" for n in range(self.lengths[int(name[4:])] if name.startswith("user") else 0)}


@pytest.mark.slow
def test_one_default_run_of_a_busy_hashtag_finishes_the_lists_of_its_fifty_most_active(tmp_path):
    with BusyHashtag() as server:
        assert server.crawl(tmp_path, "#python")["requests"] == 300
    assert set(server.statuses()) == {200}
    names, posts = np.unique([row["user"] for row in saved(tmp_path)], return_counts=True)
    leaders = {short(name) for name in names[np.argsort(-posts, kind="stable")[:50]]}
    assert leaders <= whole(tmp_path)
    found = follows(tmp_path)
    assert all(sum(fan == name for fan, _ in found) == len(server.following(name)) for name in leaders)
