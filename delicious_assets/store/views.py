"""Maintains `delicious.duckdb`, which has a view of each table beside whatever analysts add themselves.

The views name each table's files, so a connection sees the study as it was when it was opened. The database
is replaced rather than written to, and the files of a replaced one stay for as long as it is held open.
"""

import json
import logging
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import duckdb

from delicious_assets.compute.engine import literal
from delicious_assets.errors import find_machine_fault
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.files import fingerprint, flush, read_json, write_text
from delicious_assets.store.locks import locked
from delicious_assets.store.tables import Store

log = logging.getLogger(__name__)

# DuckDB 1.x, which most clients embed, opens nothing newer.
_PORTABLE: dict[str, Any] = {"storage_compatibility_version": "v1.0.0"}
# An empty schema that names the database's rightful place, and is copied along with it.
_MARK = "delicious_at_"
_MOST_STEPS_UP = 4
# Run in another process: ours would not see its own locks, and would drop them by closing the file.
_LOCK_AND_COPY = """
import fcntl, glob, shutil, sys
_, database, lock, copy = sys.argv
held = open(database, "rb" if lock == "LOCK_SH" else "r+b")
try:
    fcntl.lockf(held, getattr(fcntl, lock) | fcntl.LOCK_NB)
except OSError:
    sys.exit(3)
for file in glob.glob(glob.escape(database) + ".wal") + [database] if copy else []:
    shutil.copyfile(file, copy + file.removeprefix(database))
"""
_IS_LOCKED = 3


def view_queries(store: Store, *, is_portable: bool = False) -> dict[str, str]:
    """Return the SQL that reads each built and undamaged table, by the table's name."""
    built = {name: manifest for name in CATALOGUE if (manifest := store.intact_manifest(name))}
    return {
        name: store.view(name, manifest, is_portable=is_portable).text for name, manifest in built.items()
    }


def refresh(store: Store, database: Path) -> None:
    """Point the views at today's tables, and keep all else in the database. Needs the study's lock."""
    with locked(store.folder / ".views.lock"):
        _replace_database(store, database)


def _replace_database(store: Store, database: Path) -> None:
    """Write a new database with current views and the user's own objects, unless nothing has changed."""
    queries, record = view_queries(store, is_portable=True), _record_file(store)
    recency = store.recency()
    comments = {
        name: f"{CATALOGUE[name].description} {recency.describe_age([name])}".strip() for name in queries
    }
    views = fingerprint(queries, str(database), comments)
    before = _database_stats(database)
    if read_json(record).get("state") == fingerprint(views, before):
        return
    record.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=record.parent) as scratch:
        draft = Path(scratch, database.name)
        why_not = _copy_user_objects(database, draft)
        if not why_not:
            _write_views(draft, queries, comments, database)
            if before != _database_stats(database) or _is_locked(database, "LOCK_SH"):
                why_not = "is open for writing"
        if why_not:
            log.warning("%s %s, so its views are not brought up to date.", database, why_not)
            return
        if _is_locked(database, "LOCK_EX"):
            _track_open_database(database, record)
        draft.replace(database)
        # Its rows are in the draft.
        database.with_name(f"{database.name}.wal").unlink(missing_ok=True)
    files = {str(file.relative_to(store.folder)): "" for file in store.live_files()}
    write_text(record, json.dumps(files | {"state": fingerprint(views, _database_stats(database))}))


def files_in_view(store: Store) -> set[Path]:
    """Return the table files that the database reads, or a replaced one that is still open.

    Replaced databases that nobody has open any more are deleted.
    """
    records = [_record_file(store)]
    for old in _record_file(store).parent.glob("*.duckdb"):
        if _is_locked(old, "LOCK_EX"):
            records.append(old.with_suffix(".json"))
        else:
            old.unlink()
            old.with_suffix(".json").unlink(missing_ok=True)
    return {store.folder / file for record in records for file in read_json(record)}


def forget_replaced(store: Store) -> None:
    """Stop keeping files for connections that are still open on an older version of the database."""
    for file in set(_record_file(store).parent.glob("*")) - {_record_file(store)}:
        if file.is_file():
            file.unlink()


def _record_file(store: Store) -> Path:
    """Return the path of the file that lists which table files the current database reads."""
    return store.folder / ".views" / "current.json"


def _database_stats(database: Path) -> list[tuple[int, ...]]:
    """Return the size and time of the database and of its write-ahead log, to notice changes."""
    files = filter(Path.exists, [database, database.with_name(f"{database.name}.wal")])
    return [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, files)]


def _is_locked(database: Path, lock: str, *, copy: Path | None = None) -> bool:
    """Return whether a DuckDB connection blocks this lock. If not, and `copy` is given, copy the database.

    A connection that writes blocks LOCK_SH, and any connection blocks LOCK_EX.
    """
    if not database.exists():
        return False
    command = [sys.executable, "-IS", "-c", _LOCK_AND_COPY, str(database), lock, str(copy or "")]
    asked = subprocess.run(command, capture_output=True, text=True, check=False)
    if asked.returncode not in (0, _IS_LOCKED):
        raise OSError(f"{database}: {asked.stderr.splitlines()[-1]}")
    return asked.returncode == _IS_LOCKED


def _copy_user_objects(database: Path, draft: Path) -> str | None:
    """Copy the database to `draft` without our views. Return why that is impossible, or None."""
    if not database.exists() or not database.stat().st_size:
        return None
    if _is_locked(database, "LOCK_SH", copy=draft):
        return "is open for writing"
    try:
        with duckdb.connect(draft) as connection:
            for kind, name, is_ours in _list_objects(connection):
                if is_ours:
                    connection.execute(f'DROP {kind} "{name}"')
            has_more = bool(_list_objects(connection))
    except duckdb.Error as error:
        if find_machine_fault(error):
            raise
        return "is not a database that DuckDB can open"
    if not has_more:
        draft.unlink()
    return None


def _list_objects(connection: duckdb.DuckDBPyConnection) -> list[tuple[str, str, bool]]:
    """Return the kind and name of everything in a database, and whether we made it."""
    names = ", ".join(map(literal, CATALOGUE))
    others = "".join(
        f" UNION ALL SELECT '', {kind}_name, false, database_name FROM duckdb_{kind}s() WHERE {test}"
        for kind, test in {
            "table": "true",
            "sequence": "true",
            "function": "NOT internal",
            "type": "NOT internal",
        }.items()
    )
    return connection.sql(f"""
        SELECT kind, name, is_ours FROM (
            SELECT 'VIEW' AS kind, view_name AS name,
                schema_name = 'main' AND comment IS NOT NULL
                    AND (view_name IN ({names}) OR contains(sql, '{_MARK}')) AS is_ours,
                database_name
            FROM duckdb_views() WHERE NOT internal
            UNION ALL SELECT 'SCHEMA', schema_name, schema_name ^@ '{_MARK}', database_name
            FROM duckdb_schemas() WHERE schema_name <> 'main' {others}
        ) WHERE database_name = current_database()""").fetchall()


def _write_views(draft: Path, queries: dict[str, str], comments: dict[str, str], database: Path) -> None:
    """Create a commented view for each query in the draft, except where the user has taken the name."""
    mark = _MARK + fingerprint(str(database))
    with duckdb.connect(draft, config=_PORTABLE) as connection:
        taken = {name.lower() for _, name, _ in _list_objects(connection)}
        statements = "".join(
            f'CREATE VIEW "{name}" AS FROM ({query}) WHERE {_location_guard(database, mark)};'
            f'COMMENT ON VIEW "{name}" IS {literal(comments[name])};'
            for name, query in queries.items()
            if name not in taken
        )
        connection.execute(f"BEGIN; CREATE SCHEMA {mark}; {statements} COMMIT; CHECKPOINT")
    flush(draft)


def _location_guard(database: Path, mark: str) -> str:
    """Return SQL that is true in the original database, and raises a helpful error in a copy of it."""
    path = "replace(path, '/./', '/')"
    # DuckDB 1.x reports a path as it was typed.
    for _ in range(_MOST_STEPS_UP):
        path = f"regexp_replace({path}, '/[^/]+/\\.\\./', '/')"
    message = (
        f"These views are those of {database}. If this is a copy, run "
        "`delicious status --study DIR` on it, which points them at its own tables. "
        "If not, open it by that full path."
    )
    return f"""(
        SELECT CASE WHEN bool_and({path} = {literal(database)}) THEN true ELSE error({literal(message)}) END
        FROM duckdb_databases() JOIN duckdb_schemas() USING (database_name) WHERE schema_name = '{mark}')"""


def _track_open_database(database: Path, record: Path) -> None:
    """Keep a hard link to a database that is open while it is replaced, to tell when it is closed."""
    old = record.with_name(f"{uuid4().hex}.duckdb")
    write_text(old.with_suffix(".json"), json.dumps(read_json(record)))
    try:
        old.hardlink_to(database)
    except OSError:
        old.with_suffix(".json").unlink()
        log.warning("This disk has no hard links, so whatever has %s open must connect again.", database)
