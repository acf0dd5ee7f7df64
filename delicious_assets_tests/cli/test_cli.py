"""The command line, as a user meets it."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest

from delicious_assets import open_study
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets_tests.studies import (
    copy_study,
    delicious,
    files_of,
    follows_csv,
    new_study,
    posts_csv,
    refusal,
    run,
)

POSTS = posts_csv([("007", "x", ["a"], "2008-01-10"), ("7", "x", ["=1+1"], "2008-01-11")])
ONLY = ("--only", "posts")
BAD_FILES = {
    "empty.csv": b"",
    "cut.csv.gz": gzip.compress(POSTS.encode() * 50)[:60],
    "picture.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
    "header.csv": b"user,bookmark,tags,time\n",
    "too_old.csv": b"user,bookmark,tags,time\nann,x,a,1970-01-02\n",
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    study = new_study(tmp_path_factory.mktemp("cli") / "study", {"posts.csv": POSTS})
    run(study.folder, *ONLY)
    return study


def test_help_imports_nothing_heavy():
    code = "import sys, delicious_assets.cli; print({'dagster', 'polars', 'duckdb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("name", [*BAD_FILES, "missing.csv"])
def test_a_bad_file_is_named_and_leaves_the_study_as_it_was(small, tmp_path, name):
    if name in BAD_FILES:
        (tmp_path / name).write_bytes(BAD_FILES[name])
    before = files_of(small.folder)
    assert name in refusal("run", tmp_path / name, "--study", small.folder)
    assert files_of(small.folder) == before


def test_a_study_that_cannot_start_leaves_no_folder(tmp_path):
    (tmp_path / "follows.csv").write_text(follows_csv([("ann", "bob")]))
    assert "follows.csv: no valid post" in refusal("run", tmp_path / "follows.csv", "--study", tmp_path / "s")
    assert not (tmp_path / "s").exists()


def test_a_bad_file_in_the_inbox_is_reported_and_stops_nothing(small, tmp_path):
    study = copy_study(small, tmp_path / "study")
    (study.inbox / "cut.csv.gz").write_bytes(BAD_FILES["cut.csv.gz"])
    (study.inbox / "good.csv").write_text(posts_csv([("cy", "y", [], "2008-01-12")]))
    result = delicious("run", "--study", study.folder, *ONLY)
    assert (result.exit_code, "left out cut.csv.gz" in result.stderr) == (0, True)
    assert "good.csv: Table (CSV), 1 row used, 0 rejected" in result.stdout
    assert len(study.table("posts")) == 3


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (("--set", "posts.timezone=UTC"), "Did you mean posts.time_zone?"),
        (("--set", "clustres.k=3"), "Did you mean clusters.k?"),
        (("--set", "clusters.k=many"), "clusters.k"),
        (("--set", "schedule.cron=daily"), "not a cron schedule"),
        (("--set", "schedule.cron=0 25 * * *"), "not a cron schedule"),
        (("--set", 'simulation.scenarios.a={substrate="edge_list", edge_list="gone.csv"}'), "gone.csv"),
        (("--set", "seed"), "section.key=value"),
        (("--only", "post"), "Did you mean posts?"),
    ],
)
def test_a_misspelt_setting_or_asset_suggests_the_right_one_and_saves_nothing(small, arguments, hint):
    before = files_of(small.folder)
    assert hint in refusal("run", "--study", small.folder, *arguments)
    assert files_of(small.folder) == before


def test_a_column_that_no_source_has_is_refused_and_not_saved(small, tmp_path):
    study = copy_study(small, tmp_path / "study")
    (study.inbox / "follows.csv").write_text(follows_csv([("7", "007")]))
    assert "Did you mean time?" in refusal("run", "--study", study.folder, "--set", "columns.time=tiem")
    assert "tiem" not in study.settings_file.read_text()
    run(study.folder, *ONLY, "--set", "columns.time=time")


def test_set_is_saved_with_its_type_and_keeps_comments(small, tmp_path):
    study = copy_study(small, tmp_path / "study")
    study.settings_file.write_text("# mine\n" + study.settings_file.read_text())
    run(
        study.folder, *ONLY, "--set", "networks.tags=2008", "--set", "resources.memory=2GB", "--set", "seed=3"
    )
    settings = open_study(study.folder).settings
    assert (settings.networks.tags, settings.resources.memory, settings.seed) == (("2008",), 2 * 10**9, 3)
    assert "# mine" in study.settings_file.read_text()


def test_a_study_is_named_after_its_source_follows_its_moves_and_never_mixes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, text in {"one": POSTS, "two": POSTS.replace("007", "008")}.items():
        Path(folder).mkdir()
        Path(folder, "club.csv").write_text(text)
    assert delicious("run", "one/club.csv", *ONLY).exit_code == 0
    assert "already has other sources" in refusal("run", "two/club.csv")

    Path("one").rename("moved")
    assert "source is missing" in refusal("run", "--study", "data/club")
    assert "source is missing" in refusal("run", "two/club.csv")
    assert run("data/club", "moved/club.csv", *ONLY)["computed"] == {}

    run("data/club", "two/club.csv", "--forget", "moved/club.csv", *ONLY)
    assert sorted(open_study("data/club").table("posts")["user_id"]) == ["008", "7"]


def test_a_moved_source_keeps_its_settings_and_a_source_among_the_tables_is_never_swept(tmp_path):
    rows = "user,bookmark,tags,time,hush\nann,x,a,2008-01-10,false\nbob,x,a,2008-01-11,true\n"
    study = new_study(tmp_path, settings='[[sources]]\npath = "old.csv"\nprivate = "hush"\n')
    (tmp_path / "old.csv").write_text(rows)
    own = tmp_path / "tables" / "posts" / "own.parquet"
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    run(tmp_path, *ONLY)
    (tmp_path / "old.csv").rename(tmp_path / "new.csv")
    study.database.write_bytes(b"")
    assert run(tmp_path, tmp_path / "new.csv", *ONLY)["computed"] == {}
    with duckdb.connect(study.database, read_only=True) as notebook:
        assert notebook.sql("SELECT user_id FROM posts").fetchall() == [("ann",)]
    assert own.read_text() == "mine"


def test_a_partial_run_does_not_show_old_findings(copy_of_built):
    shown = delicious("run", "--study", copy_of_built.folder, *ONLY, "--set", "clusters.k=3").stdout
    assert ("Headlines" in shown, "report is out of date" in shown) == (False, True)


def test_query_gives_json_rows_and_csv_that_a_spreadsheet_will_not_run(small):
    ask = ("query", "--study", small.folder, "SELECT user_id, tags, tags[1] AS tag FROM posts ORDER BY 1")
    assert json.loads(delicious(*ask, "--format", "json").stdout) == [
        {"user_id": "007", "tags": ["a"], "tag": "a"},
        {"user_id": "7", "tags": ["=1+1"], "tag": "=1+1"},
    ]
    assert delicious(*ask, "--format", "csv").stdout.splitlines()[2] == '7,"[""=1+1""]",\'=1+1'
    span = ("query", "--study", small.folder, "SELECT max(posted_at) - min(posted_at) AS span FROM posts")
    assert json.loads(delicious(*span, "--format", "json").stdout) == [{"span": "1 day"}]
    assert "nonsense" in refusal("query", "--study", small.folder, "FROM nonsense")
    assert "link_scores is not built" in refusal("query", "--study", small.folder, "FROM link_scores")


def test_pseudonyms_leave_no_name_in_any_table(tmp_path):
    export = (
        '<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><DT><A HREF="http://example.org/" ADD_DATE="1200000000">x</A>'
    )
    export += "</DL>"
    study = new_study(tmp_path / "study", {"first_owner.html": export, "second_owner.html": export})
    outcome = run(study.folder, *ONLY, "--set", "posts.pseudonymize=true")
    assert study.table("posts")["user_id"].n_unique() == 2
    assert "owner" not in repr([study.table(name).rows() for name in outcome["computed"]])


def test_studies_with_too_little_data_run_and_say_why_each_table_is_empty(degenerate_studies):
    for study in degenerate_studies.values():
        assert study.store.manifests().keys() == CATALOGUE.keys()
    unsupported = {
        "one_user_no_follows": ("activity_clusters", "collusion_pairs", "link_scores", "popularity_tree"),
        "one_month_no_tags": ("activity_clusters", "focus_tags", "related_tags", "tag_fits"),
    }
    for kind, names in unsupported.items():
        study = degenerate_studies[kind]
        for name in names:
            assert (study.table(name).height, name in study.notes()) == (0, True), name


def test_a_user_and_a_tag_can_be_looked_up(built):
    name = built.table("activity_clusters")["user_id"][0]
    found = json.loads(delicious("user", name, "--study", built.folder, "--json").stdout)
    assert found["popularity"][0]["posts"] == built.table("posts").filter(user_id=name).height
    assert found["cluster"]
    assert found["suggested_ties"]

    tag = built.table("tag_popularity")["tag"][2]
    found = json.loads(delicious("tag", tag.upper(), "--study", built.folder, "--json").stdout)
    beside = built.table("posts").filter(pl.col("tags").list.contains(tag))["tags"].explode().n_unique() - 1
    assert found["growth"][-1]["vocabulary"] == beside
    assert found["related_tags"]
    assert f"Did you mean {tag}?" in refusal("tag", tag + "x", "--study", built.folder)


def test_simulate_needs_no_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pair.txt").write_text("a b\n")
    changes = ("substrate=edge_list", "edge_list=pair.txt", "posts=20", "runs=2")
    result = delicious("simulate", "--json", *(part for change in changes for part in ("--set", change)))
    assert [(run["vocabulary"], run["total_weight"]) for run in json.loads(result.stdout)["runs"]] == [
        (1, 20)
    ] * 2
    assert not Path("data").exists()
