"""The time and memory that a step takes."""

import ctypes
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from delicious_assets.engine import block_bytes

_SAMPLE_SECONDS = 0.1
_LARGE_BLOCKS = 6
_M_ARENA_MAX = -8


@contextmanager
def measured() -> Iterator[dict[str, float]]:
    """Fills in `seconds` and `gigabytes`, the process's largest resident size, when the block ends.

    Freed memory is given back then, and meanwhile whenever the process is large for its budget and growing.
    """
    cost, process, has_ended = {"seconds": 0.0, "gigabytes": 0.0}, psutil.Process(), threading.Event()
    large, step = _LARGE_BLOCKS * block_bytes(), block_bytes() // 2

    # By default eight a core, and each keeps tens of megabytes that cannot be given back.
    _tell_glibc("mallopt", _M_ARENA_MAX, 1 + (os.cpu_count() or 1))

    def sample() -> None:
        lowest = 0
        while True:
            size = process.memory_info().rss
            cost["gigabytes"], lowest = max(cost["gigabytes"], round(size / 1e9, 2)), min(lowest, size)
            if size > max(large, lowest + step):
                _give_back()
                lowest = process.memory_info().rss
            if has_ended.wait(_SAMPLE_SECONDS):
                return

    started, sampler = time.monotonic(), threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield cost
    finally:
        has_ended.set()
        sampler.join()
        _give_back()
        cost["seconds"] = round(time.monotonic() - started, 2)


def _give_back() -> None:
    """glibc keeps what threads have freed, which would count against all later work."""
    _tell_glibc("malloc_trim", 0)


def _tell_glibc(name: str, *arguments: int) -> None:
    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)
