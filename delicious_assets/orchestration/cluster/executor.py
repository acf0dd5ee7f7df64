"""Extends Dagster's Celery executor to notice a dead worker or broker, for which it would wait for ever."""

import logging
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dagster as dg
from dagster_celery.core_execution_loop import core_celery_execution_loop
from dagster_celery.executor import CeleryExecutor

from delicious_assets.errors import RunError
from delicious_assets.orchestration.cluster import tasks
from delicious_assets.orchestration.cluster.servers import broker
from delicious_assets.orchestration.dagster_assets import MEMORY, PRIORITY
from delicious_assets.orchestration.dagster_internals import RetryMode, submit_celery_task
from delicious_assets.orchestration.executors import with_progress
from delicious_assets.orchestration.joining import end_run
from delicious_assets.store.locks import is_held
from delicious_assets.study.folder import StudyFolder

log = logging.getLogger(__name__)

_TRIES = 3
# For how long a task must look lost. Another machine's files and locks may show late.
_GRACE_SECONDS = 10
_PATIENCE_SECONDS = 30


class WatchfulExecutor(CeleryExecutor):
    """A Celery executor that sends a step again if its worker dies."""

    def __init__(self, study: StudyFolder) -> None:
        super().__init__(RetryMode.ENABLED, **tasks.app_options(study))  # type: ignore[no-untyped-call]
        self._study = study

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        """Run the plan on the cluster, yield its events, and clean up when it ends."""
        try:
            yield from with_progress(core_celery_execution_loop(plan_context, execution_plan, self._submit))  # type: ignore[no-untyped-call]
        finally:
            end_run(self._study.folder, plan_context.run_id, plan_context.instance)

    def _submit(self, app: Any, context: Any, step: Any, _queue: str, _priority: int, known: Any) -> "_Task":
        """Send one step to the study's queue, with a priority that puts live and large steps first."""
        priority = (
            tasks.HIGH_MEMORY_PRIORITY if step.tags.get(MEMORY) == "high" else tasks.LOW_MEMORY_PRIORITY
        )
        priority = tasks.LIVE_PRIORITY if step.tags.get(PRIORITY) == "1" else priority
        # Dagster's app knows only its own queue, and routes by a key that Redis does not use.
        app.conf.update(task_queues=None, task_routes=None)
        send = partial(submit_celery_task, app, context, step, tasks.queue_of(self._study), priority, known)
        return _Task(self._study, step.key, send, context.log.warning)


class _Task:
    """A step that was sent to the cluster, with the methods that Dagster's loop expects of its result."""

    def __init__(
        self, study: StudyFolder, step: str, send: Callable[[], Any], warn: Callable[[str], None]
    ) -> None:
        self._study, self._step, self._send, self._warn = study, step, send, warn
        self._tries, self._is_revoked = 0, False
        self._submit()

    def ready(self) -> bool:
        """Return whether the step has ended, and send it again if its worker seems to have died."""
        if self._result.ready():
            return True
        if is_held(self._lock) or (not self._lock.exists() and self._is_queued()):
            self._seen_at = time.monotonic()
        elif time.monotonic() - self._seen_at > _GRACE_SECONDS:
            self._resubmit()
        return self._is_revoked and not is_held(self._lock)

    def get(self) -> list[str]:
        """Return the step's serialized events, and delete its result and its lock."""
        events: list[str] = self._result.get() if self._result.ready() else []
        self._result.forget()
        self._lock.unlink(missing_ok=True)
        return events

    def revoke(self) -> None:
        """Stop waiting for the step. The step itself notices that its run was stopped."""
        self._is_revoked = True

    def _submit(self) -> None:
        """Send the step to the queue, and start watching its lock."""
        broker()
        self._result, self._tries = self._send(), self._tries + 1
        self._lock = tasks.tasks_folder(self._study) / f"{self._result.id}.lock"
        self._seen_at, self._complain_at = time.monotonic(), time.monotonic() + _PATIENCE_SECONDS

    def _resubmit(self) -> None:
        """Send a lost step again, or raise `RunError` if it has been lost too often."""
        self._lock.unlink(missing_ok=True)
        if self._tries == _TRIES:
            raise RunError(f"{self._step} was lost with its worker {_TRIES} times. Has it enough memory?")
        self._log_warning(f"{self._step} was lost with its worker, and is sent again.")
        self._submit()

    def _is_queued(self) -> bool:
        """Return whether tasks still wait in the queue, and warn if no worker takes them.

        It raises `InputError` if the broker has gone.
        """
        has_any = bool(broker().keys(f"{tasks.queue_of(self._study)}*"))
        if has_any and time.monotonic() > self._complain_at and not is_held(self._study.lock_file):
            self._complain_at = float("inf")
            self._log_warning(
                f"No worker has taken {self._step}. Start one: delicious worker --study {self._study.folder}"
            )
        return has_any

    def _log_warning(self, message: str) -> None:
        """Write a warning to both Dagster's log and the terminal."""
        self._warn(message)
        log.warning(message)
