"""What users wrote is never replaced, and what they gave is never lost."""

import errno
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest

from delicious_assets_tests.studies import (
    contents,
    copy_study,
    delicious,
    files_of,
    new_study,
    posts_csv,
    refusal,
    run,
)

ONLY = ("--only", "posts")
POSTS = posts_csv([("ann", "x", ["a"], "2008-01-10"), ("bob", "x", ["b"], "2008-01-11")])
MORE = posts_csv([("cy", "y", ["a"], "2008-01-12")])


@pytest.fixture
def study(build_once, tmp_path):
    first = build_once("two_posts", lambda folder: new_study(folder, {"posts.csv": POSTS}), *ONLY)
    copy = copy_study(first, tmp_path / "study")
    run(copy.folder, *ONLY)
    return copy


def grow(study):
    (study.inbox / "more.csv").write_text(MORE)
    return delicious("run", "--study", study.folder, *ONLY)


def ask(study, text):
    with duckdb.connect(study.database, read_only=True) as notebook:
        return notebook.sql(text).fetchall()


@pytest.mark.parametrize("name", ["report.html", "delicious.duckdb", ".dagster/dagster.yaml", ".lock"])
def test_a_file_that_was_there_first_stops_a_new_study(tmp_path, name):
    (tmp_path / "club.csv").write_text(POSTS)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = files_of(tmp_path)
    assert name in refusal("run", tmp_path / "club.csv", "--study", tmp_path)
    assert files_of(tmp_path) == before


def test_a_report_that_someone_edited_is_kept_and_our_own_is_known_without_its_manifest(copy_of_built):
    page = copy_of_built.report.read_text()
    copy_of_built.report.write_text(page.replace("Headlines", "My findings"))
    assert "report.html" in refusal("run", "--study", copy_of_built.folder)
    assert "My findings" in copy_of_built.report.read_text()
    copy_of_built.report.write_text(page)
    shutil.rmtree(copy_of_built.store.folder / "report")
    run(copy_of_built.folder, *ONLY)


def test_what_users_add_to_the_database_outlives_runs(study):
    with duckdb.connect(study.database) as own:
        own.execute("""
            CREATE TABLE labels AS SELECT user_id, 'seen' AS label FROM posts;
            CREATE VIEW unseen AS FROM posts ANTI JOIN labels USING (user_id);
            CREATE MACRO twice(n) AS 2 * n;
            CREATE TABLE tag_popularity AS SELECT 'mine' AS tag""")
    assert grow(study).exit_code == 0
    run(study.folder, "--only", "tag_popularity")
    assert ask(study, "SELECT user_id, twice((SELECT count(*) FROM labels)) FROM unseen") == [("cy", 4)]
    assert ask(study, "FROM tag_popularity") == [("mine",)]


def test_a_database_that_is_being_written_is_left_alone_and_keeps_working(study):
    with duckdb.connect(study.database) as own:
        own.execute("CREATE TABLE notes AS SELECT 1 AS n")
        assert "open for writing" in grow(study).stderr
        own.execute("INSERT INTO notes SELECT count(*) FROM (FROM posts WHERE len(tags) > 0)")
    run(study.folder, *ONLY)
    assert ask(study, "SELECT sum(n), (SELECT count(*) FROM posts) FROM notes") == [(3, 3)]


def test_rows_that_a_killed_client_left_in_the_log_are_kept(study):
    client = "import duckdb, os, sys; c = duckdb.connect(sys.argv[1]); "
    client += "c.execute('CREATE TABLE n AS SELECT 7'); os._exit(0)"
    subprocess.run([sys.executable, "-c", client, study.database], check=True)
    assert Path(f"{study.database}.wal").exists()
    grow(study)
    assert ask(study, "SELECT *, (SELECT count(*) FROM posts) FROM n") == [(7, 3)]


def test_a_file_that_is_no_database_is_not_replaced(study):
    study.database.write_text("my notes")
    assert "not a database" in grow(study).stderr
    assert study.database.read_text() == "my notes"


def test_a_disk_without_hard_links_runs(study, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("os.link", refuse)
    with duckdb.connect(study.database, read_only=True):
        result = grow(study)
    assert (result.exit_code, "no hard links" in result.stderr) == (0, True)
    assert ask(study, "SELECT count(*) FROM posts") == [(3,)]


@pytest.mark.parametrize(
    "statement",
    [
        "COPY posts TO '{file}'",
        "SELECT 1; COPY posts TO '{file}'",
        "WITH done AS (COPY posts TO '{file}') FROM done",
        "EXPLAIN ANALYZE COPY posts TO '{file}'",
        "EXPLAIN (ANALYZE) COPY posts TO '{file}'",
        "COPY posts TO '{folder}' (PARTITION_BY month, OVERWRITE)",
        "EXPORT DATABASE '{folder}'",
        "ATTACH '{folder}/new.duckdb'",
        "CREATE TABLE kept AS FROM posts",
        "SET profiling_output = '{file}'",
        "FROM enable_logging(storage = 'file', storage_path = '{folder}')",
    ],
)
def test_a_query_only_reads(study, statement):
    before = files_of(study.folder)
    text = statement.format(file=study.inbox / "posts.csv", folder=study.folder)
    assert "only reads" in refusal("query", "--study", study.folder, text)
    assert files_of(study.folder) == before


@pytest.mark.parametrize(
    "text",
    [
        "SHOW TABLES",
        "DESCRIBE posts",
        "SUMMARIZE posts",
        "PIVOT posts ON user_id",
        "EXPLAIN FROM posts",
        "FROM '{file}'",
        "SELECT 'COPY_TO_FILE' AS copy -- INSERT",
    ],
)
def test_every_kind_of_reading_is_a_query(study, text):
    assert study.sql(text.format(file=study.inbox / "posts.csv")).height


def test_export_writes_through_a_link_and_to_standard_output(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("link.csv").symlink_to("target.csv")
    export = ("export", "posts", "--study", study.folder, "-o")
    assert delicious(*export, "link.csv").exit_code == 0
    assert (Path("link.csv").is_symlink(), pl.read_csv("target.csv").height) == (True, 2)
    assert delicious(*export, "-").stdout == Path("target.csv").read_text()
    assert not Path("-").exists()


@pytest.mark.parametrize(
    "name", [".pseudonym_key", "reviews.jsonl", ".dagster/a.csv", "../other/study.toml", "../to_key"]
)
def test_export_replaces_no_study_s_own_file(study, name):
    study.key_file.write_text("secret")
    (study.folder.parent / "to_key").symlink_to(study.key_file)
    copy_study(study, study.folder.parent / "other")
    before = files_of(study.folder.parent)
    export = ("export", "posts", "--study", study.folder, "--format", "csv", "-o", study.folder / name)
    assert "own files" in refusal(*export)
    assert files_of(study.folder.parent) == before


@pytest.mark.parametrize("place", ["inbox", "listed"])
@pytest.mark.parametrize("content", [POSTS + "cy,z", "", "Not data any more."])
def test_a_source_that_gave_posts_and_becomes_unreadable_stops_the_run(study, tmp_path, place, content):
    folder = study.inbox
    if place == "listed":
        folder = shutil.copytree(study.inbox, tmp_path / "listed")
        (study.inbox / "posts.csv").unlink()
    (folder / "more.csv").write_text(MORE)
    run(study.folder, folder, *ONLY)
    before = contents(study.folder)
    (folder / "posts.csv").write_text(content)
    shutil.rmtree(study.cache)
    for _ in range(2):
        assert "gave posts before" in refusal("run", "--study", study.folder, *ONLY)
        assert contents(study.folder) == before
    (folder / "posts.csv").unlink()
    run(study.folder, *ONLY)
    assert study.table("posts")["user_id"].to_list() == ["cy"]
