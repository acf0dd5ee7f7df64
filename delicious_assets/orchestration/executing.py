"""Executes a run by hand through Dagster, and waits for it."""

import logging
from typing import Any

import dagster as dg

from delicious_assets.errors import OUT_OF_MEMORY, says_out_of_memory
from delicious_assets.orchestration.definitions import build_definitions
from delicious_assets.orchestration.executors import PROCESSES
from delicious_assets.orchestration.instance import open_instance
from delicious_assets.orchestration.names import JOB, asset_keys
from delicious_assets.orchestration.partitions import BY_HAND, LAUNCHER, monthly_partitions, own_run_tags
from delicious_assets.orchestration.planning import Launch
from delicious_assets.orchestration.provenance import steps_with_missing_events
from delicious_assets.orchestration.summary import RunSummary
from delicious_assets.store.files import fingerprint
from delicious_assets.study.folder import StudyFolder

log = logging.getLogger(__name__)

Outcome = dg.ExecuteInProcessResult | dg.JobExecutionResult


def execute(study: StudyFolder, launch: Launch, summary: RunSummary) -> None:
    """Run a launch's steps as one Dagster run, and add what came of it to `summary`."""
    month = monthly_partitions(study).get_partition_keys()[-1]
    with open_instance(study) as instance:
        # It is our turn, so any such run that still looks alive was killed.
        alive = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED]
        mine = {LAUNCHER: BY_HAND, "delicious/study": fingerprint(str(study.folder), launch.queue)}
        for killed in instance.get_runs(dg.RunsFilter(statuses=alive, tags=mine)):
            instance.report_run_failed(killed, "The process ended before the run did.")
        steps = {*launch.steps, *steps_with_missing_events(instance, study, launch.wanted)}
        log.info("Starting %d steps", len(steps), extra={"steps": len(steps)})
        options: dict[str, Any] = {
            "instance": instance,
            "asset_selection": asset_keys(steps),
            "tags": mine
            | {PROCESSES: str(launch.processes)}
            | (own_run_tags(BY_HAND, month) if any(s.is_monthly for s in steps) else {}),
            "run_config": {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            "raise_on_error": False,
        }
        if study.settings.resources.executor == "cluster" or launch.processes > 1:
            job = dg.build_reconstructable_job(__name__, update_job.__name__, (str(study.folder),))
            result: Outcome = dg.execute_job(job, **options)
        else:
            result = update_job(str(study.folder)).execute_in_process(**options)
        _summarize(result, summary)
        # Dagster only logs an error in the clean-up, but the clean-up is what removes withdrawn posts.
        # An executor's own error is logged in the same way, and the summary has that one already.
        reported = [event.job_failure_data.error for event in result.all_events if event.is_job_failure]
        for entry in instance.all_logs(result.run_id, of_type=dg.DagsterEventType.ENGINE_EVENT):
            error = entry.get_dagster_event().engine_event_data.error
            if error and error.message not in [known.message for known in reported if known]:
                summary.errors.append(f"Cleaning up failed: {(error.cause or error).message.strip()}")


def update_job(folder: str) -> dg.JobDefinition:
    """Return the job of the study in this folder. Other processes call this to load it again."""
    return build_definitions(folder).resolve_job_def(JOB)


def _summarize(result: Outcome, summary: RunSummary) -> None:
    """Add a finished run's computed tables, costs, failed checks and errors to `summary`."""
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
    out_of_memory = []
    for event in result.get_step_failure_events():
        error = event.step_failure_data.error
        if _is_out_of_memory(error):
            out_of_memory.append(str(event.step_key))
            continue
        cause = (error.cause or error).message.strip() if error else "it failed"
        summary.errors.append(f"{event.step_key}: {cause}")
    if out_of_memory:
        summary.errors.append(f"{', '.join(out_of_memory)}: {OUT_OF_MEMORY}")
    for event in () if summary.errors else result.all_events:
        if event.is_job_failure and (error := event.job_failure_data.error):
            cause = " ".join(error.message.splitlines()[:2]).partition(": ")[2]
            summary.errors.append(f"The run {OUT_OF_MEMORY}" if _is_out_of_memory(error) else cause)
    if not result.success and not summary.errors:
        summary.errors.append(f"The run failed. `delicious ui` shows its log, as run {result.run_id[:8]}.")


def _is_out_of_memory(error: Any) -> bool:
    """Return whether a lack of memory lies behind an error that Dagster has stored as text."""
    return bool(error) and (
        says_out_of_memory(error.message) or _is_out_of_memory(error.cause or error.context)
    )
