"""Once pseudonyms are on, nothing derived holds a real name, and no id changes by accident."""

import shutil

import dagster as dg
import duckdb
import polars as pl
import pytest

from delicious_assets import InputError, Study
from delicious_assets_tests.loopback import files_with
from delicious_assets_tests.studies import QUICK, delicious, follows_csv, new_study, posts_csv, refusal, run

ONLY = ("--only", "posts")
ON = ("--set", "posts.pseudonymize=true")
NAME = "zqxwv"
EXPORT = "<!DOCTYPE NETSCAPE-Bookmark-file-1><DL>"
EXPORT += '<DT><A HREF="http://example.org/" ADD_DATE="1200000000">x</A></DL>'
FILES = {
    "posts.csv": posts_csv(
        [(f"{NAME}1", "x", ["a", f"for:{NAME}2"], "2008-01-10"), (f"{NAME}2", "x", ["a"], "2008-02-01")]
    ),
    "again.csv": posts_csv([(f"{NAME}1", "x", ["b"], "2008-01-11")]),
    "follows.csv": follows_csv([(f"{NAME}1", f"{NAME}2")]),
    f"{NAME}3.html": EXPORT,
    f"{NAME}4.csv": f"user,bookmark,tags\n{NAME}4",
}


def derived_files_with_a_name(study):
    def text(file):
        return (
            repr(pl.read_parquet(file, glob=False).rows()).encode()
            if file.suffix == ".parquet"
            else file.read_bytes()
        )

    files = [file for file in study.folder.rglob("*") if file.is_file() and study.inbox not in file.parents]
    return [str(file.relative_to(study.folder)) for file in files if NAME.encode() in text(file)]


@pytest.mark.parametrize("through_dagster", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_switching_them_on_leaves_no_name_even_after_a_partial_run(tmp_path, through_dagster):
    study = new_study(tmp_path, FILES)
    run(tmp_path, through_dagster=through_dagster)
    before = {name.split("/")[0] for name in derived_files_with_a_name(study)}
    assert before >= {"tables", "report.html", ".delicious_cache", *[".dagster"] * through_dagster}
    with duckdb.connect(study.database, read_only=True):
        result = delicious("run", "--study", tmp_path, *ONLY, *ON, through_dagster=through_dagster)
    assert (result.exit_code, str(study.inbox) in result.stderr) == (0, True)
    assert derived_files_with_a_name(study) == []
    assert "has not been built" in refusal("export", "user_popularity", "--study", tmp_path)
    run(tmp_path, through_dagster=through_dagster)
    assert study.table("user_popularity").height == 3
    assert derived_files_with_a_name(study) == []


def test_between_switching_them_on_and_the_next_run_no_command_prints_a_name(built, copy_of_built):
    study = copy_of_built
    user = study.table("posts")["user_id"][0]
    study.settings_file.write_text(f"{study.settings_file.read_text()}[posts]\npseudonymize = true\n")
    commands = [
        ("query", "FROM posts"),
        ("export", "posts", "-o", "-"),
        ("export", "follows", "--format", "graphml", "-o", "-"),
        ("review",),
        ("user", user),
        ("suggest", "--user", user),
        ("compare", built.folder, study.folder, "-o", study.folder / "comparison.html"),
    ]
    for command in commands:
        where = () if command[0] == "compare" else ("--study", study.folder)
        assert "still hold names" in refusal(*command, *where), command
    reopened = Study(study.folder)
    for read in (reopened.review_queue, lambda: reopened.table("posts"), lambda: reopened.sql("FROM posts")):
        with pytest.raises(InputError, match="still hold names"):
            read()
    assert "demo-" not in repr(reopened)


@pytest.mark.slow
def test_names_also_leave_the_history_in_dagster_home_and_other_runs_stay(tmp_path, monkeypatch):
    study, home = new_study(tmp_path / "study", FILES), tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    with dg.DagsterInstance.get() as instance:
        theirs = dg.materialize([dg.asset(name="theirs")(lambda: None)], instance=instance).run_id
    run(study.folder, *ONLY, through_dagster=True)
    assert files_with(NAME, home)
    run(study.folder, *ONLY, *ON, through_dagster=True)
    assert files_with(NAME, home) == []
    with dg.DagsterInstance.get() as instance:
        assert instance.has_run(theirs) and instance.get_runs_count() == 2
        assert instance.get_latest_materialization_event(dg.AssetKey("theirs"))


def test_switching_them_off_and_on_again_removes_the_names_again_and_keeps_the_ids(tmp_path):
    study = new_study(tmp_path, FILES)
    run(tmp_path, *ONLY, *ON)
    ids = sorted(study.table("posts")["user_id"])
    run(tmp_path, "--only", "user_tags", "--set", "posts.pseudonymize=false")
    run(tmp_path, *ONLY, *ON)
    assert derived_files_with_a_name(study) == []
    assert sorted(study.table("posts")["user_id"]) == ids


def test_a_file_that_is_being_rewritten_does_not_keep_its_reading_with_real_names(tmp_path):
    study = new_study(tmp_path, FILES)
    run(tmp_path, *ONLY)
    with (study.inbox / "posts.csv").open("a"):
        assert "still being written" in refusal("run", "--study", tmp_path, *ONLY, *ON)


@pytest.mark.parametrize("lost", ["tables", "the noted fingerprint"])
def test_a_lost_or_different_key_is_an_error_until_a_new_one_is_asked_for(tmp_path, monkeypatch, lost):
    study = new_study(tmp_path, FILES)
    run(tmp_path, *ONLY, *ON)
    ids = set(study.table("posts")["user_id"])
    if lost == "tables":
        shutil.rmtree(study.store.folder)
    else:
        study.settings_file.write_text(QUICK + "[posts]\npseudonymize = true\n")
    with monkeypatch.context() as patch:
        patch.setenv("DELICIOUS_PSEUDONYM_KEY", "another")
        assert "not the key" in refusal("run", "--study", tmp_path, *ONLY)
    study.key_file.unlink()
    assert "is missing" in refusal("run", "--study", tmp_path, *ONLY)
    assert not study.key_file.exists()

    run(tmp_path, *ONLY, "--set", "study.key_fingerprint=new")
    assert not ids & set(study.table("posts")["user_id"])
    assert study.key_file.stat().st_mode & 0o077 == 0
    study.key_file.write_text("another")
    assert "not the key" in refusal("run", "--study", tmp_path, *ONLY)
