"""Time and memory of a child process, with those that it starts."""

import os
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from resource import struct_rusage
from threading import Event

import psutil

_SAMPLE_SECONDS, _SAMPLES_A_SEARCH = 0.1, 20


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    gigabytes: float
    """The largest sum of the processes' resident sizes."""
    output: str


def measure(command: Sequence[object]) -> Cost:
    started, has_ended = time.perf_counter(), Event()
    with (
        subprocess.Popen([str(part) for part in command], stdout=subprocess.PIPE, text=True) as process,
        ThreadPoolExecutor() as pool,
    ):
        assert process.stdout
        together = pool.submit(_largest_sum, psutil.Process(process.pid), has_ended)
        try:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            has_ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command} exited with {process.returncode}\n{output[:2000]}")
    gigabytes = max(peak(usage), together.result())
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, gigabytes, output)


def _largest_sum(process: psutil.Process, has_ended: Event) -> float:
    largest, samples, others = 0, 0, []
    while not has_ended.wait(_SAMPLE_SECONDS):
        with suppress(psutil.Error):
            # Searching takes time from the work. A child is its parent's memory until it starts a program.
            if not samples % _SAMPLES_A_SEARCH:
                others = [
                    one for one in process.children(recursive=True) if one.cmdline() != process.cmdline()
                ]
            largest = max(largest, sum(one.memory_info().rss for one in (process, *others)))
        samples += 1
    return largest / 1e9


def peak(usage: struct_rusage) -> float:
    """In gigabytes. Linux counts in units of 1,024 bytes."""
    return usage.ru_maxrss * 1024 / 1e9


def row(*cells: object) -> None:
    print("| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
