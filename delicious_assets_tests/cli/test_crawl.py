import subprocess
import sys
import tomllib

import pytest

from delicious_assets import Study
from delicious_assets.errors import InputError
from delicious_assets.orchestration.locate import study_for_crawl
from delicious_assets.sources import sites
from delicious_assets.sources.sites.clock import Clock
from delicious_assets.sources.sites.settings import Crawl
from delicious_assets_tests.loopback import (
    SECRET,
    BibSonomy,
    FakeClock,
    Feed,
    Mastodon,
    Pinboard,
    bookmarks,
    files_with,
    urls,
)
from delicious_assets_tests.studies import delicious, new_study


@pytest.fixture(autouse=True)
def clock(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    clock = FakeClock()
    monkeypatch.setattr(sites, "Clock", lambda: clock)
    return clock


def crawl(*words):
    return delicious("crawl", *words, "--only", "posts")


@pytest.mark.slow
def test_a_crawl_killed_midway_is_finished_by_the_next_with_no_post_lost_or_doubled(
    tmp_path, monkeypatch, clock
):
    clock.time = Clock().now()
    with Mastodon(clock) as server:
        server.post(200)
        server.follows, server.token = [("ann", f"star{n}") for n in range(100)], SECRET
        monkeypatch.setenv(server.token_variable, SECRET)
        command = [sys.executable, "-c", "from delicious_assets.cli import main; main()", "crawl", "mastodon"]
        server.intercept = lambda request: process.kill() if len(server.log) == 6 else None
        process = subprocess.Popen(
            [*command, f"{server.address}/tags/python", "--only", "posts"],
            stderr=subprocess.STDOUT,
            stdout=subprocess.PIPE,
        )
        output = process.communicate()[0].decode()
        assert process.returncode == -9, output
        (folder,) = (tmp_path / "data").iterdir()
        assert folder.name == server.entry("#python").name
        assert files_with(SECRET, folder) == []

        result = crawl("--study", folder, "--only", "follows")
    assert result.exit_code == 0, result.output
    assert "new posts 40," in result.stderr
    assert (
        bookmarks(folder / "crawls") == sorted(Study(folder).table("posts")["bookmark"]) == urls(range(200))
    )
    assert Study(folder).table("follows")["fan_id"].to_list() == ["ann@social.example"] * 100
    assert SECRET not in output + result.output


def test_sites_add_up_and_one_that_is_down_fails_visibly_but_leaves_the_study_usable(
    tmp_path, monkeypatch, clock
):
    folder = tmp_path / "study"
    with Pinboard(clock) as pinboard, BibSonomy(clock) as bibsonomy, Feed(clock) as feed:
        pinboard.post(2, tags="python .hidden")
        pinboard.post(shared="no")
        bibsonomy.post(4, by="bob")
        feed.count = 1
        for server in (pinboard, bibsonomy):
            monkeypatch.setenv(server.token_variable, f"ann:{SECRET}")
        folder.mkdir()
        entry = f'[[crawl.sites]]\nsite = "feed"\naddress = "{feed.address}"\n'
        (folder / "study.toml").write_text(f"# Mine.\n{entry}")
        first = crawl(
            "pinboard", "own", "--address", pinboard.address, "--study", folder, "--set", "crawl.retries=1"
        )
        assert first.exit_code == 0, first.output
        assert Study(folder).table("posts")["tags"].to_list() == [["python"]] * 2

        pinboard.intercept = lambda request: (503, b"")
        second = crawl("bibsonomy", "t:python", "--address", bibsonomy.address, "--study", folder)
    assert second.exit_code == 1
    assert "answered 503" in second.stderr
    assert len(Study(folder).table("posts")) == 6
    assert Study(folder).table("crawls").drop_nulls("problem")["site"].to_list() == ["pinboard"]
    assert SECRET not in first.output + second.output
    assert files_with(SECRET, folder) == []

    assert (
        crawl("pinboard", "own", "--address", pinboard.address, "--study", folder, "--forget").exit_code == 0
    )
    text = (folder / "study.toml").read_text()
    assert text.startswith("# Mine.")
    assert [entry["site"] for entry in tomllib.loads(text)["crawl"]["sites"]] == ["feed", "bibsonomy"]


def test_the_last_post_that_a_site_deletes_leaves_the_tables_too(tmp_path, clock):
    with Mastodon(clock) as server:
        server.post()
        assert crawl("mastodon", f"{server.address}/@ann", "--study", "s").exit_code == 0
        server.posts[0] = None
        assert "tables are deleted" in crawl("--study", "s", "--set", "crawl.follows_every_days=0").stderr
    assert list(tmp_path.rglob("*.parquet")) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "no study here"),
        (["mastodon", "python"], "Name the Mastodon server"),
        (["--forget"], "go with a site"),
    ],
)
def test_bad_usage_exits_2_and_makes_no_study(tmp_path, words, message):
    result = crawl(*words)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in result.stderr


def test_a_crawl_joins_other_sources_only_in_a_study_that_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("DELICIOUS_STUDY", str(tmp_path / "other"))
    recent, folder = Crawl(site="pinboard", targets=("recent",)), tmp_path / "data" / "pinboard"
    assert study_for_crawl(None, recent.name).folder == folder
    study = new_study(folder, {"posts.csv": ""})
    with pytest.raises(InputError, match="already has other sources"):
        study_for_crawl(None, recent.name)
    assert study_for_crawl(folder, recent.name).folder == folder
    (study.crawls / "pinboard").mkdir(parents=True)
    assert study_for_crawl(None, recent.name).folder == folder


def test_a_synthetic_study_takes_no_crawl_and_one_without_sites_says_so(tmp_path):
    (tmp_path / "study.toml").write_text("[study]\nis_synthetic = true\n")
    with Feed() as feed:
        assert "synthetic" in crawl("feed", feed.address, "--study", tmp_path).stderr
    assert feed.log == []
    assert "no site to crawl" in crawl("--study", tmp_path).stderr
