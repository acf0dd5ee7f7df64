"""Runs and workers that write to one study at the same time."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import patch

import dagster as dg
import duckdb
import pytest

from delicious_assets.build import graph, staging
from delicious_assets.build.builder import assist_build, build
from delicious_assets.compute import engine
from delicious_assets.orchestration.cleanup import clean_up_if_idle
from delicious_assets.orchestration.joining import joining_run
from delicious_assets.settings.assigning import assign_values
from delicious_assets.sources.ingest import caching, reading
from delicious_assets.store.workers import assisting, requests_sent_to
from delicious_assets.study.folder import StudyFolder
from delicious_assets_tests.studies import contents, new_study, posts_csv, run

POSTS = [(f"u{u}", f"b{m}", ["a", f"t{u}"], f"2008-{m:02}-10") for u in range(3) for m in range(1, 7)]


@pytest.fixture
def study(tmp_path):
    study = new_study(tmp_path / "study", {"posts.csv": posts_csv(POSTS)})
    run(study.folder, "--only", "posts")
    return study


def build_in(run_name, study, table, how=build):
    study = StudyFolder(study.folder, run_name)
    with joining_run(study.folder, run_name), duckdb.connect() as connection, study.session(connection):
        return how(graph.step_of(table), study)


def test_independent_steps_run_at_once(study):
    both, compute = threading.Barrier(2, timeout=120), staging._compute

    def meet(*arguments):
        both.wait()
        return compute(*arguments)

    with patch.object(staging, "_compute", meet), ThreadPoolExecutor(2) as pool:
        outcomes = pool.map(lambda table: build_in("run", study, table), ["tag_pairs", "monthly_tags"])
        assert all(outcome.computed for outcome in outcomes)


def test_two_runs_of_one_step_compute_it_once(study):
    with ThreadPoolExecutor(2) as pool:
        outcomes = pool.map(lambda name: build_in(name, study, "tag_pairs"), ["one", "two"])
        assert sorted(len(outcome.computed) for outcome in outcomes) == [0, 6]


def test_a_run_keeps_its_settings_and_its_inputs_whatever_another_does_meanwhile(study):
    build_in("slow", study, "monthly_tags")
    (study.inbox / "more.csv").write_text(posts_csv([("new", "b1", ["a", "new"], "2008-01-11")]))
    for table in ("sources", "posts"):
        build_in("quick", study, table)
    study.settings_file.write_text("seed = 7")
    with dg.DagsterInstance.ephemeral() as instance:
        instance.add_run(dg.DagsterRun("any", run_id="slow", status=dg.DagsterRunStatus.STARTED))
        clean_up_if_idle(StudyFolder(study.folder), instance)

    build_in("slow", study, "tag_pairs")
    assert StudyFolder(study.folder, "slow").settings.seed == 0
    assert "new" not in study.table("tag_pairs")["tag_b"]
    assert "tag_pairs" in run(study.folder, "--only", "tag_pairs")["computed"]
    assert "new" in study.table("tag_pairs")["tag_b"]
    assert len(list(study.store.folder.glob("posts/2008-01*"))) == 1


def test_a_worker_takes_ranges_of_months_and_the_table_is_the_same(study, tmp_path, monkeypatch):
    alone = new_study(tmp_path / "alone", {"posts.csv": posts_csv(POSTS)})
    run(alone.folder, "--only", "posts", "--only", "monthly_tags")
    monkeypatch.setattr(staging, "_BATCH_ROWS", 6)
    compute, computed_by = staging._compute, []

    def note(step, study, inputs, months, read):
        computed_by.append((threading.current_thread() is threading.main_thread(), months))
        return compute(step, study, inputs, months, read)

    def call(count):
        assert count == 2
        with ThreadPoolExecutor(1) as pool:
            pool.submit(build_in, "run", study, "monthly_tags", assist_build).result()
        assert study.store.manifest("monthly_tags") is None

    with patch.object(staging, "_compute", note), requests_sent_to(call):
        build_in("run", study, "monthly_tags")
    assert computed_by == [(False, [f"2008-0{m}", f"2008-0{m + 1}"]) for m in (1, 3, 5)]
    assert contents(study.folder) == contents(alone.folder)


def test_the_owner_does_the_piece_of_a_worker_that_fails(tmp_path):
    has_begun, may_fail, done = threading.Event(), threading.Event(), []

    cache = StudyFolder(tmp_path).cache_entries

    def fail(_):
        has_begun.set()
        may_fail.wait(120)
        raise MemoryError

    def write(name, folder):
        done.append(name)
        (folder / "result").write_text(name)
        may_fail.set()

    def assist():
        with assisting():
            cache.get_shared("pieces", {"a": fail})

    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(assist)
        has_begun.wait(120)
        folders = cache.get_shared("pieces", {name: partial(write, name) for name in "ab"})
    assert (done, type(worker.exception())) == (["b", "a"], MemoryError)
    assert [(folder / "result").read_text() for folder in folders] == ["a", "b"]


def test_a_worker_takes_ranges_of_users_and_the_table_is_the_same(built, copy_of_built, monkeypatch):
    study, calls, table = copy_of_built, [], "suggested_bookmarks"
    monkeypatch.setattr(staging, "_BATCH_ROWS", 1000)
    monkeypatch.setattr(engine, "_RANGE_SIZE", 60)
    (study.store.folder / table / "manifest.json").unlink()

    def call(count):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(build_in, "run", study, table, assist_build).result()
        calls.append((count, len(list(study.cache.glob("pieces/*/rows.parquet")))))

    with requests_sent_to(call):
        build_in("run", study, table)
    assert calls == [(staging.EARLY_WORKERS, 3)]
    assert study.table(table).equals(built.table(table))
    assert study.notes() == built.notes()


def test_a_worker_reads_files_for_a_command_that_has_not_saved_its_settings(study):
    for name in ("b", "c"):
        (study.inbox / f"{name}.csv").write_text(f"user,bookmark,tag,seen\n{name},x,a,2008-01-11\n")
    assign_values(study.document, {"columns.time": "seen"})
    (study.inbox / "posts.csv").unlink()
    study.take_snapshot("reading")
    build_in("reading", study, "sources", assist_build)
    with patch.object(caching, "parse_together", side_effect=AssertionError):
        assert [
            found.parsed.rows_used
            for found in reading.read_new_sources(study, quiet_seconds=0).readings.values()
        ] == [1, 1]


@pytest.mark.parametrize("was_built", [True, False])
def test_a_run_that_was_overtaken_keeps_its_older_table_to_itself(study, was_built):
    if was_built:
        run(study.folder, "--only", "monthly_tags")
    (study.inbox / "more.csv").write_text(posts_csv([("second", "b1", ["a"], "2008-01-11")]))
    for table in ("sources", "posts"):
        build_in("slow", study, table)
    (study.inbox / "most.csv").write_text(posts_csv([("third", "b1", ["a"], "2008-01-12")]))
    for table in ("sources", "posts", "monthly_tags"):
        build_in("quick", study, table)

    build_in("slow", study, "monthly_tags")
    assert "third" in study.table("monthly_activity")["user_id"]
    own = StudyFolder(study.folder, "slow").table("monthly_activity")["user_id"]
    assert ("second" in own, "third" in own) == (True, False)
