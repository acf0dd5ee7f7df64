"""What a helper does: it builds the steps that it is sent, and ends when its run does."""

import gc
import os
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread

import duckdb

from delicious_assets.orchestration import graph
from delicious_assets.orchestration.builder import Outcome, build
from delicious_assets.study.folder import StudyFolder

_WATCH_SECONDS = 0.05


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
