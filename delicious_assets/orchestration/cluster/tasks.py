"""One study's Celery app and queue, and calls for help with a step's pieces."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from celery import Celery
from dagster_celery.config import DEFAULT_CONFIG
from kombu.exceptions import OperationalError

from delicious_assets.orchestration.cluster.servers import BROKER, broker, url_of
from delicious_assets.store.files import fingerprint
from delicious_assets.store.workers import requests_sent_to
from delicious_assets.study.folder import StudyFolder

HELP = "help_with_step"
# Redis serves the lowest first. Large steps are long, and a helper repeats some work, so only the idle help.
LIVE_PRIORITY, HIGH_MEMORY_PRIORITY, LOW_MEMORY_PRIORITY, HELP_PRIORITY = 0, 3, 6, 9
_MOST_HELPERS = 64


def queue_of(study: StudyFolder) -> str:
    """Named after the folder, so that a worker never runs another study's steps."""
    return f"delicious-{fingerprint(str(study.folder))}"


def tasks_folder(study: StudyFolder) -> Path:
    """For each task's lock and result. Results hold previews, so they stay with the study."""
    folder = study.cache / "tasks"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def app_options(study: StudyFolder) -> dict[str, Any]:
    own = {
        "task_default_queue": queue_of(study),
        "worker_disable_prefetch": True,
        # Each step gives its memory back, and loads the definitions with the months that there are by then.
        "worker_max_tasks_per_child": 1,
        "broker_connection_max_retries": None,
    }
    return {
        "broker": url_of(BROKER),
        "backend": f"file://{tasks_folder(study)}",
        "config_source": DEFAULT_CONFIG | own,
    }


def celery_app(study: StudyFolder) -> Celery:
    return Celery("dagster", **app_options(study))


def call_helpers(app: Celery, run: str, step: str, count: int) -> None:
    """Without a broker, the step does all its pieces itself."""
    with suppress(OperationalError):
        for _ in range(min(count, _MOST_HELPERS)):
            app.send_task(HELP, (run, step), priority=HELP_PRIORITY, ignore_result=True)


@contextmanager
def sharing_the_reading(study: StudyFolder) -> Iterator[None]:
    """For files that are read before a run, with settings that are not saved yet."""
    broker()
    name = f"reading-{uuid4().hex}"
    study.take_snapshot(name)
    try:
        with celery_app(study) as app, requests_sent_to(partial(call_helpers, app, name, "sources")):
            yield
    finally:
        shutil.rmtree(study.snapshots / name, ignore_errors=True)
