"""Limits the freed memory that glibc's allocator holds on to. Without glibc, nothing happens."""

import ctypes
import os

_M_ARENA_MAX = -8


def limit_arenas() -> None:
    """Cap glibc's malloc arenas at one more than the cores, for this process and its children.

    The default is eight per core, and each keeps tens of megabytes. Call this before threads start, because
    glibc fixes the limit when it creates its ninth arena.
    """
    if "MALLOC_ARENA_MAX" not in os.environ:
        max_arenas = 1 + (os.cpu_count() or 1)
        os.environ["MALLOC_ARENA_MAX"] = str(max_arenas)
        _call_libc("mallopt", _M_ARENA_MAX, max_arenas)


def trim_heap() -> None:
    """Return freed heap memory to the operating system."""
    _call_libc("malloc_trim", 0)


def _call_libc(name: str, *arguments: int) -> None:
    """Call a function of the C library by name, if the library has it."""
    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)
