"""A process that builds steps for a run on the same machine, and ends when that does."""

import gc
import os
import subprocess
import sys
import time
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from threading import Thread

import duckdb

from delicious_assets.orchestration import graph
from delicious_assets.orchestration.builder import Outcome, build
from delicious_assets.orchestration.step import Step
from delicious_assets.study.folder import StudyFolder

_WATCH_SECONDS = 0.05


class Helper:
    """Not one of `multiprocessing`'s, which would run the user's script again. If it fails, it ends."""

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(os.getpid())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def wait_until_ready(self) -> None:
        self._pipe.recv()

    def build(self, step: Step, study: StudyFolder, run: str, memory: int) -> Outcome:
        self._pipe.send((step.name, study.folder, run, memory))
        outcome: Outcome = self._pipe.recv()
        return outcome

    def kill(self) -> None:
        """A step that is cut short has changed no table."""
        self._process.kill()
        self._process.wait()


def _serve(pipe: Connection, parent: int) -> None:
    def end_with_the_run() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    Thread(target=end_with_the_run, daemon=True).start()
    gc.set_threshold(50_000)
    pipe.send(len(graph.steps()))
    while True:
        pipe.send(_build(*pipe.recv()))


def _build(name: str, folder: Path, run: str, memory: int) -> Outcome:
    study = StudyFolder(folder, run)
    with study.locked(shared=True), duckdb.connect() as connection, study.session(connection, memory):
        outcome = build(graph.step_named(name), study)
    study.store.hashes.save()
    return outcome


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
