"""How hot loops are compiled, and spread over the cores.

Kernels release the GIL and run in plain threads. Numba's own parallel loops spin while they wait between
short calls, and take far longer to compile.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from operator import length_hint
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 8
_SORTED_ALONE = 1_000_000


def kernel(**options: Any) -> Callable[[F], F]:
    """Compile with Numba and cache on disk.

    The cache notices changes to a kernel's own file only, so a kernel calls no kernel of another module.
    """

    def compiled(function: F) -> F:
        dispatcher = numba.njit(nogil=True, **options)(function)
        # Where neither the package nor the home folder can be written, each process compiles for itself.
        with suppress(RuntimeError):
            dispatcher.enable_caching()
        return cast(F, dispatcher)

    return compiled


def thread_imap(task: Callable[[Item], Result], items: Iterable[Item], *, most: int = 0) -> Iterator[Result]:
    """The results in the items' order, on as many threads as Numba may use, or on `most`.

    Tasks must run no SQL. Only a few items are taken ahead of the caller, so that nothing piles up.
    """
    threads = numba.get_num_threads()
    threads = min(threads, most or threads, length_hint(items, threads))
    if threads < 2:
        yield from map(task, items)
        return
    # The cores are taken, so whatever a task would spread over them runs in its own thread.
    with ThreadPoolExecutor(threads, initializer=numba.set_num_threads, initargs=(1,)) as pool:
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(pool.submit(task, item))
            if len(started) > _AHEAD * threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def thread_map(task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """All of `thread_imap`'s results at once."""
    return list(thread_imap(task, items))


def run_on_each_thread(work: Callable[..., Result], *arguments: Any, most: int | None = None) -> list[Result]:
    """Call `work(lane, lanes, *arguments)` once on each thread, or on `most` of them."""
    lanes = min(numba.get_num_threads(), most or numba.get_num_threads())
    return thread_map(lambda lane: work(lane, lanes, *arguments), range(lanes))


def sort_in_place(values: NDArray[Any]) -> None:
    """NumPy's sort, on all threads."""
    lanes = min(numba.get_num_threads(), 1 + len(values) // _SORTED_ALONE)
    cuts = np.arange(1, lanes) * len(values) // lanes
    start = 0
    # One cut at a time, since only that is vectorised.
    for cut in cuts:
        values[start:].partition(cut - start)
        start = cut
    thread_map(np.ndarray.sort, np.split(values, cuts))
