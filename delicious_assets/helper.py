"""Processes that build steps for a run on the same machine. One can be started before Dagster is loaded."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import TYPE_CHECKING

import numba

from delicious_assets.engine import default_memory
from delicious_assets.errors import InputError
from delicious_assets.study.folder import StudyFolder

if TYPE_CHECKING:
    from delicious_assets.orchestration.builder import Outcome

PROGRAM = "delicious_assets.orchestration.helping"
MOST_PROCESSES = 4
# What a process needs whatever its budget: for its libraries, and for results that cannot be had in blocks.
_BYTES_A_PROCESS, _BYTES_A_ROW = 1_000_000_000, 300


class Helper:
    """Not one of `multiprocessing`'s, which would run the user's script again. If it fails, it ends."""

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", PROGRAM, str(theirs.fileno()), str(os.getpid())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def wait_until_ready(self) -> None:
        self._pipe.recv()

    def build(self, step: str, folder: Path, run: str, memory: int) -> "Outcome":
        self._pipe.send((step, folder, run, memory))
        outcome: Outcome = self._pipe.recv()
        return outcome

    def kill(self) -> None:
        """A step that is cut short has changed no table."""
        self._process.kill()
        self._process.wait()


_early: ContextVar[list[Helper]] = ContextVar("early")


def room_for_helpers(memory: int, rows: int = 0) -> int:
    """In a run with so many bytes, of a study with so many posts and follows."""
    processes = memory // (_BYTES_A_PROCESS + _BYTES_A_ROW * rows)
    return max(min(MOST_PROCESSES, numba.get_num_threads(), processes) - 1, 0)


@contextmanager
def with_an_early_helper(study: StudyFolder) -> Iterator[None]:
    """It loads its libraries on an idle core while the run loads its own, before it is known what is due.

    Not in a new study, where it would wait for the whole reading, and whose memory is not yet set.
    """
    early = []
    with suppress(InputError):  # The run may be about to mend the settings.
        resources = study.settings.resources
        has_room = room_for_helpers(resources.memory or default_memory())
        if has_room and resources.executor == "embedded" and study.store.exists():
            early.append(Helper())
    token = _early.set(early)
    try:
        yield
    finally:
        hire(0)
        _early.reset(token)


def hire(count: int) -> list[Helper]:
    """The early one comes first, and ends if none is wanted."""
    early = _early.get([])
    hired = [early.pop() if early else Helper() for _ in range(count)]
    while early:
        early.pop().kill()
    return hired
