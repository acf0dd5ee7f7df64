"""Deletes runs and previews from Dagster's history. `history` decides when."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from delicious_assets.build import graph
from delicious_assets.orchestration import event_rows
from delicious_assets.orchestration.history import other_home
from delicious_assets.orchestration.instance import own_instance
from delicious_assets.orchestration.names import JOB, RELOADING_SENSOR, SCHEDULE, SENSOR, asset_keys
from delicious_assets.study.folder import StudyFolder


def wipe(study: StudyFolder, run_id: str | None = None) -> None:
    """Delete every other run of the study that has begun a step, with all that it recorded.

    In the instance that `DAGSTER_HOME` names, a run that also built other assets only loses its previews.
    """
    if study.settings.resources.executor == "cluster":
        for embedded in ("history", "schedules"):
            shutil.rmtree(study.dagster_home / embedded, ignore_errors=True)
    assets = set(asset_keys(graph.steps()))
    for instance, is_own in _instances(study):
        event_rows.remove_previews(instance, assets)
        for run in instance.get_runs():
            is_ours = is_own or run.job_name == JOB or set() < (run.asset_selection or set()) <= assets
            has_begun = run.is_finished or instance.get_run_step_stats(run.run_id)
            if is_ours and has_begun and run.run_id != run_id:
                instance.delete_run(run.run_id)
                _delete_files(instance, run.run_id)
        instance.wipe_assets([key for key in instance.all_asset_keys() if is_own or key in assets])
        if is_own:
            event_rows.delete_old_events(instance)
        for state in instance.all_instigator_state() if instance.schedule_storage else ():
            if state.instigator_name in (SCHEDULE, SENSOR, RELOADING_SENSOR):
                instance.purge_ticks(state.instigator_origin_id, state.selector_id, before=time.time())
        home = Path(instance.root_directory)
        shared = [*home.glob("history/*.db"), *home.glob("schedules/*.db")]
        event_rows.vacuum([*shared, *event_rows.run_databases(instance, ["index"])])
    shutil.rmtree(study.dagster_home / "storage", ignore_errors=True)


def remove_previews(study: StudyFolder, *, except_run: str | None) -> None:
    """Remove the previews of the study's tables from its history, but keep the runs."""
    for instance, _ in _instances(study):
        event_rows.remove_previews(instance, asset_keys(graph.steps()), except_run=except_run)


def _instances(study: StudyFolder) -> Iterator[tuple[dg.DagsterInstance, bool]]:
    """Open the study's own instance and then the one in `DAGSTER_HOME`, and say which is the study's own."""
    with own_instance(study) as instance:
        yield instance, True
    if home := other_home(study):
        with dg.DagsterInstance.from_config(str(home)) as instance:
            yield instance, False


def delete_old_runs(study: StudyFolder) -> None:
    """Delete the finished runs past `resources.runs_kept`, and their events."""
    with own_instance(study) as instance:
        for run in instance.get_runs()[study.settings.resources.runs_kept :]:
            if run.is_finished:
                instance.run_storage.delete_run(run.run_id)
                _delete_files(instance, run.run_id)
        event_rows.delete_old_events(instance)
        # Events that belong to no run are read from the index alone.
        _delete_files(instance, "")


def _delete_files(instance: dg.DagsterInstance, run_id: str) -> None:
    """Delete a run's own SQLite database and its logs."""
    for database in event_rows.run_databases(instance, [run_id]):
        for suffix in ("", "-wal", "-shm"):
            database.with_name(database.name + suffix).unlink(missing_ok=True)
    if run_id:
        shutil.rmtree(Path(instance.root_directory, "storage", run_id), ignore_errors=True)
