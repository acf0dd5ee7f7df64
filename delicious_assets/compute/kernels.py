"""Compiles hot loops with Numba, and runs work on threads.

Kernels release the GIL and run in plain threads. Numba's own parallel loops spin while they wait between
short calls, and take far longer to compile. Numba is imported only when it is first needed, since most
commands import kernels that they never call.
"""

import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property
from operator import length_hint
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

_QUEUED_PER_THREAD = 8
_VALUES_PER_SORT_THREAD = 1_000_000


class _Kernel:
    """Stands for a compiled function, and creates Numba's dispatcher for it on first use."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        # Numba unpickles a cache's index before it checks its age, and fails if that names a class which has
        # since been renamed. It names the index after the function, so each version of a file gets its own.
        function.__qualname__ += f"_{_checksum(function.__code__.co_filename):08x}"

    @cached_property
    def _dispatcher(self) -> Any:
        """Numba's dispatcher, which compiles the function or loads it from disk."""
        import numba

        dispatcher = numba.njit(nogil=True, **self._options)(self._function)
        # Where neither the package nor the home folder can be written, each process compiles for itself.
        with suppress(RuntimeError):
            dispatcher.enable_caching()
        return dispatcher

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._dispatcher(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        """Answer as the dispatcher does, so that Numba can compile a kernel that calls this one."""
        return getattr(self._dispatcher, name)


def kernel(**options: Any) -> Callable[[F], F]:
    """Return a decorator that compiles a function with Numba, releases the GIL and caches it on disk.

    The cache notices changes to a kernel's own file only, so a kernel calls no kernel of another module.
    """

    def decorate(function: F) -> F:
        """Wrap one function."""
        return cast(F, _Kernel(function, options))

    return decorate


@cache
def _checksum(file: str) -> int:
    """Return the CRC-32 of a source file."""
    return zlib.crc32(Path(file).read_bytes())


def thread_count(most: int | None = None) -> int:
    """Return the number of threads that work may use, which is Numba's, but no more than `most`."""
    if most is not None and most < 2:
        return 1
    import numba

    threads = int(numba.get_num_threads())
    return min(threads, most or threads)


def thread_imap(task: Callable[[Item], Result], items: Iterable[Item], *, most: int = 0) -> Iterator[Result]:
    """Yield `task(item)` for each item in order, running the tasks on Numba's number of threads.

    `most`, if given, limits the threads. Tasks must run no SQL. Only a few items are started ahead of the
    caller, so that results do not pile up.
    """
    threads = thread_count(min(most or sys.maxsize, length_hint(items, sys.maxsize)))
    if threads < 2:
        yield from map(task, items)
        return
    import numba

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
    threads = thread_count(most or None)
    return thread_map(lambda thread: work(thread, threads, *arguments), range(threads))


def sort_in_place(values: Array) -> None:
    """Sort an array in place, by partitioning it and sorting the parts on separate threads."""
    threads = thread_count(1 + len(values) // _VALUES_PER_SORT_THREAD)
    cuts = np.arange(1, threads) * len(values) // threads
    start = 0
    # NumPy vectorises a partition only at a single position, so the cuts are made one at a time.
    for cut in cuts.tolist():
        values[start:].partition(cut - start)
        start = cut
    thread_map(np.ndarray.sort, np.split(values, cuts))
