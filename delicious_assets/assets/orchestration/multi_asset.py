"""A step as a Dagster multi-asset."""

import inspect
import logging
from collections.abc import Iterator
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from delicious_assets.assets.building import SCHEMA_CHECK, Outcome, build
from delicious_assets.assets.freshness import step_version
from delicious_assets.assets.orchestration import calendar, display
from delicious_assets.assets.orchestration.cost import measured
from delicious_assets.assets.orchestration.resources import StudyResource
from delicious_assets.assets.tables import Step
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.manifest import WHOLE, Part, Verdict
from delicious_assets.study import Study

log = logging.getLogger(__name__)

Event = dg.MaterializeResult[Any] | dg.AssetCheckResult


def multi_asset(step: Step, months: dg.PartitionsDefinition, *, is_synthetic: bool) -> dg.AssetsDefinition:
    specs = [
        dg.AssetSpec(
            name,
            deps=step.parents,
            description=CATALOGUE[name].description + (" Synthetic data." if is_synthetic else ""),
            group_name=step.group,
            code_version=step_version(step),
            partitions_def=months if step.is_monthly else None,
            metadata={"dagster/column_schema": display.column_schema(CATALOGUE[name])},
            kinds={"duckdb", "polars"},
            skippable=True,
        ).with_io_manager_key("delicious_tables")
        for name in step.tables
    ]

    @dg.multi_asset(
        name=step.name,
        specs=specs,
        check_specs=_check_specs(step),
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def assets(
        context: dg.AssetExecutionContext, delicious_study: StudyResource, delicious_duckdb: DuckDBResource
    ) -> Iterator[Event]:
        study = Study(delicious_study.folder)
        log.info("Building %s", step.name, extra={"step": step})
        with delicious_duckdb.get_connection() as connection, study.session(connection):
            with measured() as cost:
                outcome = build(step, study)
            if not outcome.is_blocked:
                yield from _materializations(context, study, step, outcome, cost)
        selected = {(key.asset_key.path[-1], key.name) for key in context.selected_asset_check_keys}
        yield from (_check_result(v) for v in outcome.verdicts if (v.table, v.check) in selected)
        study.store.hashes.save()
        log.info("Built %s", step.name, extra={"step": step, "outcome": outcome, "cost": cost})
        if outcome.is_blocked:
            failed = ", ".join(str(v) for v in outcome.verdicts if v.is_blocking and v.offenders)
            raise dg.Failure(f"{failed} failed, so the new rows were not stored.", allow_retries=False)

    return assets


def _check_specs(step: Step) -> list[dg.AssetCheckSpec]:
    def about(name: str) -> str:
        key = ", ".join(CATALOGUE[name].key)
        return "Columns, types and nulls are as in the catalogue" + (f"; ({key}) is unique." if key else ".")

    schemas = [
        dg.AssetCheckSpec(SCHEMA_CHECK, asset=n, description=about(n), blocking=True) for n in step.tables
    ]
    return schemas + [
        dg.AssetCheckSpec(
            c.name, asset=c.table, description=inspect.getdoc(c.offenders), blocking=c.is_blocking
        )
        for c in step.checks
    ]


def _check_result(verdict: Verdict) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=verdict.table,
        check_name=verdict.check,
        passed=not verdict.offenders,
        severity=dg.AssetCheckSeverity.ERROR if verdict.is_blocking else dg.AssetCheckSeverity.WARN,
        metadata={"offenders": display.as_table(verdict.offenders)} if verdict.offenders else {},
    )


def _materializations(
    context: dg.AssetExecutionContext, study: Study, step: Step, outcome: Outcome, cost: dict[str, float]
) -> Iterator[Event]:
    for name, manifest in outcome.manifests.items():
        if dg.AssetKey(name) not in context.selected_asset_keys:
            continue
        if step.is_monthly:
            _describe_months(context, study, name, outcome, cost)
        else:
            shown = _status(outcome, WHOLE) | display.summary(study, name, manifest)
            context.add_asset_metadata(shown | cost, name)
        yield dg.MaterializeResult(asset_key=name, data_version=dg.DataVersion(manifest.digest))


def _describe_months(
    context: dg.AssetExecutionContext, study: Study, name: str, outcome: Outcome, cost: dict[str, float]
) -> None:
    manifest, asked = outcome.manifests[name], set(context.partition_keys)
    calendar.widen(study, manifest.parts)
    for month in sorted(asked | set(outcome.computed)):
        part, shown = manifest.parts.get(month, Part()), _status(outcome, month)
        if month == max(asked):
            # The latest event is the one that the asset's page shows.
            shown |= display.summary(study, name, manifest.model_copy(update={"parts": {month: part}})) | cost
        shown |= {"dagster/row_count": manifest.rows, "dagster/partition_row_count": part.rows}
        if month in asked:
            context.add_asset_metadata(shown, name, month)
        else:
            context.log_event(dg.AssetMaterialization(name, partition=month, metadata=shown))


def _status(outcome: Outcome, part: str) -> dict[str, Any]:
    if part not in outcome.computed:
        return {"status": "reused"}
    return {"status": "computed", "because": dg.MetadataValue.text("; ".join(outcome.reasons[:5]))}
