"""`delicious.duckdb`: a view of each table, for analysts, beside whatever they add themselves.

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
from delicious_assets.errors import machine_fault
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
    """The SQL of each built table."""
    built = {name: manifest for name in CATALOGUE if (manifest := store.whole(name))}
    return {
        name: store.view(name, manifest, is_portable=is_portable).text for name, manifest in built.items()
    }


def refresh(store: Store, database: Path) -> None:
    """Point the views at today's tables, and keep all else in the database. Needs the study's lock."""
    with locked(store.folder / ".views.lock"):
        _refresh(store, database)


def _refresh(store: Store, database: Path) -> None:
    queries, record = view_queries(store, is_portable=True), _record(store)
    recency = store.recency()
    comments = {name: f"{CATALOGUE[name].description} {recency.in_words([name])}".strip() for name in queries}
    views = fingerprint(queries, str(database), comments)
    before = _identity(database)
    if read_json(record).get("state") == fingerprint(views, before):
        return
    record.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=record.parent) as scratch:
        draft = Path(scratch, database.name)
        why_not = _copy_users_own(database, draft)
        if not why_not:
            _write_views(draft, queries, comments, database)
            if before != _identity(database) or _is_locked(database, "LOCK_SH"):
                why_not = "is open for writing"
        if why_not:
            log.warning("%s %s, so its views are not brought up to date.", database, why_not)
            return
        if _is_locked(database, "LOCK_EX"):
            _retire(database, record)
        draft.replace(database)
        # Its rows are in the draft.
        database.with_name(f"{database.name}.wal").unlink(missing_ok=True)
    files = {str(file.relative_to(store.folder)): "" for file in store.live_files()}
    write_text(record, json.dumps(files | {"state": fingerprint(views, _identity(database))}))


def files_in_view(store: Store) -> set[Path]:
    """The files that the database reads, or a replaced one that is still open. The others are deleted."""
    records = [_record(store)]
    for old in _record(store).parent.glob("*.duckdb"):
        if _is_locked(old, "LOCK_EX"):
            records.append(old.with_suffix(".json"))
        else:
            old.unlink()
            old.with_suffix(".json").unlink(missing_ok=True)
    return {store.folder / file for record in records for file in read_json(record)}


def forget_replaced(store: Store) -> None:
    """Stop keeping files for connections that are still open on an older version of the database."""
    for file in set(_record(store).parent.glob("*")) - {_record(store)}:
        if file.is_file():
            file.unlink()


def _record(store: Store) -> Path:
    return store.folder / ".views" / "current.json"


def _identity(database: Path) -> list[tuple[int, ...]]:
    files = filter(Path.exists, [database, database.with_name(f"{database.name}.wal")])
    return [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, files)]


def _is_locked(database: Path, lock: str, *, copy: Path | None = None) -> bool:
    """Whether DuckDB's locks refuse ours: a writer refuses LOCK_SH, and any connection LOCK_EX."""
    if not database.exists():
        return False
    command = [sys.executable, "-IS", "-c", _LOCK_AND_COPY, str(database), lock, str(copy or "")]
    asked = subprocess.run(command, capture_output=True, text=True, check=False)
    if asked.returncode not in (0, _IS_LOCKED):
        raise OSError(f"{database}: {asked.stderr.splitlines()[-1]}")
    return asked.returncode == _IS_LOCKED


def _copy_users_own(database: Path, draft: Path) -> str | None:
    """Start the draft from the database less our views, if anything is then left. Says why it cannot."""
    if not database.exists() or not database.stat().st_size:
        return None
    if _is_locked(database, "LOCK_SH", copy=draft):
        return "is open for writing"
    try:
        with duckdb.connect(draft) as connection:
            for kind, name, is_ours in _contents(connection):
                if is_ours:
                    connection.execute(f'DROP {kind} "{name}"')
            has_more = bool(_contents(connection))
    except duckdb.Error as error:
        if machine_fault(error):
            raise
        return "is not a database that DuckDB can open"
    if not has_more:
        draft.unlink()
    return None


def _contents(connection: duckdb.DuckDBPyConnection) -> list[tuple[str, str, bool]]:
    """The kind and name of everything in a database, and whether we made it."""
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
    mark = _MARK + fingerprint(str(database))
    with duckdb.connect(draft, config=_PORTABLE) as connection:
        taken = {name.lower() for _, name, _ in _contents(connection)}
        statements = "".join(
            f'CREATE VIEW "{name}" AS FROM ({query}) WHERE {_is_in_place(database, mark)};'
            f'COMMENT ON VIEW "{name}" IS {literal(comments[name])};'
            for name, query in queries.items()
            if name not in taken
        )
        connection.execute(f"BEGIN; CREATE SCHEMA {mark}; {statements} COMMIT; CHECKPOINT")
    flush(draft)


def _is_in_place(database: Path, mark: str) -> str:
    """A condition that is true, or an error in a copy, whose views name the original's files."""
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


def _retire(database: Path, record: Path) -> None:
    """A second link to an open database outlives its replacement, and shows when it is closed."""
    old = record.with_name(f"{uuid4().hex}.duckdb")
    write_text(old.with_suffix(".json"), json.dumps(read_json(record)))
    try:
        old.hardlink_to(database)
    except OSError:
        old.with_suffix(".json").unlink()
        log.warning("This disk has no hard links, so whatever has %s open must connect again.", database)
