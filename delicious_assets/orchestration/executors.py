"""Chooses the Dagster executor of a run: its own process, several processes, or a cluster."""

import logging
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from delicious_assets.build import graph
from delicious_assets.orchestration.cluster import require_extra
from delicious_assets.orchestration.dagster_internals import add_tags_in_memory
from delicious_assets.orchestration.joining import end_run, joining_run
from delicious_assets.orchestration.planning import process_count
from delicious_assets.settings.model import Settings
from delicious_assets.study.folder import StudyFolder

log = logging.getLogger(__name__)

PROCESSES = "delicious/processes"
"""The run tag that says how many steps run at once. They share `resources.memory` equally."""


def executor_for(folder: Path, settings: Settings) -> dg.ExecutorDefinition:
    """Return the executor that `resources.executor` names."""

    def celery(_: dg.InitExecutorContext) -> dg.Executor:
        """Create the executor that sends steps to a cluster's workers."""
        require_extra()
        from delicious_assets.orchestration.cluster.executor import WatchfulExecutor

        return WatchfulExecutor(StudyFolder(folder))

    if settings.resources.executor == "cluster":
        return dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())(celery)
    return dg.executor(name="embedded")(lambda context: _EmbeddedExecutor(folder, context))


class _EmbeddedExecutor(dg.Executor):
    """Hands a run to Dagster's multiprocess executor if the study is large, or else to its in-process one."""

    def __init__(self, folder: Path, context: dg.InitExecutorContext) -> None:
        self._folder, self._context = folder, context

    @property
    def retries(self) -> Any:
        """Whether failed steps may be retried, as in Dagster's own executors."""
        return self._create(dg.in_process_executor).retries

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        """Run the plan in this process or in several, and yield its events."""
        run, instance = plan_context.dagster_run, plan_context.instance
        count = int(run.tags.get(PROCESSES) or self._process_count(run, execution_plan.step_keys_to_execute))
        if count == 1:
            yield from self._create(dg.in_process_executor).execute(plan_context, execution_plan)
            return
        instance.add_run_tags(run.run_id, tags := {PROCESSES: str(count)})
        add_tags_in_memory(run, tags)
        executor = self._create(dg.multiprocess_executor, max_concurrent=count)
        try:
            # The lock keeps clean-ups away between steps, when no step's process holds it.
            with joining_run(self._folder, run.run_id):
                yield from with_progress(executor.execute(plan_context, execution_plan))
        finally:
            end_run(self._folder, run.run_id, instance)

    def _process_count(self, run: dg.DagsterRun, names: Collection[str]) -> int:
        """Decide for a run that Dagster launched, by the posts and follows that were last stored."""
        config: Any = run.run_config
        # Settings from the launchpad are saved by the first step, which then needs the study to itself.
        if config.get("resources", {}).get("delicious_study", {}).get("config", {}).get("settings"):
            return 1
        study = StudyFolder(self._folder)
        rows = sum(stored.rows for name in ("posts", "follows") if (stored := study.store.manifest(name)))
        steps = [step for step in graph.steps() if step.name in names]
        return process_count(study.settings, steps, rows)

    def _create(self, definition: dg.ExecutorDefinition, **config: object) -> dg.Executor:
        """Create one of Dagster's own executors for this run."""
        create, job, instance = definition.executor_creation_fn, self._context.job, self._context.instance
        assert create
        return create(
            dg.InitExecutorContext(job, definition, {"retries": {"enabled": {}}} | config, instance)
        )


def with_progress(events: Iterator[dg.DagsterEvent]) -> Iterator[dg.DagsterEvent]:
    """Pass a run's events on, and log each finished step, since its own log stays in another process."""
    latest: dict[str | None, dict[str, Any]] = {}
    for event in events:
        if event.is_step_materialization:
            metadata = event.step_materialization_data.materialization.metadata
            latest[event.step_key] = {name: entry.value for name, entry in metadata.items()}
        elif event.is_step_success and "seconds" in (facts := latest.pop(event.step_key, {})):
            step, is_computed = graph.step_named(str(event.step_key)), facts["status"] == "computed"
            log.info("Built %s", step.name, extra={"step": step, "is_computed": is_computed, "cost": facts})
        yield event
