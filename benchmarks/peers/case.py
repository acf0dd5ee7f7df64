"""One piece of work, done by us and by its peers on the same input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Peer:
    name: str
    run: Callable[[Any], Any]
    target: float | None = None
    """How many times faster we should be. None for a peer that is only listed."""
    share: float = 1.0
    """The part of the work that `run` does, where all would take too long. Its time is extrapolated."""


@dataclass(frozen=True)
class Case:
    """Each contender runs in a process of its own: once on the small input to warm up, then timed."""

    name: str
    make: Callable[[bool], Any]
    """Builds the seeded input, which must pickle. Given True, a small one."""
    ours: Callable[[Any], Any]
    peers: tuple[Peer, ...]
    agree: Callable[[Any, Any], bool]
    """Whether our answer and a peer's are the same. Answers must pickle."""
    quality: Callable[[Any], str] | None = None
    """Describes how good an answer is, where contenders need not give the same one."""
