"""Turns a step's outcome into Dagster's materializations and check results."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from delicious_assets.build.builder import SCHEMA_CHECK, Outcome
from delicious_assets.build.step import Step
from delicious_assets.orchestration import event_rows, previews, provenance
from delicious_assets.orchestration.calendar import widen_calendar
from delicious_assets.orchestration.dagster_internals import (
    AssetCheckEvaluationTargetMaterializationData,
    no_automatic_events,
)
from delicious_assets.orchestration.partitions import LAUNCHER
from delicious_assets.store.manifest import WHOLE, CheckResult, Manifest, Partition
from delicious_assets.study.folder import StudyFolder

Event = dg.MaterializeResult[Any] | dg.AssetMaterialization | dg.AssetCheckResult


def materializations(
    context: dg.AssetExecutionContext,
    study: StudyFolder,
    step: Step,
    outcome: Outcome,
    cost: Mapping[str, float],
) -> Iterator[Event]:
    """Yield an event for each table that was asked for or rewritten, and for each month that changed."""
    version = provenance.code_versions(study.settings, study.store, step.tables)[step.name]
    manifests = {name: study.store.manifest(name) for name in step.parents} | dict(outcome.manifests)
    made_from = provenance.input_tags(step.parents, manifests)
    made_from |= provenance.pointer_tags(context, step.parents)
    for name, manifest in outcome.manifests.items():
        is_asked_for = dg.AssetKey(name) in context.selected_asset_keys
        if not (is_asked_for or outcome.computed):
            continue
        parts = _months_to_report(context, study, name, outcome, version) if step.is_monthly else [WHOLE]
        for key in parts:
            part, shown = manifest.parts.get(key, Partition()), _status_metadata(outcome, key)
            # The last event is the one that the asset's page shows.
            if key == parts[-1]:
                shown |= previews.summary(
                    study, name, manifest.model_copy(update={"parts": {key: part}})
                ) | dict(cost)
            shown["dagster/row_count"] = manifest.rows
            yield dg.AssetMaterialization(
                name,
                partition=key if step.is_monthly else None,
                metadata=shown | ({"dagster/partition_row_count": part.rows} if step.is_monthly else {}),
                tags=made_from | provenance.version_tags(name, key, version, manifests),
            )
        if is_asked_for:
            # Later steps need this output. Dagster would add an event for every month, all with one version.
            with no_automatic_events(context.run):
                yield dg.MaterializeResult(asset_key=name)


def _months_to_report(
    context: dg.AssetExecutionContext, study: StudyFolder, name: str, outcome: Outcome, version: str
) -> list[str]:
    """Return the months to report, with the latest that was computed last. Forget months that have gone."""
    stored, instance = outcome.manifests[name], context.instance
    named = set(context.partition_keys)
    widen_calendar(study, {*stored.parts, *named})
    # Our own runs name a month only because a run must, but a backfill waits for all of its own.
    is_own = LAUNCHER in context.run.tags
    months = named if not is_own or _has_a_run_failed_since(instance, name, max(named)) else set()
    months = months | set(outcome.computed)
    months |= provenance.months_with_missing_events(instance, name, stored, version)
    if gone := months - stored.parts.keys() - (set() if is_own else named):
        event_rows.forget_months(instance, name, gone)
    if gone or _has_a_run_failed_since(instance, name):
        # The asset's page takes its state, its preview and its row count from the last event.
        months = (months - gone) | set(sorted(stored.parts)[-1:])
    return sorted(months, key=lambda month: (month in stored.parts, month in outcome.computed, month))


def _has_a_run_failed_since(instance: dg.DagsterInstance, name: str, month: str | None = None) -> bool:
    """Return whether a run has failed since the last event of a table, or of one of its months."""
    latest = instance.fetch_materializations(
        dg.AssetRecordsFilter(dg.AssetKey(name), asset_partitions=[month] if month else None), 1
    )
    since = datetime.fromtimestamp(max([0, *(record.timestamp for record in latest.records)]), UTC)
    return bool(
        instance.get_runs_count(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=since))
    )


def _status_metadata(outcome: Outcome, part: str) -> dict[str, Any]:
    """Return the metadata that says whether a part was reused or computed, and why."""
    if part not in outcome.computed:
        return {"status": "reused"}
    return {"status": "computed", "because": dg.MetadataValue.text("; ".join(outcome.reasons[:5]))}


def check_results(context: dg.AssetExecutionContext, study: StudyFolder, outcome: Outcome) -> Iterator[Event]:
    """Yield the check results that the run asked for, and report those of other rewritten tables."""
    for result in outcome.checks:
        key = dg.AssetCheckKey(dg.AssetKey(result.table), result.check)
        offenders = study.store.with_source_names(result.offenders)
        said: dict[str, Any] = {
            "asset_key": key.asset_key,
            "check_name": key.name,
            "passed": not offenders,
            "severity": dg.AssetCheckSeverity.ERROR if result.is_blocking else dg.AssetCheckSeverity.WARN,
        }
        if offenders:
            said["metadata"] = {
                # The UI sorts these by name, and the count should not be lost below a long table.
                "count": result.total or len(offenders),
                "offenders": previews.as_table(offenders),
            }
        if key in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(**said)
        elif outcome.computed:
            target = _latest_materialization(context.instance, key.asset_key)
            evaluation = dg.AssetCheckEvaluation(**said, target_materialization_data=target)
            context.instance.report_runless_asset_event(evaluation)


def _latest_materialization(
    instance: dg.DagsterInstance, asset: dg.AssetKey
) -> AssetCheckEvaluationTargetMaterializationData | None:
    """Point at an asset's latest event. A check result that names no event shows as not evaluated."""
    for record in instance.fetch_materializations(asset, limit=1).records:
        return AssetCheckEvaluationTargetMaterializationData(
            storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
        )
    return None


def stored_checks(study: StudyFolder, step: Step) -> Outcome:
    """Return a step's stored check results, for a run of checks alone. A damaged table fails them all."""
    outcome = Outcome({})
    for name in step.tables:
        if stored := study.store.intact_manifest(name):
            outcome.manifests[name] = stored
            continue
        fault = [{"fault": f"{name} is not built, or is damaged. Materialize it."}]
        checks = {SCHEMA_CHECK: True} | {c.name: c.is_blocking for c in step.checks if c.table == name}
        results = [
            CheckResult(table=name, check=c, is_blocking=b, offenders=fault) for c, b in checks.items()
        ]
        outcome.manifests[name] = Manifest(code="", settings={}, parts={}, verdicts=results)
    return outcome
