"""Edits the rows of Dagster's event log. Dagster's own API can delete a whole run, but not part of one."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy as sa

from delicious_assets.orchestration.dagster_internals import (
    AssetCheckExecutionsTable,
    AssetEventTagsTable,
    AssetKeyTable,
    SqlEventLogStorageTable,
    SqliteEventLogStorage,
)
from delicious_assets.orchestration.history import execute_on_each

_EVENTS, _CHECKS = SqlEventLogStorageTable.c, AssetCheckExecutionsTable.c
_PREVIEW_CLASSES = ("TableMetadataEntryData", "MarkdownMetadataEntryData")
_REMOVED = {"__class__": "TextMetadataEntryData", "text": "Removed, because posts were withdrawn."}


def remove_previews(
    instance: dg.DagsterInstance, assets: Collection[dg.AssetKey], *, except_run: str | None = None
) -> None:
    """Replace each preview, plot and list of offending rows in these assets' events with a short note."""
    storage: Any = instance.event_log_storage
    keys = [asset.to_string() for asset in assets]
    is_check = _EVENTS.dagster_event_type == dg.DagsterEventType.ASSET_CHECK_EVALUATION.value
    is_event = (_EVENTS.asset_key.in_(keys) | is_check) & (_EVENTS.run_id != (except_run or "-"))
    with storage.index_connection() as index:
        query = sa.select(_EVENTS.run_id).distinct().where(is_event & _has_preview(_EVENTS.event))
        runs = index.execute(query).scalars().all()
    # SQLite keeps a second copy of each run's events. They go first, since the index tells which runs remain.
    for run in runs:
        for file in run_databases(instance, [run]):
            with storage.run_connection(run) as connection:
                _blank_previews(connection, _EVENTS.event, is_event, assets)
            vacuum([file])
    latest = AssetKeyTable.c
    with storage.index_connection() as index:
        _blank_previews(index, _EVENTS.event, is_event, assets)
        for column, key in ((latest.last_materialization, latest), (_CHECKS.evaluation_event, _CHECKS)):
            is_kept = column.contains(except_run) if except_run else sa.false()
            _blank_previews(index, column, key.asset_key.in_(keys) & ~is_kept, assets)
    vacuum(run_databases(instance, ["index"]))


def delete_old_events(instance: dg.DagsterInstance) -> None:
    """Delete the events and check results of deleted runs, except the latest of each table, month and check.

    Without those, whatever no later run touched would look as if it had never been built or checked.
    """
    storage: Any = instance.event_log_storage
    with storage.index_connection() as index:
        logged = set(index.execute(sa.select(_EVENTS.run_id).distinct()).scalars())
    # Read after the events, so that a run which starts meanwhile is not taken for a deleted one.
    deleted = list(logged - set(instance.get_run_ids()))
    is_built = _EVENTS.dagster_event_type == dg.DagsterEventType.ASSET_MATERIALIZATION.value
    latest_builds = (
        sa.select(sa.func.max(_EVENTS.id)).where(is_built).group_by(_EVENTS.asset_key, _EVENTS.partition)
    )
    latest_checks = (
        sa.select(sa.func.max(_CHECKS.id))
        .where(_CHECKS.evaluation_event.is_not(None))
        .group_by(_CHECKS.asset_key, _CHECKS.check_name, _CHECKS.partition)
    )
    is_old = _EVENTS.run_id.in_(deleted) & _EVENTS.id.not_in(latest_builds)
    has_no_run = _CHECKS.run_id.not_in(instance.get_run_ids())
    with storage.index_connection() as index:
        _delete_events(index, is_old)
        index.execute(AssetCheckExecutionsTable.delete().where(has_no_run & _CHECKS.id.not_in(latest_checks)))


def forget_months(instance: dg.DagsterInstance, table: str, months: Collection[str]) -> None:
    """Delete every event of some partitions of an asset, so that Dagster shows them as missing."""
    storage: Any = instance.event_log_storage
    asset = dg.AssetKey(table)
    is_forgotten = (_EVENTS.asset_key == asset.to_string()) & _EVENTS.partition.in_(list(months))
    with storage.index_connection() as index:
        _delete_events(index, is_forgotten)
    storage.wipe_asset_cached_status(asset)


def _delete_events(index: sa.Connection, condition: sa.ColumnElement[bool]) -> None:
    """Delete the events that meet a condition, and their tags."""
    events = sa.select(_EVENTS.id).where(condition)
    index.execute(AssetEventTagsTable.delete().where(AssetEventTagsTable.c.event_id.in_(events)))
    index.execute(SqlEventLogStorageTable.delete().where(condition))


def run_databases(instance: dg.DagsterInstance, runs: Iterable[str]) -> list[Path]:
    """Return the SQLite files that hold these runs' events. Postgres has none."""
    storage = instance.event_log_storage
    if not isinstance(storage, SqliteEventLogStorage):
        return []
    return [file for run in runs if (file := Path(storage.path_for_shard(run))).exists()]


def vacuum(databases: Iterable[Path]) -> None:
    """Rewrite SQLite databases, since deleted rows stay in their free pages and write-ahead logs."""
    execute_on_each(databases, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")


def _has_preview(column: sa.Column[Any]) -> sa.ColumnElement[bool]:
    """Return the SQL condition that an event's JSON holds a table or Markdown."""
    return sa.or_(*(column.contains(f'"{name}"') for name in _PREVIEW_CLASSES))


def _blank_previews(
    connection: sa.Connection,
    column: sa.Column[Any],
    condition: sa.ColumnElement[bool],
    assets: Collection[dg.AssetKey],
) -> None:
    """Rewrite the events, stored as JSON in `column`, that have a preview and are about one of the assets."""
    table, paths = column.table, [json.dumps(asset.path) for asset in assets]
    for row, text in connection.execute(
        sa.select(table.c.id, column).where(condition & _has_preview(column))
    ).all():
        if any(f'"path": {path}' in text for path in paths):
            event = json.loads(text, object_hook=_without_preview)
            connection.execute(table.update().where(table.c.id == row).values({column: json.dumps(event)}))


def _without_preview(value: dict[str, Any]) -> dict[str, Any]:
    """Replace a decoded JSON object by a short note if it is a preview or a plot."""
    return _REMOVED if value.get("__class__") in _PREVIEW_CLASSES else value
