"""Publishes a crawl's journal as Parquet files, called batches, which are then read as sources.

A batch is named by its content, and is replaced only when one of its rows has to go. Each step can be
repeated, so a kill between any two loses nothing.
"""

import json
import os
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import polars as pl

from delicious_assets.sources.sites.erased import ErasedNames
from delicious_assets.sources.sites.rows import MESSAGE_SCHEMA, SCHEMAS, field_sql, to_journal_row

_BATCH_ROWS = 200_000
_HASH_GLOB = "[0-9a-f]" * 16
_ACCOUNT_SCHEMA = {"user_id": pl.String, "handle": pl.String, "fans": pl.Int64, "has_whole_list": pl.Boolean}
_UNPUBLISHED_ROWS_SQL = f"""SELECT id, line FROM rows
    WHERE batch IS NULL AND kind = ? AND ({field_sql("message")} NOT NULL) = ? AND NOT EXISTS (
        SELECT 1 FROM accounts WHERE (user = rows.user AND state NOT NULL)
            OR (user = rows.other AND state = 'hidden'))
    ORDER BY id LIMIT ?"""


def import_missing_rows(database: Connection, folder: Path, erased: ErasedNames) -> None:
    """Import into the journal any rows that exist only in batch files or in format 1's `unpublished` table.

    Format 1 kept no row that it had published. Batches that are missing, or that hold duplicates or erased
    people, are marked stale.
    """

    def insert_row(fields: Mapping[str, Any], batch: str | None) -> bool:
        """Insert a row or assign it to this batch. Return False if it is erased or is in another batch."""
        row = to_journal_row(erased.remove_from(fields)) | {"batch": batch}
        insert = """INSERT INTO rows VALUES (NULL, :digest, :kind, :user, :other, :key, :line, 0, :batch)
            ON CONFLICT (digest) DO UPDATE SET batch = :batch WHERE batch IS NULL"""
        is_wanted = row["user"] not in erased and row["other"] not in erased
        return is_wanted and bool(database.execute(insert, row).rowcount)

    files = {path.name for kind in SCHEMAS for path in folder.glob(f"{kind}-{_HASH_GLOB}.parquet")}
    known = _query_names(database, "SELECT DISTINCT batch FROM rows UNION SELECT batch FROM stale")
    with database:
        database.execute("BEGIN")
        stale = known - files
        for name in sorted(files - known):
            if sum(
                not insert_row(fields, name) for fields in _read_batch(folder / name).iter_rows(named=True)
            ):
                stale.add(name)
        database.executemany("INSERT OR IGNORE INTO stale VALUES (?)", [[name] for name in stale])
        if _query_names(database, "SELECT name FROM sqlite_master WHERE name = 'unpublished'"):
            for (line,) in database.execute("SELECT row FROM unpublished ORDER BY id").fetchall():
                insert_row(json.loads(line), None)
            database.execute("DROP TABLE unpublished")
            database.execute("DROP TABLE IF EXISTS seen")


def publish(database: Connection, folder: Path) -> None:
    """Write the journal's unpublished rows and its accounts as Parquet batches, and delete stale batches."""
    with database:
        database.execute("UPDATE rows SET batch = NULL WHERE batch IN stale")
    for kind, schema in [*SCHEMAS.items(), ("posts", MESSAGE_SCHEMA)]:
        parameters = [kind, schema is MESSAGE_SCHEMA, _BATCH_ROWS]
        while batch := database.execute(_UNPUBLISHED_ROWS_SQL, parameters).fetchall():
            lines = b"\n".join(line for _, line in batch)
            name = _write_batch(database, folder, kind, lines, pl.read_ndjson(lines, schema=schema))
            with database:
                database.executemany(
                    "UPDATE rows SET batch = ? WHERE id = ?", [(name, id) for id, _ in batch]
                )
    accounts = _publish_accounts(database, folder)
    unused = "SELECT batch FROM stale WHERE NOT EXISTS (SELECT 1 FROM rows WHERE batch = stale.batch)"
    for name in _query_names(database, unused) | {
        path.name for path in folder.glob(f"accounts-{_HASH_GLOB}.parquet")
    }:
        if name != accounts:
            (folder / name).unlink(missing_ok=True)
    (folder / ".draft").unlink(missing_ok=True)
    with database:
        database.execute("DELETE FROM stale")


def _publish_accounts(database: Connection, folder: Path) -> str | None:
    """Write a batch with every user in the published rows, and return its file name, or None if empty.

    It includes the users who were only followed, so that they are known not to have been crawled.
    """
    rows = database.execute(
        """SELECT user, handle, fans, coalesce(has_whole_list, 0) FROM (
               SELECT user FROM rows WHERE batch NOT NULL
               UNION SELECT other FROM rows WHERE batch NOT NULL AND kind = 'follows'
           ) LEFT JOIN accounts USING (user)
           WHERE EXISTS (SELECT 1 FROM accounts) OR EXISTS (SELECT 1 FROM rows WHERE other NOT NULL)
           ORDER BY user"""
    ).fetchall()
    if not rows:
        return None
    frame = pl.DataFrame(rows, _ACCOUNT_SCHEMA, orient="row", strict=False)
    return _write_batch(database, folder, "accounts", json.dumps(rows).encode(), frame)


def _write_batch(database: Connection, folder: Path, kind: str, content: bytes, rows: pl.DataFrame) -> str:
    """Write rows atomically to a Parquet file named by the hash of `content`, and return the file's name."""
    path, draft = folder / f"{kind}-{sha256(content).hexdigest()[:16]}.parquet", folder / ".draft"
    if not path.exists():
        # Flush the journal first, so that a power cut cannot undo rows that are already published.
        database.execute("PRAGMA wal_checkpoint")
        with draft.open("wb") as file:
            rows.write_parquet(file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return path.name


def _read_batch(path: Path) -> pl.DataFrame:
    """Read one Parquet batch, taking its path literally."""
    return pl.read_parquet(path, glob=False, hive_partitioning=False)


def _query_names(database: Connection, query: str) -> set[str]:
    """Run a one-column query, and return its distinct non-empty values."""
    return {name for (name,) in database.execute(query) if name}
