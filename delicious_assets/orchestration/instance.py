"""Opens the study's Dagster instance, which the command line, `delicious ui` and `dagster dev` share."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import dagster as dg

from delicious_assets.errors import InputError
from delicious_assets.orchestration.cluster import require_extra
from delicious_assets.orchestration.dagster_internals import (
    NO_COMPUTE_LOGS,
    ConfigurableClassData,
    PooledSqliteStorage,
)
from delicious_assets.orchestration.history import other_home
from delicious_assets.store.files import write_text
from delicious_assets.study.folder import StudyFolder, default_folder

_TICK_DAYS = 7


def prepare_home(study: StudyFolder) -> None:
    """Write the study's `dagster.yaml`, as JSON, which is valid YAML."""
    config = {"study": str(study.folder), "executor": study.settings.resources.executor}
    storage = {"module": __name__, "class": StudyStorage.__name__, "config": config}
    settings = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "storage": {"custom": storage},
        # A step prints only progress, which may name a file or an account.
        "compute_logs": NO_COMPUTE_LOGS,
        # At the default level, a run prints each of its thousands of events to the daemon's terminal.
        "python_logs": {"python_log_level": "INFO"},
        "retention": {kind: {"purge_after_days": _TICK_DAYS} for kind in ("schedule", "sensor")},
        "run_queue": {"dequeue_interval_seconds": 1},
        "code_servers": {"local_startup_timeout": 3600},
    }
    write_text(study.dagster_home / "dagster.yaml", json.dumps(settings, indent=2))


def own_instance(study: StudyFolder) -> dg.DagsterInstance:
    """Open the Dagster instance in the study's `.dagster` folder."""
    prepare_home(study)
    return dg.DagsterInstance.from_config(str(study.dagster_home))


def open_instance(study: StudyFolder) -> dg.DagsterInstance:
    """Open the user's Dagster instance if `DAGSTER_HOME` names one, or else the study's own."""
    home = other_home(study)
    return dg.DagsterInstance.from_config(str(home)) if home else own_instance(study)


class StudyStorage(PooledSqliteStorage):
    """Dagster's storage for one study: SQLite in its folder, or a cluster's Postgres."""

    @classmethod
    def config_type(cls) -> dict[str, dg.Field]:
        """Declare the keys that `dagster.yaml` may give: the study's folder and its executor."""
        return {"study": dg.Field(str, is_required=False), "executor": dg.Field(str, is_required=False)}

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData, config_value: Mapping[str, Any]) -> Any:
        """Open the storage of the study that the config names, or else of the default study."""
        study = StudyFolder(config_value.get("study") or default_folder())
        if (config_value.get("executor") or _executor_setting(study)) == "cluster":
            require_extra()
            from delicious_assets.orchestration.cluster.servers import postgres_storage

            return postgres_storage(inst_data)
        return cls(str(study.dagster_home), inst_data)


def _executor_setting(study: StudyFolder) -> object:
    """Return `resources.executor` without validating the settings.

    A mistake in them must fail a tick, and not the instance that records the tick.
    """
    with suppress(InputError):
        return study.document.get("resources", {}).get("executor")
    return None
