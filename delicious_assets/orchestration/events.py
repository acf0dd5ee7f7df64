"""What a step's outcome tells Dagster: materializations and check results."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from delicious_assets.orchestration import display, provenance
from delicious_assets.orchestration.builder import SCHEMA_CHECK, Outcome
from delicious_assets.orchestration.partitions import LAUNCHER, widen_calendar
from delicious_assets.orchestration.step import Step
from delicious_assets.store.manifest import WHOLE, CheckResult, Manifest, Partition
from delicious_assets.study.folder import StudyFolder

Event = dg.MaterializeResult[Any] | dg.AssetMaterialization | dg.AssetCheckResult

_NO_AUTOMATIC_EVENTS = "dagster/defer_asset_events"


def materializations(
    context: dg.AssetExecutionContext,
    study: StudyFolder,
    step: Step,
    outcome: Outcome,
) -> Iterator[Event]:
    """An event for each table that was asked for or rewritten, and for each month that is news."""
    version = provenance.code_versions(study.settings)[step.name]
    manifests = {name: study.store.manifest(name) for name in step.parents} | dict(outcome.manifests)
    made_from = provenance.input_tags(step.parents, manifests)
    made_from |= provenance.pointer_tags(context.instance, step.parents)
    for name, manifest in outcome.manifests.items():
        is_asked_for = dg.AssetKey(name) in context.selected_asset_keys
        if not (is_asked_for or outcome.computed):
            continue
        parts = _months(context, study, name, outcome, version) if step.is_monthly else [WHOLE]
        for key in parts:
            part, shown = manifest.parts.get(key, Partition()), _status(outcome, key)
            # The last event is the one that the asset's page shows.
            if key == parts[-1]:
                shown |= (
                    display.summary(study, name, manifest.model_copy(update={"parts": {key: part}}))
                    | outcome.cost
                )
            shown["dagster/row_count"] = manifest.rows
            yield dg.AssetMaterialization(
                name,
                partition=key if step.is_monthly else None,
                metadata=shown | ({"dagster/partition_row_count": part.rows} if step.is_monthly else {}),
                tags=made_from | provenance.version_tags(name, key, version, manifests),
            )
        if is_asked_for:
            yield from _output(context, name)


def _output(context: dg.AssetExecutionContext, name: str) -> Iterator[Event]:
    """Later steps need this. Dagster would add an event for every month of the run, all with one version."""
    tags: Any = context.run.tags
    tags[_NO_AUTOMATIC_EVENTS] = "true"
    try:
        yield dg.MaterializeResult(asset_key=name)
    finally:
        del tags[_NO_AUTOMATIC_EVENTS]


def _months(
    context: dg.AssetExecutionContext, study: StudyFolder, name: str, outcome: Outcome, version: str
) -> list[str]:
    """Those to report, with the latest that was computed at the end."""
    stored, asked = outcome.manifests[name], set(context.partition_keys)
    widen_calendar(study, {*stored.parts, *asked})
    # Our own runs name a month only because a run must, but a backfill waits for all of its own.
    if LAUNCHER in context.run.tags and not _has_a_run_failed_since(context.instance, name, max(asked)):
        asked = set()
    months = asked | set(outcome.computed) | provenance.untold_months(context.instance, name, stored, version)
    return sorted(months, key=lambda month: (month in outcome.computed, month in stored.parts, month))


def _has_a_run_failed_since(instance: dg.DagsterInstance, name: str, month: str) -> bool:
    """The month that such a run named shows as failed until it has another event."""
    latest = instance.fetch_materializations(
        dg.AssetRecordsFilter(dg.AssetKey(name), asset_partitions=[month]), 1
    )
    since = datetime.fromtimestamp(max([0, *(record.timestamp for record in latest.records)]), UTC)
    return bool(
        instance.get_runs_count(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=since))
    )


def _status(outcome: Outcome, part: str) -> dict[str, Any]:
    if part not in outcome.computed:
        return {"status": "reused"}
    return {"status": "computed", "because": dg.MetadataValue.text("; ".join(outcome.reasons[:5]))}


def check_results(context: dg.AssetExecutionContext, study: StudyFolder, outcome: Outcome) -> Iterator[Event]:
    """Those that were asked for, and those of a table that was rewritten beside the one asked for."""
    for result in outcome.checks:
        key = dg.AssetCheckKey(dg.AssetKey(result.table), result.check)
        offenders = study.store.with_source_names(result.offenders)
        said: dict[str, Any] = {
            "asset_key": key.asset_key,
            "check_name": key.name,
            "passed": not offenders,
            "severity": dg.AssetCheckSeverity.ERROR if result.is_blocking else dg.AssetCheckSeverity.WARN,
            "metadata": {"offenders": display.as_table(offenders)} if offenders else {},
        }
        if key in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(**said)
        elif outcome.computed:
            context.instance.report_runless_asset_event(dg.AssetCheckEvaluation(**said))


def stored_checks(study: StudyFolder, step: Step) -> Outcome:
    """For a run of checks alone. Stored rows never change, so their results hold while their files do."""
    outcome = Outcome({})
    for name in step.tables:
        if stored := study.store.whole(name):
            outcome.manifests[name] = stored
            continue
        fault = [{"fault": f"{name} is not built, or is damaged. Materialize it."}]
        checks = {SCHEMA_CHECK: True} | {c.name: c.is_blocking for c in step.checks if c.table == name}
        results = [
            CheckResult(table=name, check=c, is_blocking=b, offenders=fault) for c, b in checks.items()
        ]
        outcome.manifests[name] = Manifest(code="", settings={}, parts={}, verdicts=results)
    return outcome
