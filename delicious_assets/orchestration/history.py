"""Keeps the study's Dagster history small, and free of names that may no longer be shown.

Dagster is imported only when there is something to delete, which a run with nothing new seldom has.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from delicious_assets.errors import InputError, find_machine_fault
from delicious_assets.store.files import write_text
from delicious_assets.study.folder import StudyFolder, pseudonym_marker

_BUSY_SECONDS = 30


def other_home(study: StudyFolder) -> Path | None:
    """Return the folder that `DAGSTER_HOME` names, unless it is unset or is the study's own."""
    home = Path(named).expanduser().resolve() if (named := os.environ.get("DAGSTER_HOME")) else None
    return None if home == study.dagster_home else home


def may_hold_names(study: StudyFolder) -> bool:
    """Return whether pseudonyms are on, and a history that is in use has not been cleared since."""
    return study.settings.posts.pseudonymize and not _histories_in_use(study) <= _histories_cleared(study)


def forget_names(study: StudyFolder, run_id: str) -> None:
    """Delete the runs that may have seen real names, since their previews show some."""
    if may_hold_names(study):
        from delicious_assets.orchestration import purging

        purging.wipe(study, run_id)
        cleared = _histories_cleared(study) | _histories_in_use(study)
        write_text(pseudonym_marker(study.dagster_home), "\n".join(sorted(cleared)))


def _histories_in_use(study: StudyFolder) -> set[str]:
    """Name the run histories that this study writes to: its executor's, and any in `DAGSTER_HOME`."""
    return {study.settings.resources.executor, *map(str, filter(None, [other_home(study)]))}


def _histories_cleared(study: StudyFolder) -> set[str]:
    """Name the run histories that have been cleared since pseudonyms were switched on."""
    file = pseudonym_marker(study.dagster_home)
    return set(file.read_text(errors="replace").splitlines()) if file.exists() else set()


def trim(study: StudyFolder) -> None:
    """Delete the runs past `resources.runs_kept`, and fold the write-ahead logs into their databases."""
    resources = study.settings.resources
    # Each run has a database, named by its UUID. Counting them is far quicker than opening the instance.
    databases = list(study.dagster_home.glob("history/runs/*-*.db"))
    if resources.executor == "cluster" or len(databases) > resources.runs_kept:
        from delicious_assets.orchestration import purging

        purging.delete_old_runs(study)
    logged = [Path(str(log).removesuffix("-wal")) for log in study.dagster_home.rglob("*.db-wal")]
    execute_on_each(logged, "PRAGMA wal_checkpoint(TRUNCATE)")


def execute_on_each(databases: Iterable[Path], statements: str) -> None:
    """Run some SQL statements on each of several SQLite databases."""
    for database in list(databases):
        with closing(sqlite3.connect(database, timeout=_BUSY_SECONDS)) as connection:
            connection.executescript(statements)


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
    from delicious_assets.orchestration.dagster_internals import DeserializationError

    while error:
        is_busy = "locked" in str(error) or "readonly" in str(error)
        if isinstance(error, sqlite3.DatabaseError | DeserializationError) and not is_busy:
            return str(error).partition("\n")[0][:100]
        error = error.__cause__ or error.__context__
    return None
