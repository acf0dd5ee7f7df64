"""Holds every private name of Dagster that this package uses. Check each when its minor version changes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from typing import Any

import dagster as dg
import sqlalchemy
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.execution.retries import RetryMode
from dagster._core.storage.base_storage import DagsterStorage
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.schema import (
    AssetCheckExecutionsTable,
    AssetEventTagsTable,
    AssetKeyTable,
    SqlEventLogStorageTable,
)
from dagster._core.storage.runs import SqliteRunStorage
from dagster._core.storage.schedules import SqliteScheduleStorage
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage
from dagster._serdes import ConfigurableClassData, unpack_value
from dagster_shared.serdes.errors import DeserializationError

__all__ = [
    "AssetCheckEvaluationTargetMaterializationData",
    "AssetCheckExecutionsTable",
    "AssetEventTagsTable",
    "AssetKeyTable",
    "ConfigurableClassData",
    "DeserializationError",
    "RetryMode",
    "SqlEventLogStorageTable",
    "SqliteEventLogStorage",
    "unpack_value",
]

NO_COMPUTE_LOGS = {
    "module": "dagster._core.storage.noop_compute_log_manager",
    "class": "NoOpComputeLogManager",
}
"""The setting of `dagster.yaml` that keeps no copy of what steps print."""
_NO_AUTOMATIC_EVENTS = "dagster/defer_asset_events"


class PooledEventLog(SqliteEventLogStorage):
    """A SQLite event log that keeps its connections open, and remembers its own schema.

    Dagster's builds an engine and checkpoints its database for each event, which adds a third to a run.
    """

    def __init__(self, base_dir: str) -> None:
        self._engine = lru_cache(maxsize=4)(lambda shard: _pooled_engine(self.conn_string_for_shard(shard)))
        self._has_table = cache(super().has_table)
        self._has_column = cache(super().has_asset_key_col)
        self._indexes: set[str] = set()
        super().__init__(base_dir)

    def has_table(self, table_name: str) -> bool:
        """Return whether the log has this table, asking the database only once."""
        return self._has_table(table_name)

    def has_asset_key_col(self, column_name: str) -> bool:
        """Return whether the table of assets has this column, asking the database only once."""
        return self._has_column(column_name)

    def has_secondary_index(self, name: str) -> bool:
        """Return whether the log has this index. Once it has, the database is not asked again."""
        if name not in self._indexes and super().has_secondary_index(name):
            self._indexes.add(name)
        return name in self._indexes

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        """Yield a pooled connection to one run's database, or to the index, inside a transaction."""
        with self._db_lock:
            engine = self._engine(shard)
            if shard not in self._initialized_dbs:
                self._initdb(engine)
                self._initialized_dbs.add(shard)
            with engine.begin() as connection:
                yield connection


class PooledRuns(SqliteRunStorage):
    """A SQLite storage of runs that keeps its connections open. Steps often ask it for their run."""

    @cached_property
    def _engine(self) -> sqlalchemy.Engine:
        """The SQLAlchemy engine, which also keeps the compiled statements."""
        return _pooled_engine(self._conn_string)

    @contextmanager
    def connect(self) -> Iterator[sqlalchemy.Connection]:
        """Yield a pooled connection inside a transaction."""
        with self._engine.begin() as connection:
            yield connection


def _pooled_engine(address: str) -> sqlalchemy.Engine:
    """Create an engine for a SQLite database that keeps its connections, and flushes only at checkpoints."""
    engine = sqlalchemy.create_engine(address, connect_args={"timeout": 60})
    sqlalchemy.event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous = NORMAL"))
    return engine


class PooledSqliteStorage(DagsterSqliteStorage):
    """Dagster's SQLite storage in its usual files, with the pooled event log and storage of runs."""

    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self.base_dir, self._inst_data = base_dir, inst_data
        self._run_storage = PooledRuns.from_local(f"{base_dir}/history")
        self._event_log_storage = PooledEventLog(f"{base_dir}/history/runs")
        self._schedule_storage = SqliteScheduleStorage.from_local(f"{base_dir}/schedules")
        DagsterStorage.__init__(self)  # type: ignore[no-untyped-call, arg-type]


@contextmanager
def no_automatic_events(run: dg.DagsterRun) -> Iterator[None]:
    """Within the block, Dagster adds no materialization of its own for a step's output."""
    tags: Any = run.tags
    tags[_NO_AUTOMATIC_EVENTS] = "true"
    try:
        yield
    finally:
        del tags[_NO_AUTOMATIC_EVENTS]


def latest_event_id(context: dg.AssetExecutionContext, parent: str) -> int | None:
    """Return the id of a parent asset's latest event, which Dagster looked up when the step began."""
    step = context.get_step_execution_context()
    found = step.maybe_fetch_and_get_input_asset_version_info(dg.AssetKey(parent))
    return found.storage_id if found else None


def add_tags_in_memory(run: dg.DagsterRun, tags: Mapping[str, str]) -> None:
    """Add tags to the run object that this process's steps read. The stored run does not change."""
    own: Any = run.tags
    own.update(tags)


def reload_code_location(context: dg.SensorEvaluationContext) -> bool:
    """Do what the UI's reload button does, and return whether the code server can be reloaded at all."""
    origin: Any = context.code_location_origin
    if can_reload := hasattr(origin, "create_client"):
        origin.reload_location(context.instance).cleanup()
    return can_reload


def submit_celery_task(*arguments: Any) -> Any:
    """Send a step to a Celery queue, as Dagster's Celery executor does. This needs the extra `cluster`."""
    from dagster_celery.executor import _submit_task

    return _submit_task(*arguments)  # type: ignore[no-untyped-call]
