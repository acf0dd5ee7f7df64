"""glibc keeps what threads have freed, which counts against later work. Without it, these do nothing."""

import ctypes
import os

_M_ARENA_MAX = -8


def limit_arenas() -> None:
    """For this process and its children, before threads start: glibc fixes the number at its ninth arena.

    It would allow eight a core, and each keeps tens of megabytes that cannot be given back.
    """
    if "MALLOC_ARENA_MAX" not in os.environ:
        most = 1 + (os.cpu_count() or 1)
        os.environ["MALLOC_ARENA_MAX"] = str(most)
        _call("mallopt", _M_ARENA_MAX, most)


def trim_heap() -> None:
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)
