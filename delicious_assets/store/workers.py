"""Lets a cluster's idle workers assist a step that another process owns.

An assisting worker runs the same code as the owner until `Cache.get_shared`, writes the entries that nobody
has claimed, and stops.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_request: ContextVar[Callable[[int], None] | None] = ContextVar("request", default=None)
_is_assisting = ContextVar("is_assisting", default=False)


class _DoneAssisting(BaseException):
    """Ends a worker's turn. It is no `Exception`, so that no handler in the step can catch it."""


def request_workers(count: int) -> None:
    """Ask up to `count` idle workers to assist this step. Outside a cluster, do nothing."""
    if count > 0 and (request := _request.get()):
        request(count)


def is_on_cluster() -> bool:
    """Return whether this step may share its work with other workers."""
    return _is_assisting.get() or _request.get() is not None


def stop_if_assisting() -> None:
    """Leave the enclosing `assisting` block, if there is one."""
    if _is_assisting.get():
        raise _DoneAssisting


@contextmanager
def requests_sent_to(request: Callable[[int], None] | None) -> Iterator[None]:
    """Within the block, pass each `request_workers` on to `request`."""
    token = _request.set(request)
    try:
        yield
    finally:
        _request.reset(token)


@contextmanager
def assisting() -> Iterator[None]:
    """Run the block as an assisting worker, until no shared entry is left to claim."""
    token = _is_assisting.set(True)
    try:
        with suppress(_DoneAssisting):
            yield
    finally:
        _is_assisting.reset(token)
