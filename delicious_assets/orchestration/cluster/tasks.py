"""Configures one study's Celery app and queue, and asks idle workers to assist a step."""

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
    """Return the study's queue, named after its folder so that no worker runs another study's steps."""
    return f"delicious-{fingerprint(str(study.folder))}"


def tasks_folder(study: StudyFolder) -> Path:
    """Return the folder of the tasks' locks and results. Results hold previews, so it is in the study."""
    folder = study.cache / "tasks"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def app_options(study: StudyFolder) -> dict[str, Any]:
    """Return the broker, result backend and configuration of the study's Celery app."""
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
    """Create the study's Celery app."""
    return Celery("dagster", **app_options(study))


def send_assist_tasks(app: Celery, run: str, step: str, count: int) -> None:
    """Queue `count` tasks that assist a step. If the broker is down, the step does its pieces itself."""
    with suppress(OperationalError):
        for _ in range(min(count, _MOST_HELPERS)):
            app.send_task(HELP, (run, step), priority=HELP_PRIORITY, ignore_result=True)


@contextmanager
def sharing_the_reading(study: StudyFolder) -> Iterator[None]:
    """Let workers assist with the files that are read in the block, under settings not yet saved."""
    broker()
    name = f"reading-{uuid4().hex}"
    study.take_snapshot(name)
    try:
        with celery_app(study) as app, requests_sent_to(partial(send_assist_tasks, app, name, "sources")):
            yield
    finally:
        shutil.rmtree(study.snapshots / name, ignore_errors=True)
