"""Compiles hot loops with Numba, and runs work on threads.

Kernels release the GIL and run in plain threads. Numba's own parallel loops spin while they wait between
short calls, and take far longer to compile.
"""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from operator import length_hint
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

_QUEUED_PER_THREAD = 8
_VALUES_PER_SORT_THREAD = 1_000_000


def kernel(**options: Any) -> Callable[[F], F]:
    """Return a decorator that compiles a function with Numba, releases the GIL and caches it on disk.

    The cache notices changes to a kernel's own file only, so a kernel calls no kernel of another module.
    """

    def compile_function(function: F) -> F:
        # Numba unpickles a cache's index before it checks its age, and fails if that names a class which has
        # since been renamed. It names the index after the function, so each version of a file gets its own.
        function.__qualname__ += f"_{zlib.crc32(Path(function.__code__.co_filename).read_bytes()):08x}"
        dispatcher = numba.njit(nogil=True, **options)(function)
        # Where neither the package nor the home folder can be written, each process compiles for itself.
        with suppress(RuntimeError):
            dispatcher.enable_caching()
        return cast(F, dispatcher)

    return compile_function


def thread_imap(task: Callable[[Item], Result], items: Iterable[Item], *, most: int = 0) -> Iterator[Result]:
    """Yield `task(item)` for each item in order, running the tasks on Numba's number of threads.

    `most`, if given, limits the threads. Tasks must run no SQL. Only a few items are started ahead of the
    caller, so that results do not pile up.
    """
    threads = numba.get_num_threads()
    threads = min(threads, most or threads, length_hint(items, threads))
    if threads < 2:
        yield from map(task, items)
        return
    # The pool already uses every core, so a task must not start more threads of its own.
    with ThreadPoolExecutor(threads, initializer=numba.set_num_threads, initargs=(1,)) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(task, item))
            if len(pending) > _QUEUED_PER_THREAD * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def thread_map(task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `task(item)` for each item as a list, running the tasks on threads."""
    return list(thread_imap(task, items))


def run_on_each_thread(work: Callable[..., Result], *arguments: Any, most: int | None = None) -> list[Result]:
    """Call `work(thread_index, thread_count, *arguments)` once per thread, and return the results.

    `most`, if given, limits the number of threads.
    """
    threads = min(numba.get_num_threads(), most or numba.get_num_threads())
    return thread_map(lambda thread: work(thread, threads, *arguments), range(threads))


def sort_in_place(values: NDArray[Any]) -> None:
    """Sort an array in place, by partitioning it and sorting the parts on separate threads."""
    threads = min(numba.get_num_threads(), 1 + len(values) // _VALUES_PER_SORT_THREAD)
    cuts = np.arange(1, threads) * len(values) // threads
    start = 0
    # NumPy vectorises a partition only at a single position, so the cuts are made one at a time.
    for cut in cuts:
        values[start:].partition(cut - start)
        start = cut
    thread_map(np.ndarray.sort, np.split(values, cuts))
