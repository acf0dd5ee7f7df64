"""Runs a Celery worker for one study."""

import os
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any
from uuid import uuid4

import duckdb
from celery import Task
from dagster_celery.tasks import create_task

from delicious_assets.build import graph
from delicious_assets.build.builder import assist_build
from delicious_assets.errors import InputError
from delicious_assets.orchestration.cluster import tasks
from delicious_assets.orchestration.cluster.servers import broker
from delicious_assets.orchestration.dagster_internals import unpack_value
from delicious_assets.orchestration.provenance import code_versions
from delicious_assets.store.locks import LockTaken, locked
from delicious_assets.store.workers import requests_sent_to
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views import sections


def serve(study: StudyFolder, *, steps_at_once: int) -> None:
    """Run the study's steps until stopped."""
    broker()
    # The UI's runs name their code as a module that takes its study from here.
    os.environ["DELICIOUS_STUDY"] = str(study.folder)
    # Imported and hashed once, ahead of the process that is forked for each step.
    code_versions(study.settings, study.store)
    sections.exhibits()
    app, until_exit = tasks.celery_app(study), ExitStack()

    class StepTask(Task):  # type: ignore[misc]
        """A Celery task that runs one step, and holds a lock that shows that it is alive."""

        def __call__(self, **arguments: Any) -> Any:
            """Lock the task, and run its step with a way to ask other workers to assist."""
            # Held until the result is stored and the process ends, which is how the run tells a lost task.
            until_exit.enter_context(locked(tasks.tasks_folder(study) / f"{self.request.id}.lock"))
            asked: Any = unpack_value(arguments["execute_step_args_packed"])
            call = partial(tasks.send_assist_tasks, app, asked.run_id, asked.step_keys_to_execute[0])
            with requests_sent_to(call):
                return self.run(**arguments)

    def help_with_step(run: str, step: str) -> None:
        """Assist a step of a run, as a Celery task."""
        _assist(StudyFolder(study.folder, run), step)

    create_task(app, base=StepTask)  # type: ignore[no-untyped-call]
    app.task(help_with_step, name=tasks.HELP, ignore_result=True)
    # The info level would log each step's events, and with them users' names.
    options = ["--loglevel=warning", "--without-mingle", "--without-gossip", "--without-heartbeat"]
    app.start(
        ["--quiet", "worker", *options, f"--concurrency={steps_at_once}", f"--hostname={uuid4().hex[:6]}@%h"]
    )


def _assist(study: StudyFolder, step: str) -> None:
    """Compute unclaimed pieces of a step. Bad input is left for the step's owner to meet and report."""
    with ExitStack() as held, suppress(InputError):
        # A command that reads ahead of its run has the study to itself, on its helpers' behalf.
        with suppress(LockTaken):
            held.enter_context(study.locked(shared=True, wait=False))
        if study.snapshot and study.snapshot.exists():
            with duckdb.connect() as connection, study.session(connection):
                assist_build(graph.step_named(step), study)
            study.store.hashes.save()
