"""Brings one step's tables up to date: it writes new files beside the old, checks them, and publishes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from delicious_assets.build.freshness import Staleness, staleness, step_version
from delicious_assets.build.staging import stage_parts
from delicious_assets.build.step import Step, parameters
from delicious_assets.compute.engine import row_count, sql
from delicious_assets.settings.tracking import flat_values
from delicious_assets.store import schema_check
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.locks import is_held
from delicious_assets.store.manifest import CheckResult, Manifest
from delicious_assets.store.workers import assisting
from delicious_assets.study import withdrawals
from delicious_assets.study.folder import StudyFolder

SCHEMA_CHECK = "schema"
_OFFENDERS_KEPT = 20


@dataclass
class Outcome:
    """The manifests of a step's tables after a build, and what the build had to compute."""

    manifests: dict[str, Manifest]
    computed: list[str] = field(default_factory=list)
    """The parts that were computed or dropped. Empty if the tables were reused."""
    reasons: list[str] = field(default_factory=list)

    @property
    def checks(self) -> list[CheckResult]:
        """The results of every check on the step's tables."""
        return [result for manifest in self.manifests.values() for result in manifest.checks]

    @property
    def is_blocked(self) -> bool:
        """Whether a blocking check failed, so that the new rows were not published."""
        return any(result.is_blocking and result.offenders for result in self.checks)


def build(
    step: Step, study: StudyFolder, *, raise_if_cancelled: Callable[[], None] = lambda: None
) -> Outcome:
    """Compute, check and publish every stale part of a step's tables, all or nothing.

    raise_if_cancelled: called between batches and before publishing. It raises to stop the step.
    """
    store = study.store
    with study.locked(step.lock):
        pinned = {
            name: stored for name, stored in _stored_manifests(step, study).items() if store.is_pinned(name)
        }
        # Another run may have done this very work, or the same on newer data.
        store.unpin(step.tables)
        as_of, published = _input_time(step, study), _stored_manifests(step, study)
        is_overtaken = published != pinned and any(
            as_of and manifest.as_of and manifest.as_of > as_of for manifest in published.values()
        )
        for name, manifest in pinned.items() if is_overtaken else ():
            store.publish(name, manifest, is_private=True)
        outcome = _stage_and_check(step, study, raise_if_cancelled)
        if not outcome.computed or outcome.is_blocked:
            store.pin(() if is_overtaken and pinned else step.tables)
            return outcome
        raise_if_cancelled()
        for name, manifest in outcome.manifests.items():
            manifest.built_at = datetime.now(UTC)
            manifest.as_of = as_of or manifest.built_at
            store.publish(name, manifest, is_private=True)
        # A run's later steps need tables that agree, but nobody else is served by older ones.
        if not is_overtaken:
            withdrawals.publish(study, outcome.manifests)
        return outcome


def _stored_manifests(step: Step, study: StudyFolder) -> dict[str, Manifest]:
    """Return the manifests of those of the step's tables that have been built."""
    return {name: manifest for name in step.tables if (manifest := study.store.manifest(name))}


def _input_time(step: Step, study: StudyFolder) -> datetime | None:
    """Return when the oldest data behind a step's inputs were read, or None if it reads sources itself."""
    recency, sources = study.store.recency(), study.store.manifest("sources")
    latest = sources.as_of if sources and (step.inputs or step.is_monthly) else None
    return recency.oldest(filter(recency.is_behind, step.inputs)) or latest


def assist_build(step: Step, study: StudyFolder) -> None:
    """Assist another process with a step, by computing the shared pieces that nobody has claimed."""
    if not is_held(study.locks / step.lock) and not step.prepare:
        return
    with assisting():
        inputs, stale = _inputs_and_staleness(step, study)
        if stale.reasons:
            stage_parts(step, study, inputs, stale.parts & stale.needs.keys(), lambda: None)


def _inputs_and_staleness(step: Step, study: StudyFolder) -> tuple[dict[str, Manifest], Staleness]:
    """Run a step's `prepare`, and return its inputs' manifests and what is out of date."""
    if step.prepare:
        step.prepare(study)
    inputs = {name: study.store.require(name) for name in step.inputs}
    return inputs, staleness(step, study, inputs)


def _stage_and_check(step: Step, study: StudyFolder, raise_if_cancelled: Callable[[], None]) -> Outcome:
    """Compute and check the stale parts of a step's tables, and return manifests not yet published."""
    (inputs, stale), stored = _inputs_and_staleness(step, study), _stored_manifests(step, study)
    if not stale.reasons:
        return Outcome(stored)

    manifests = {name: Manifest(code=step_version(step), settings={}, parts={}) for name in step.tables}
    read: set[str] = set()
    for name, manifest in stored.items():
        manifests[name].parts = {key: part for key, part in manifest.parts.items() if key not in stale.parts}
        read |= manifest.settings.keys() if manifests[name].parts else set()
    faults: dict[str, list[str]] = {name: [] for name in step.tables}
    for batch in stage_parts(step, study, inputs, stale.parts & stale.needs.keys(), raise_if_cancelled):
        read |= batch.settings_read
        for name, manifest in manifests.items():
            faults[name] += batch.faults[name]
            manifest.note = batch.notes[name]
            manifest.cache_entries = sorted(batch.cache_entries) if name == step.tables[0] else []
            for key, part in batch.parts[name].items():
                manifest.parts[key] = part.model_copy(update={"inputs": stale.needs[key]})

    outcome = Outcome(manifests, sorted(stale.parts), stale.reasons)
    _run_checks(step, study, inputs, outcome, faults)
    if not outcome.is_blocked:
        settings = flat_values(study.settings)
        monthly_data = [
            name for name in inputs if CATALOGUE[name].is_monthly and CATALOGUE[name].tier == "data"
        ]
        for manifest in manifests.values():
            if not step.is_monthly:
                manifest.input_months = {name: inputs[name].part_digests for name in monthly_data}
            manifest.settings = {key: settings[key] for key in sorted(read)}
            written = step.side_files if manifest.rows else ()
            manifest.side_files = {file: study.digest(study.folder / file) for file in written}
    return outcome


def _run_checks(
    step: Step,
    study: StudyFolder,
    inputs: Mapping[str, Manifest],
    outcome: Outcome,
    faults: dict[str, list[str]],
) -> None:
    """Run the schema checks and then the step's own, and add their results to the outcome's manifests."""
    tables = {name: study.store.scan(name, m.parts) for name, m in {**inputs, **outcome.manifests}.items()}
    for name, manifest in outcome.manifests.items():
        table, parts = CATALOGUE[name], manifest.parts
        if "month" in table.key:
            # Such keys cannot repeat across months, and the old months were checked when they were stored.
            parts = {key: part for key, part in parts.items() if key in outcome.computed}
        count = sum(part.rows for part in parts.values())
        found = faults[name] or schema_check.key_faults(table, study.store.scan(name, parts), count)
        offenders = [{"fault": fault} for fault in found]
        manifest.checks.append(
            CheckResult(table=name, check=SCHEMA_CHECK, is_blocking=True, offenders=offenders)
        )
    if outcome.is_blocked:
        return
    for check in step.checks:
        rows = check.offenders(**{name: tables[name] for name in parameters(check.offenders)})
        first = sql(f"FROM found LIMIT {_OFFENDERS_KEPT}", found=rows).pl()
        outcome.manifests[check.table].checks.append(
            CheckResult(
                table=check.table,
                check=check.name,
                is_blocking=check.is_blocking,
                offenders=[{column: str(value) for column, value in row.items()} for row in first.to_dicts()],
                total=row_count(rows) if len(first) == _OFFENDERS_KEPT else len(first),
            )
        )
