"""The time and memory that a step takes."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

_SAMPLE_SECONDS = 0.1


def release_memory() -> None:
    """glibc keeps what threads have freed, which would count against every later step."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


@contextmanager
def measured() -> Iterator[dict[str, float]]:
    """Fills in `seconds` and `gigabytes`, the process's largest resident size, when the block ends."""
    cost, process, has_ended = {"seconds": 0.0, "gigabytes": 0.0}, psutil.Process(), threading.Event()

    def sample() -> None:
        while True:
            cost["gigabytes"] = max(cost["gigabytes"], round(process.memory_info().rss / 1e9, 2))
            if has_ended.wait(_SAMPLE_SECONDS):
                return

    started, sampler = time.monotonic(), threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield cost
    finally:
        has_ended.set()
        sampler.join()
        cost["seconds"] = round(time.monotonic() - started, 2)
