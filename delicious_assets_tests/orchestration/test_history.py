"""The study's Dagster history stays small and true, and the private class behind it is as we knew it."""

import hashlib
import inspect
import shutil

import dagster as dg
import pytest

from delicious_assets.orchestration.dagster_internals import PooledEventLog, PooledRuns, PooledSqliteStorage
from delicious_assets.orchestration.instance import open_instance
from delicious_assets_tests.studies import delicious, new_study, posts_csv, run


@pytest.mark.slow
def test_old_runs_go_and_what_they_built_still_looks_built(tmp_path):
    study = new_study(tmp_path)
    for month in range(1, 5):
        (study.inbox / f"{month}.csv").write_text(
            posts_csv([("ann", str(month), ["a"], f"2008-{month:02}-10")])
        )
        only = "user_tags" if month == 1 else "posts"
        run(tmp_path, "--only", only, "--set", "resources.runs_kept=2", through_dagster=True)
    assert len(list(study.dagster_home.glob("history/runs/*-*.db"))) == 2
    assert sum(log.stat().st_size for log in study.dagster_home.rglob("*-wal")) < 500_000
    with open_instance(study) as instance:
        assert instance.get_runs_count() == 2
        assert instance.get_materialized_partitions(dg.AssetKey("posts")) == {
            f"2008-0{n}" for n in range(1, 5)
        }
        (tags,) = instance.fetch_materializations(dg.AssetKey("user_tags"), limit=9).records
        assert tags.asset_materialization.metadata["dagster/row_count"].value == 1
        check = dg.AssetCheckKey(dg.AssetKey("user_tags"), "schema")
        assert instance.get_latest_asset_check_evaluation_record(check).evaluation.passed
        check = dg.AssetCheckKey(dg.AssetKey("posts"), "schema")
        assert len(instance.event_log_storage.get_asset_check_execution_history(check, limit=9)) == 2
        (latest,) = instance.fetch_materializations(dg.AssetKey("posts"), limit=1).records
        assert (latest.partition_key, latest.run_id) == ("2008-04", instance.get_run_ids()[0])
        assert latest.asset_materialization.metadata["dagster/row_count"].value == 4


@pytest.mark.parametrize(
    ("ours", "also_used", "digest"),
    [
        (PooledEventLog, ["_initdb"], "841c17c23257"),
        (PooledRuns, [], "d343abae6e9b"),
        (PooledSqliteStorage, [], "bcf5aa27a5dd"),
    ],
)
def test_the_methods_that_the_pooled_storage_replaces_have_not_changed(ours, also_used, digest):
    """If this fails after an upgrade, read them again and bring our class in line."""
    replaced = [name for name in vars(ours) if callable(getattr(ours.__base__, name, None))]
    source = "".join(inspect.getsource(getattr(ours.__base__, name)) for name in [*replaced, *also_used])
    assert hashlib.sha256(source.encode()).hexdigest()[:12] == digest


def test_the_study_s_instance_writes_through_the_pooled_event_log(tmp_path):
    with open_instance(new_study(tmp_path)) as instance:
        instance.report_runless_asset_event(dg.AssetMaterialization("a"))
        assert instance.event_log_storage._engine.cache_info().misses


@pytest.mark.slow
@pytest.mark.parametrize("damage", [lambda content: b"junk" * 2000, lambda content: content[:5000]])
@pytest.mark.parametrize("database", ["history/runs.db", "history/runs/index.db"])
def test_a_damaged_history_is_named_with_the_way_out(tmp_path, database, damage):
    study = new_study(tmp_path / "first", {"a.csv": posts_csv([("ann", "x", ["a"], "2008-01-10")])})
    run(study.folder, "--only", "sources", through_dagster=True)
    # A copy, since this process still has the first study's databases open.
    folder = shutil.copytree(study.folder, tmp_path / "copy")
    file = folder / ".dagster" / database
    file.write_bytes(damage(file.read_bytes()))
    result = delicious("run", "--study", folder, "--only", "posts", through_dagster=True)
    assert (result.exit_code, "Delete this folder" in result.stderr) == (2, True)
    shutil.rmtree(folder / ".dagster")
    assert "posts" in run(folder, "--only", "posts", through_dagster=True)["computed"]
