"""Brings a study up to date from outside Dagster, as a run that its UI shows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import dagster as dg

from delicious_assets import choosing
from delicious_assets.assets.graph import MAKER, STEPS, plan, with_upstream
from delicious_assets.assets.orchestration.automation import JOB
from delicious_assets.assets.orchestration.calendar import calendar, range_tags
from delicious_assets.assets.orchestration.cost import measured
from delicious_assets.assets.orchestration.instance import open_instance
from delicious_assets.assets.orchestration.launching import Launch, launch_for, take_in
from delicious_assets.definitions import build_definitions
from delicious_assets.housekeeping import tidy
from delicious_assets.intake.reading import last_readings
from delicious_assets.intake.survey import content_hash, kept_reading, survey
from delicious_assets.sources import discover
from delicious_assets.study import Study

log = logging.getLogger(__name__)

# Whoever starts a run by hand knows that the copy has ended; this only catches a plain mistake.
_QUIET_SECONDS = 1.0
_BY_HAND = {"delicious/launcher": "command line"}


@dataclass
class RunSummary:
    computed: dict[str, list[str]] = field(default_factory=dict)
    """By asset: the months that were computed, or none if it is unpartitioned."""
    failed_checks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    parsed: list[str] = field(default_factory=list)
    costs: dict[str, dict[str, float]] = field(default_factory=dict)
    """By step: seconds and peak gigabytes."""
    is_report_current: bool = False


def run(study: Study, *, only: Sequence[str] = (), crawl: bool = False) -> RunSummary:
    """Compute what is out of date. Changes to `study.document` are saved once the sources prove readable."""
    steps, summary = with_upstream(only), RunSummary()
    with study.locked():
        _follow_moves(study)
        for step in STEPS:
            # Refuses a setting that names a missing file, before it is saved.
            if step.watch and not step.after:
                step.watch(study)
        if crawl:
            study.save()
            _execute(study, Launch([MAKER["crawls"]], set()), summary)
            summary.errors += study.table("crawls")["problem"].drop_nulls().to_list()
            if not survey(study):
                summary.errors = summary.errors or ["The crawl has found no post yet, so nothing was built."]
                return summary
        quiet_seconds = min(_QUIET_SECONDS, study.settings.schedule.quiet_seconds)
        with measured() as summary.costs["reading"]:
            intake, digests = take_in(study, quiet_seconds=quiet_seconds)
        study.save()
        summary.parsed = [path.name for path in intake.parsed_now]
        launch = launch_for(study, digests, steps)
        if launch.steps:
            _execute(study, launch, summary)
        else:
            tidy(study)
        summary.is_report_current = not summary.errors and (not only or not plan(study))
    verdicts = [verdict for manifest in study.store.manifests().values() for verdict in manifest.verdicts]
    summary.warnings = [str(verdict) for verdict in verdicts if verdict.offenders]
    return summary


def _follow_moves(study: Study) -> None:
    """A missing source whose content is all in a listed one has moved there, and takes its settings along."""
    listed = choosing.listed(study)
    for missing in (path for path in listed if not path.exists()):
        keys = [key for path, key in last_readings(study).items() if Path(path).is_relative_to(missing)]
        held = {reading.sha256 if (reading := kept_reading(study, key)) else None for key in keys}
        for path in (path for path in reversed(listed) if held and path.exists()):
            if held <= {content_hash(study, source) for source in discover(path)}:
                choosing.move_source(study, missing, path)
                break


def _execute(study: Study, launch: Launch, summary: RunSummary) -> None:
    log.info("Starting %d steps", len(launch.steps), extra={"steps": len(launch.steps)})
    job = build_definitions(study.folder).resolve_job_def(JOB)
    is_monthly = any(step.is_monthly for step in launch.steps)
    with open_instance(study) as instance:
        # We hold the lock, so any such run that still looks alive was killed.
        alive = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED]
        for killed in instance.get_runs(dg.RunsFilter(statuses=alive, tags=_BY_HAND)):
            instance.report_run_failed(killed, "The process ended before the run did.")
        result = job.execute_in_process(
            instance=instance,
            asset_selection=launch.assets,
            tags=_BY_HAND | (range_tags(calendar(study), launch.months) if is_monthly else {}),
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            raise_on_error=False,
        )
    _summarize(result, summary)


def _summarize(result: dg.ExecuteInProcessResult, summary: RunSummary) -> None:
    for event in result.get_asset_materialization_events():
        made = event.step_materialization_data.materialization
        said: dict[str, Any] = {name: entry.value for name, entry in made.metadata.items()}
        if "seconds" in said:
            summary.costs[str(event.step_key)] = {name: said[name] for name in ("seconds", "gigabytes")}
        if said["status"] == "computed":
            months = summary.computed.setdefault(made.asset_key.path[-1], [])
            months[:] = sorted([*months, made.partition] if made.partition else months)
    for check in result.get_asset_check_evaluations():
        if not check.passed and check.severity == dg.AssetCheckSeverity.ERROR:
            summary.failed_checks.append(f"{check.asset_key.path[-1]}:{check.check_name}")
    for event in result.get_step_failure_events():
        error = event.step_failure_data.error
        cause = (error.cause or error).message.strip() if error else "it failed"
        summary.errors.append(f"{event.step_key}: {cause}")
    if not result.success and not summary.errors:
        summary.errors.append(f"The run failed. `delicious ui` shows its log, as run {result.run_id[:8]}.")
