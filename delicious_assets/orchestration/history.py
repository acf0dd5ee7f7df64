"""Keeps the study's Dagster history small, and free of names that may no longer be shown."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from delicious_assets.build import graph
from delicious_assets.errors import InputError, find_machine_fault
from delicious_assets.orchestration import event_rows
from delicious_assets.orchestration.dagster_internals import DeserializationError
from delicious_assets.orchestration.instance import other_home, own_instance
from delicious_assets.orchestration.names import JOB, RELOADING_SENSOR, SCHEDULE, SENSOR, asset_keys
from delicious_assets.store.files import write_text
from delicious_assets.study.folder import StudyFolder, pseudonym_marker


def may_hold_names(study: StudyFolder) -> bool:
    """Return whether pseudonyms are on, and a history that is in use has not been cleared since."""
    return study.settings.posts.pseudonymize and not _histories_in_use(study) <= _histories_cleared(study)


def forget_names(study: StudyFolder, run_id: str) -> None:
    """Delete the runs that may have seen real names, since their previews show some."""
    if may_hold_names(study):
        wipe(study, run_id)
        cleared = _histories_cleared(study) | _histories_in_use(study)
        write_text(pseudonym_marker(study.dagster_home), "\n".join(sorted(cleared)))


def _histories_in_use(study: StudyFolder) -> set[str]:
    """Name the run histories that this study writes to: its executor's, and any in `DAGSTER_HOME`."""
    return {study.settings.resources.executor, *map(str, filter(None, [other_home(study)]))}


def _histories_cleared(study: StudyFolder) -> set[str]:
    """Name the run histories that have been cleared since pseudonyms were switched on."""
    file = pseudonym_marker(study.dagster_home)
    return set(file.read_text(errors="replace").splitlines()) if file.exists() else set()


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


def trim(study: StudyFolder) -> None:
    """Delete the runs past `resources.runs_kept`, and fold the write-ahead logs into their databases."""
    kept = study.settings.resources.runs_kept
    # Each run has a database, named by its UUID. Counting them is far quicker than opening the instance.
    databases = list(study.dagster_home.glob("history/runs/*-*.db"))
    if study.settings.resources.executor == "cluster" or len(databases) > kept:
        with own_instance(study) as instance:
            for run in instance.get_runs()[kept:]:
                if run.is_finished:
                    instance.run_storage.delete_run(run.run_id)
                    _delete_files(instance, run.run_id)
            event_rows.delete_old_events(instance)
            # Events that belong to no run are read from the index alone.
            _delete_files(instance, "")
    logged = [Path(str(log).removesuffix("-wal")) for log in study.dagster_home.rglob("*.db-wal")]
    event_rows.execute_on_each(logged, "PRAGMA wal_checkpoint(TRUNCATE)")


def _delete_files(instance: dg.DagsterInstance, run_id: str) -> None:
    """Delete a run's own SQLite database and its logs."""
    for database in event_rows.run_databases(instance, [run_id]):
        for suffix in ("", "-wal", "-shm"):
            database.with_name(database.name + suffix).unlink(missing_ok=True)
    if run_id:
        shutil.rmtree(Path(instance.root_directory, "storage", run_id), ignore_errors=True)


@contextmanager
def explaining_damage(study: StudyFolder) -> Iterator[None]:
    """Turn the errors of a damaged Dagster history into an `InputError` that says how to go on."""
    try:
        yield
    except Exception as error:
        if find_machine_fault(error) or not (cause := _damage_behind(error)):
            raise
        home = other_home(study)
        way_out = (
            "Restore it, or unset DAGSTER_HOME to use the study's own."
            if home
            else "Delete this folder and run again: it holds no table, setting or decision."
        )
        raise InputError(
            f"{home or study.dagster_home}: Dagster's history of runs is damaged ({cause}). {way_out}"
        ) from None


def _damage_behind(error: BaseException | None) -> str | None:
    """Return the first line of the database error behind an error, if it means a damaged history."""
    while error:
        is_busy = "locked" in str(error) or "readonly" in str(error)
        if isinstance(error, sqlite3.DatabaseError | DeserializationError) and not is_busy:
            return str(error).partition("\n")[0][:100]
        error = error.__cause__ or error.__context__
    return None
