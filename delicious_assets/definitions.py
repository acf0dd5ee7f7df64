"""A study as Dagster definitions."""

import logging
from pathlib import Path
from typing import Literal

import dagster as dg
from dagster_duckdb import DuckDBResource

from delicious_assets.errors import InputError
from delicious_assets.orchestration import automation, graph
from delicious_assets.orchestration.cluster import require_extra
from delicious_assets.orchestration.partitions import monthly_partitions
from delicious_assets.orchestration.provenance import code_versions
from delicious_assets.orchestration.reloading import reloading_sensor
from delicious_assets.orchestration.resources import TableIOManager, study_resource
from delicious_assets.settings.model import Settings, validate
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.locate import is_new_demo, study_to_run

log = logging.getLogger(__name__)


def build_definitions(
    folder: str | Path, *, executor: dg.ExecutorDefinition | Literal["study"] | None = "study"
) -> dg.Definitions:
    """The assets, checks, job, schedule and sensors of one study. Nothing is written or parsed.

    The executor is the one that `resources.executor` names. Pass another, or None when merging into a project
    that has its own.
    """
    study = study_to_run(folder)
    settings = _settings_or_stand_ins(study)
    months, versions = monthly_partitions(study), code_versions(settings)
    label = " Synthetic data." if settings.study.is_synthetic or is_new_demo(study) else ""

    def for_study(spec: dg.AssetSpec) -> dg.AssetSpec:
        return spec.replace_attributes(
            description=f"{spec.description}{label}",
            partitions_def=months if spec.partitions_def else None,
            code_version=versions[graph.step_of(spec.key.path[-1]).name],
        )

    tables = dg.Definitions(
        assets=dg.map_asset_specs(for_study, graph.assets()),
        resources={
            "delicious_study": study_resource(study.folder),
            "delicious_tables": TableIOManager(folder=str(study.folder)),
            "delicious_duckdb": DuckDBResource(database=":memory:"),
        },
        sensors=[reloading_sensor(study.folder, settings, months)],
        executor=_executor_of(study.folder, settings) if isinstance(executor, str) else executor,
    )
    return dg.Definitions.merge(tables, automation.definitions(study.folder, settings, months))


def _settings_or_stand_ins(study: StudyFolder) -> Settings:
    """Definitions that failed to load would have no sensor left to notice that the mistake was mended.

    Nothing is computed with stand-ins: each tick and each run reads the settings for itself.
    """
    try:
        return study.settings
    except InputError as mistake:
        log.warning("%s", mistake)
        return validate({"schedule": {"watch": False}}, "stand-ins")


def _executor_of(folder: Path, settings: Settings) -> dg.ExecutorDefinition:
    def celery(_: dg.InitExecutorContext) -> dg.Executor:
        require_extra()
        from delicious_assets.orchestration.cluster.executor import WatchfulExecutor

        return WatchfulExecutor(StudyFolder(folder))

    if settings.resources.executor == "embedded":
        return dg.in_process_executor
    return dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())(celery)
