import tomllib

import polars as pl
import pytest

from delicious_assets import Study
from delicious_assets.sources import sites
from delicious_assets.sources.sites import erasing
from delicious_assets.sources.sites.erased import ErasedNames
from delicious_assets.study import reviews
from delicious_assets.study.reviews.history import Review
from delicious_assets.views.handles import Handles
from delicious_assets_tests.loopback import FakeClock, Linkding, Mastodon, files_with, saved, traces
from delicious_assets_tests.loopback_bluesky import Bluesky, did
from delicious_assets_tests.studies import delicious, new_study, posts_csv, refusal

ONLY = "--only", "user_popularity"


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = FakeClock()
    monkeypatch.setattr(sites, "Clock", lambda: clock)
    return clock


@pytest.fixture
def bluesky(clock):
    with Bluesky(clock) as server:
        server.repost("ann", server.post("zed", "python", link="https://example.org/zeds"))
        server.post("ann", "python")
        for pair in [("ann", "zed"), ("zed", "ann"), ("ann", "bob")]:
            server.follow(*pair)
        yield server


@pytest.mark.slow
def test_a_person_is_gone_from_every_file_and_stays_out(bluesky, tmp_path):
    study = new_study(tmp_path / "study")
    servers = [f"--{role}={url}" for role, url in bluesky.entry("#a").servers.items()]

    def command(*words):
        result = delicious(*words, "--study", study.folder, *ONLY, through_dagster=True)
        assert result.exit_code == 0, result.output
        return result

    command("crawl", "bluesky", "ann.test", "zed.test", "python", *servers, "--set", "crawl.hops=1")
    assert "zed.test in study" in delicious("user", "@zed.test", "--study", study.folder).stdout
    flags = [{"users": [did("zed")]}, {"users": [did("zed"), did("ann")]}, {"users": [did("ann")]}]
    facts = {"kind": "ring", "signs": [], "last_active_at": None}
    notes = ["a", "b", "like zed.test"]
    reviews.append(
        study,
        [
            Review.now("cleared", f | facts | {"posts": [1] * len(f["users"])}, n)
            for f, n in zip(flags, notes, strict=True)
        ],
    )
    places = {file.relative_to(study.folder).parts[0] for file in traces(did("zed"), study.folder)}
    assert places >= {"crawls", "tables", ".delicious_cache", ".dagster", "reviews.jsonl"}

    assert "Erased 4 posts and follows" in command("erase", "@zed.test").stdout
    bluesky.post("zed", "python")
    bluesky.follow("bob", "zed")
    for _ in range(2):
        for text in (did("zed"), "zed.test", "example.org/zeds"):
            assert traces(text, study.folder) == []
        command("crawl", "--set", "crawl.follows_every_days=0")
    assert Study(study.folder).table("follows").select("fan_id", "user_id").rows() == [
        (did("ann"), did("bob"))
    ]
    assert [(list(review.users), review.note) for review in reviews.read(study)] == [([did("ann")], "")] * 2
    assert tomllib.loads(study.settings_file.read_text())["crawl"]["sites"][0]["targets"] == [
        "@ann.test",
        "#python",
    ]


@pytest.mark.slow
def test_a_person_is_also_gone_from_the_history_in_dagster_home(tmp_path, clock, monkeypatch):
    study, home = new_study(tmp_path / "study"), tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    where = ("--study", study.folder, "--only", "posts")
    with Mastodon(clock) as server:
        server.post(2, by="zedzed")
        server.post(3, by="ann")
        delicious("crawl", "mastodon", f"{server.address}/tags/python", *where, through_dagster=True)
    assert files_with("zedzed", home)
    result = delicious("erase", "zedzed@social.example", *where, through_dagster=True)
    assert (result.exit_code, files_with("zedzed", home)) == (0, [])


@pytest.mark.slow
def test_a_pseudonym_names_them_too_and_a_source_file_that_has_them_is_pointed_out(tmp_path, clock):
    files = {"posts.csv": posts_csv([("zed@social.example", "x", ["t"], "2020-01-01")])}
    study = new_study(tmp_path / "study", files)
    with Mastodon(clock) as server:
        server.post(2, by="zed")
        server.post(by="ann")
        words = "mastodon", f"{server.address}/@zed", f"{server.address}/tags/python"
        delicious("crawl", *words, "--study", study.folder, "--set", "posts.pseudonymize=true", *ONLY)
    hidden = Study(study.folder).table("user_popularity").filter(posts=3)["user_id"].item()
    result = delicious("erase", hidden, "--study", study.folder, *ONLY)
    assert result.exit_code == 2 and "scope.exclude_users" in result.stderr
    assert traces("zed", study.crawls) == [] and "zed" not in study.settings_file.read_text()


@pytest.mark.slow
def test_an_unknown_name_changes_nothing_unless_it_is_to_be_kept_out(bluesky, tmp_path):
    study = new_study(tmp_path / "study")
    assert "--unseen" in refusal("erase", "zed.test", "--study", study.folder)
    assert not study.crawls.exists()
    assert delicious("erase", "@Zed.test", "--unseen", "--study", study.folder).exit_code == 0
    bluesky.crawl(study.crawls, "@ann.test", "#python", hops=1)
    assert did("zed") not in repr([saved(study.crawls, kind) for kind in ("posts", "follows", "accounts")])
    assert len(saved(study.crawls)) == 1


def test_only_that_person_goes_from_mastodon_and_their_own_feed_is_dropped(tmp_path):
    with Mastodon() as server, Linkding() as feed:
        for name in ("zed", "zed@far.example", "zed2"):
            server.post(by=name)
            server.follows.append((name, "ann"))
        feed.posts, feed.address = {0: "zed"}, f"{feed.address}/feeds/shared?user=zed"
        server.crawl(tmp_path, "#python", "@zed")
        feed.crawl(tmp_path)
        assert erasing.erase({"zed"}, tmp_path, [server.entry("@zed")]) == (0, [server.entry("@zed")])
        names = {"zed@social.example", *(name for name in erasing.people_in(tmp_path) if "127.0" in name)}
        ErasedNames(tmp_path).add(names)
        removed, entries = erasing.erase(names, tmp_path, [server.entry("#python", "@zed"), feed.entry()])
        assert (removed, entries) == (3, [server.entry("#python")])
        assert traces("zed@social", tmp_path) == traces("zed@127", tmp_path) == []
        server.post(by="zed")
        assert server.crawl(tmp_path, "#python")["requests"] == 2
    assert sorted(row["fan"] for row in saved(tmp_path, "follows")) == [
        "zed2@social.example",
        "zed@far.example",
    ]
    assert traces("zed@social", tmp_path) == []


def test_dids_are_shown_as_handles_but_never_as_markup():
    known = {did("ann"): "ann.test", did("bob"): "<b>", did("cy"): None}
    handles = Handles(pl.DataFrame({"user_id": list(known), "handle": list(known.values())}))
    assert handles.in_text(", ".join(known) + ".") == f"ann.test, {did('bob')}, {did('cy')}."
    assert handles.in_text(address := f"message:at://{did('ann')}/post") == address
    rows = pl.DataFrame({"user": [did("ann")], "friends": [[did("ann"), "x"]], "n": [1]})
    assert handles.in_rows(rows).rows() == [("ann.test", ["ann.test", "x"], 1)]
    assert (handles.user("@Ann.test"), handles.user("it's")) == (did("ann"), "it's")
