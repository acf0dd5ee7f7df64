"""Each guide's task succeeds from start to finish, on a small synthetic community."""

import json
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from starlette.testclient import TestClient

from delicious_assets import open_study, synthetic
from delicious_assets.explorer.app import create_app
from delicious_assets_tests.studies import delicious
from delicious_assets_tests.test_manual import ROOT, blocks

pytestmark = pytest.mark.slow


@pytest.fixture
def community(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = synthetic.community(users=150, months=36)
    made.write(tmp_path)
    for name in ("posts", "follows"):
        pl.read_csv(f"{name}.csv.gz", infer_schema=False).write_csv(f"{name}.csv")
    return made


def follow(guide, monkeypatch):
    """Run a guide's commands, and yield each with its output. The servers are not started."""
    for line in "".join(blocks(ROOT / "docs" / f"guide-{guide}.md", "sh")).splitlines():
        if "FLAG" in line:
            rings = open_study().review_queue(kind="ring")
            line = line.replace("FLAG", rings["alert"][0])
        match shlex.split(line, comments=True):
            case ["export", assignment]:
                monkeypatch.setenv(*assignment.split("="))
            case ["curl", address]:
                yield line, TestClient(create_app(open_study().folder)).get(address).raise_for_status().text
            case ["delicious", "explore" | "ui"]:
                pass
            case ["delicious", *arguments]:
                result = delicious(*arguments)
                assert result.exit_code == 0, (line, result.stderr)
                yield line, result.stdout
            case _:
                raise AssertionError(f"The guide has a command that this test cannot run: {line}")


def test_the_researcher_ends_with_an_export_that_a_referee_can_rebuild(community, monkeypatch):
    printed = dict(follow("researcher", monkeypatch))
    *_, last = printed
    assert "--rebuild" in last
    assert open_study("data/check").table("tag_popularity").equals(open_study().table("tag_popularity"))
    changed = " ".join(printed["delicious run --set clusters.k=4"].split())
    assert "fall into 4 clusters" in changed.partition("Findings that changed")[2]
    assert open_study().settings.clusters == type(open_study().settings.clusters)()
    assert {file.name for file in Path("data/mine/exports").iterdir()} == {
        "tag_popularity.tex",
        "tag_cloud.pdf",
    }
    assert "2006" in Path("change.html").read_text()


def test_the_moderator_leaves_the_planted_ring_out_and_brings_it_back(community, monkeypatch):
    members_present = [
        len(set(community.ring) & set(open_study("data/forum").table("posts")["user_id"]))
        for line, _ in follow("moderator", monkeypatch)
        if line.startswith("delicious run")
    ]
    assert members_present == [5, 0, 5]
    (evidence,) = Path("data/forum/exports").glob("*.html")
    assert all(member in evidence.read_text() for member in community.ring)


def test_the_operator_serves_suggestions_from_a_database_without_its_private_posts(community, monkeypatch):
    posts = pl.read_csv("posts.csv", infer_schema=False)
    posts = posts.with_columns(pl.col("user").replace(posts["user"].mode().min(), "ann"))
    with closing(sqlite3.connect("site.db")) as database, database:
        database.execute("CREATE TABLE bookmarks (id, user, url, title, tags, created_at, is_private)")
        rows = [(*row, 0) for row in posts.rows()]
        rows.append(("shy", "https://a.example", "", "x", "2006-01-01", 1))
        rows.append(("asker", None, "What are you reading?", "ask", "2006-01-01", 0))
        numbered = [(number, *row) for number, row in enumerate(rows)]
        database.executemany("INSERT INTO bookmarks VALUES (?, ?, ?, ?, ?, ?, ?)", numbered)
    Path("data/site").mkdir(parents=True)
    Path("data/site/study.toml").write_text(blocks(ROOT / "docs" / "guide-operator.md", "toml")[0])
    tags, links = (
        json.loads(text)["rows"] for line, text in follow("operator", monkeypatch) if "curl" in line
    )
    assert len(tags) == 5
    assert all(0 < row["score"] < 1 for row in tags)
    assert links
    assert not {row["bookmark"] for row in links} & set(posts.filter(user="ann")["bookmark"])
    assert open_study().table("posts").filter(user_id="shy").is_empty()
    assert open_study().table("posts").filter(user_id="asker")["tags"].to_list() == [["ask"]]
    assert "did not query your database" in delicious("status").stdout
    assert open_study().settings.schedule.cron == "0 * * * *"
