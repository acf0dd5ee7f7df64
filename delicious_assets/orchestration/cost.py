"""Measures the time and memory that a step takes."""

import gc
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from delicious_assets.compute.allocator import trim_heap
from delicious_assets.compute.engine import block_bytes

_SAMPLE_SECONDS = 0.1
_LARGE_BLOCKS = 6
_GIGABYTES_WORTH_COLLECTING = 1


@contextmanager
def measure_cost() -> Iterator[dict[str, float]]:
    """Yield a dict that gets the block's `seconds` and peak resident `gigabytes`.

    Freed memory is given back then, and meanwhile whenever the process is large for its budget and growing.
    """
    cost, process, has_ended = {"seconds": 0.0, "gigabytes": 0.0}, psutil.Process(), threading.Event()
    large, step = _LARGE_BLOCKS * block_bytes(), block_bytes() // 2

    def sample() -> None:
        """Record the process's peak size until the block ends, and trim the heap when it grows large."""
        lowest = 0
        while True:
            size = process.memory_info().rss
            cost["gigabytes"], lowest = max(cost["gigabytes"], round(size / 1e9, 2)), min(lowest, size)
            if size > max(large, lowest + step):
                trim_heap()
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
        if cost["gigabytes"] > _GIGABYTES_WORTH_COLLECTING:
            gc.collect(generation=1)
        trim_heap()
        cost["seconds"] = round(time.monotonic() - started, 2)
