"""Locks files. The system drops a lock when its holder dies, and NFS carries locks between machines."""

import fcntl
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

log = logging.getLogger(__name__)

_held_alone: set[tuple[int, Path]] = set()


class LockTaken(Exception):
    """Another process or thread holds the lock."""


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True, waiting: str = "") -> Iterator[None]:
    """Hold a lock exclusively, or `shared` with others. A thread that holds it exclusively may take it again.

    wait: if not, raise `LockTaken` rather than queue.
    waiting: what to log if it comes to queueing.
    """
    holder, kind = (threading.get_ident(), path), fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    if holder in _held_alone:
        yield
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        try:
            fcntl.flock(file, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            if not wait:
                raise LockTaken(path) from None
            if waiting:
                log.info(waiting)
            fcntl.flock(file, kind)
        if not shared:
            _held_alone.add(holder)
        try:
            yield
        finally:
            _held_alone.discard(holder)


def is_held(path: Path, *, alone: bool = False) -> bool:
    """Return whether anyone else holds a lock or, with `alone`, holds it exclusively."""
    if not path.exists():
        return False
    try:
        with locked(path, shared=alone, wait=False):
            return False
    except LockTaken:
        return True
