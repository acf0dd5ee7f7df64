"""Crashes, full disks, readers, rivals and failed checks leave every table wholly old or wholly new."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import dagster as dg
import duckdb
import pytest

from delicious_assets.compute.engine import Query, sql
from delicious_assets.mining.popularity import ranking as popularity
from delicious_assets.orchestration.names import JOB
from delicious_assets.study import withdrawals
from delicious_assets_tests.studies import contents, copy_study, delicious, new_study, posts_csv, run

ONLY = ("--only", "tag_popularity", "--only", "tag_pairs")
OLD = [("ann", "x", ["a"], "2008-01-10"), ("bob", "x", ["a", "b"], "2008-02-10")]
# Moves one post to an earlier month and adds another, so that a torn `posts` would show.
NEW = [("bob", "x", ["c"], "2008-01-05"), ("cy", "y", ["a"], "2008-03-10")]


@pytest.fixture(scope="module")
def ends(build_once):
    """A study, its tables, and those of a fresh build with one more file."""
    old, both = {"old.csv": posts_csv(OLD)}, {"old.csv": posts_csv(OLD), "new.csv": posts_csv(NEW)}
    before = build_once("before", lambda folder: new_study(folder, old), *ONLY)
    after = build_once("after", lambda folder: new_study(folder, both), *ONLY)
    return before, contents(before.folder), contents(after.folder)


@pytest.fixture
def study(ends, tmp_path):
    """The first of them, with that file waiting."""
    copy = copy_study(ends[0], tmp_path / "study")
    (copy.inbox / "new.csv").write_text(posts_csv(NEW))
    return copy


def assert_whole(study, ends):
    _, old, new = ends
    for name, rows in contents(study.folder).items():
        assert rows in (old[name], new[name]), name


def command(study):
    return [Path(sys.executable).with_name("delicious"), "run", "--study", study.folder, "--json", *ONLY]


@pytest.mark.slow
@pytest.mark.parametrize("tables", [0, 1, 4])
def test_kill_early_or_midway_then_finish(study, ends, tables):
    """The kill comes once so many tables are published. `benchmarks.crashes` tries thirty random moments."""
    old = {file: file.read_bytes() for file in study.store.folder.glob("*/manifest.json")}
    with subprocess.Popen(command(study), stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stderr.readline()
        while process.poll() is None and sum(file.read_bytes() != old[file] for file in old) < tables:
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL, "it had ended before it was killed"
    assert_whole(study, ends)
    run(study.folder, *ONLY)
    assert contents(study.folder) == ends[2]


@pytest.mark.parametrize("writes", [2, 9, 14])
def test_a_disk_that_fills_up_after_some_writes(study, ends, monkeypatch, writes):
    write, room = Query.write, iter(range(writes))

    def write_until_full(query, path, *options):
        write(query, path, *options)
        if next(room, None) is None:
            for file in [path] if path.is_file() else path.rglob("*.parquet"):
                os.truncate(file, 10)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Query, "write", write_until_full)
        result = delicious("run", "--study", study.folder, *ONLY, through_dagster=True)
    assert (result.exit_code, "No space left" in result.stderr) == (1, True)
    assert_whole(study, ends)
    run(study.folder, *ONLY)
    assert contents(study.folder) == ends[2]


@pytest.mark.slow
def test_two_runs_queue_while_a_notebook_keeps_its_snapshot(study, ends):
    (study.inbox / "new.csv").rename(study.folder / "new.csv")
    run(study.folder, *ONLY)
    (study.folder / "new.csv").rename(study.inbox / "new.csv")
    with duckdb.connect(study.database, read_only=True) as notebook:
        runs = [subprocess.Popen(command(study), stdout=subprocess.PIPE, text=True) for _ in range(2)]
        outputs = [process.communicate()[0] for process in runs]
        assert notebook.sql("SELECT month FROM posts ORDER BY 1").fetchall() == [("2008-01",), ("2008-02",)]
    assert [process.returncode for process in runs] == [0, 0]
    assert sorted('"computed": {}' in output for output in outputs) == [False, True]
    assert contents(study.folder) == ends[2]

    run(study.folder, *ONLY)
    assert len(list(study.store.folder.glob("posts/*.parquet"))) == 2
    with duckdb.connect(study.database, read_only=True) as notebook:
        assert notebook.sql("SELECT count(*) FROM posts").fetchall() == [(3,)]


def test_a_failed_check_keeps_bad_rows_from_downstream_on_every_run(study, ends, monkeypatch):
    right = popularity.tag_popularity
    with monkeypatch.context() as patch:
        wrong = "SELECT * REPLACE (posts + 1000 AS posts) FROM t"
        patch.setattr(popularity, "tag_popularity", lambda *tables: sql(wrong, t=right(*tables)))
        for _ in range(2):
            outcome = run(study.folder, "--only", "focus_tags", exit_code=1, through_dagster=True)
            assert outcome["failed_checks"] == ["tag_popularity:no_tag_has_more_posts_than_exist"]
            assert contents(study.folder)["tag_popularity"] == ends[1]["tag_popularity"]
            assert study.store.manifest("focus_tags") is None
    assert run(study.folder, *ONLY)["failed_checks"] == []


def test_a_clean_up_that_fails_makes_the_run_fail(study, monkeypatch):
    def refuse(*_, **__):
        raise OSError("The disk is read-only.")

    monkeypatch.setattr(withdrawals, "redact_tables", refuse)
    outcome = run(study.folder, "--only", "posts", exit_code=1, through_dagster=True)
    assert outcome["errors"] == ["Cleaning up failed: OSError: The disk is read-only."]


def test_a_study_of_a_newer_format_is_refused_untouched(study):
    (study.store.folder / "FORMAT").write_text("2\n")
    before = {file: file.read_bytes() for file in study.folder.rglob("*") if file.is_file()}
    result = delicious("run", "--study", study.folder, "--set", "seed=1")
    assert (result.exit_code, "Upgrade" in result.stderr) == (2, True)
    assert {file: file.read_bytes() for file in study.folder.rglob("*") if file.is_file()} == before


def multiprocess_job(folder):
    from delicious_assets.definitions import build_definitions

    return build_definitions(folder, executor=dg.multiprocess_executor).resolve_job_def(JOB)


@pytest.mark.slow
def test_steps_share_nothing_but_the_store(study, ends):
    from delicious_assets.orchestration.instance import open_instance

    job = dg.build_reconstructable_job(__name__, "multiprocess_job", (str(study.folder),))
    assets = [dg.AssetKey(name) for name in ("sources", "posts", "tag_pairs")]
    with open_instance(study) as instance:
        tags = {"dagster/partition": "2008-01"}
        with dg.execute_job(job, instance, asset_selection=assets, tags=tags) as result:
            assert result.success
            assert len({event.pid for event in result.get_step_success_events()}) == 3
    assert contents(study.folder)["tag_pairs"] == ends[2]["tag_pairs"]
