"""A large study's steps run side by side under Dagster's multiprocess executor, with the same results."""

import shutil

import dagster as dg
import numba
import pytest

from delicious_assets import Study
from delicious_assets.build import graph
from delicious_assets.compute.engine import sql
from delicious_assets.mining.popularity import ranking
from delicious_assets.orchestration import executors, planning
from delicious_assets.orchestration.executing import update_job
from delicious_assets.orchestration.instance import open_instance
from delicious_assets.orchestration.names import asset_keys
from delicious_assets.settings.model import validate
from delicious_assets_tests.studies import contents, run

SOME = (
    "--only",
    "user_popularity",
    "--only",
    "focus_tags",
    "--only",
    "tag_pairs",
    "--set",
    "resources.memory=4GB",
)


@pytest.fixture
def study(built, tmp_path):
    """With the sources and settings of `built`, and no table."""
    shutil.copytree(built.inbox, tmp_path / "study" / "inbox")
    shutil.copy(built.settings_file, tmp_path / "study")
    return Study(tmp_path / "study")


@pytest.mark.parametrize(
    ("memory", "rows", "cores", "only", "count"),
    [
        ("8GB", 7_000_000, 8, [], 2),
        ("64GB", 7_000_000, 64, [], 4),
        ("64GB", 7_000_000, 2, [], 1),
        ("8GB", 50_000_000, 8, [], 1),
        ("64GB", 100_000, 64, [], 1),
        ("64GB", 7_000_000, 64, ["live"], 1),
    ],
)
def test_only_a_large_study_with_cores_and_memory_to_spare_gets_processes(
    monkeypatch, memory, rows, cores, only, count
):
    monkeypatch.setattr(numba, "get_num_threads", lambda: cores)
    settings = validate({"resources": {"memory": memory}}, "test")
    assert planning.process_count(settings, graph.steps(only), rows) == count


@pytest.mark.slow
def test_runs_by_hand_and_from_the_ui_use_processes_and_give_the_same_tables(built, study, monkeypatch):
    monkeypatch.setattr(planning, "_FEWEST_ROWS", 1000)
    monkeypatch.setattr(planning, "_FEWEST_SLOW_STEPS", 1)
    monkeypatch.setattr(planning, "_CORES_A_PROCESS", 1)
    monkeypatch.setattr(numba, "get_num_threads", lambda: 2)
    summary = run(study.folder, *SOME, through_dagster=True)
    assert summary["costs"]["user_popularity"]["seconds"] > 0
    job = dg.build_reconstructable_job(update_job.__module__, update_job.__name__, (str(study.folder),))
    chosen = asset_keys(map(graph.step_of, ["surprising_tags", "posts_per_fan"]))
    with open_instance(study) as instance:
        assert dg.execute_job(job, instance, asset_selection=chosen).success
        for launched in instance.get_runs():
            started = instance.all_logs(launched.run_id, of_type=dg.DagsterEventType.STEP_START)
            assert len({entry.dagster_event.pid for entry in started}) == len(started) > 1
            assert launched.tags[executors.PROCESSES] == "2"
    found, right = contents(study.folder), contents(built.folder)
    assert "posts_per_fan" in found
    assert [name for name in found if found[name] != right[name]] == []
    assert not study.snapshots.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", ["SELECT * REPLACE (posts + 100000 AS posts) FROM t", "SELECT error('Broken')"]
)
def test_nothing_is_built_on_a_step_that_fails_or_is_blocked(study, monkeypatch, fault):
    right = ranking.tag_popularity
    monkeypatch.setattr(ranking, "tag_popularity", lambda *tables: sql(fault, t=right(*tables)))
    summary = run(study.folder, *SOME, exit_code=1, through_dagster=True)
    assert [error.partition(":")[0] for error in summary["errors"]] == [graph.step_of("tag_popularity").name]
    stored = study.store.manifests().keys()
    assert "tag_pairs" in stored
    assert not stored & {"tag_popularity", "focus_tags"}
