"""Assembles a study's Dagster definitions."""

import logging
from pathlib import Path
from typing import Literal

import dagster as dg

from delicious_assets.build import graph
from delicious_assets.errors import InputError
from delicious_assets.orchestration import automation
from delicious_assets.orchestration.dagster_assets import all_assets
from delicious_assets.orchestration.executors import executor_for
from delicious_assets.orchestration.locate import is_new_demo, study_to_run
from delicious_assets.orchestration.partitions import monthly_partitions
from delicious_assets.orchestration.provenance import code_versions
from delicious_assets.orchestration.reloading import reloading_sensor
from delicious_assets.orchestration.resources import StudyDuckDB, TableIOManager, study_resource
from delicious_assets.settings.model import Settings, validate
from delicious_assets.study.folder import StudyFolder

log = logging.getLogger(__name__)


def build_definitions(
    folder: str | Path, *, executor: dg.ExecutorDefinition | Literal["study"] | None = "study"
) -> dg.Definitions:
    """Return the assets, checks, job, schedule and sensors of one study. Nothing is written or parsed.

    The executor is the one that `resources.executor` names. Pass another, or None when merging into a project
    that has its own.
    """
    study = study_to_run(folder)
    settings = _settings_or_defaults(study)
    months, versions = monthly_partitions(study), code_versions(settings, study.store)
    label = " Synthetic data." if settings.study.is_synthetic or is_new_demo(study) else ""

    def for_study(spec: dg.AssetSpec) -> dg.AssetSpec:
        """Give an asset this study's months, code version and label."""
        return spec.replace_attributes(
            description=f"{spec.description}{label}",
            partitions_def=months if spec.partitions_def else None,
            code_version=versions[graph.step_of(spec.key.path[-1]).name],
        )

    tables = dg.Definitions(
        assets=dg.map_asset_specs(for_study, all_assets()),
        resources={
            "delicious_study": study_resource(study.folder, months),
            "delicious_tables": TableIOManager(folder=str(study.folder)),
            "delicious_duckdb": StudyDuckDB(folder=str(study.folder)),
        },
        sensors=[reloading_sensor(study.folder, settings, months)],
        executor=executor_for(study.folder, settings) if isinstance(executor, str) else executor,
    )
    return dg.Definitions.merge(tables, automation.definitions(study.folder, settings, months))


def _settings_or_defaults(study: StudyFolder) -> Settings:
    """Return the study's settings or, if they have a mistake, defaults with the sensor switched off.

    Definitions that failed to load would have no sensor left to notice that the mistake was mended. Nothing
    is computed with these defaults: each tick and each run reads the settings for itself.
    """
    try:
        return study.settings
    except InputError as mistake:
        log.warning("%s", mistake)
        return validate({"schedule": {"watch": False}}, "stand-ins")
