"""Use every core across folds and blocks, and one within each, so that no sum depends on their number."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import TypeVar

import numba
from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def serial_libraries() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread."""
    import_module("sklearn.ensemble")  # Only libraries that are already loaded can be limited.
    with threadpool_limits(1):
        yield


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on Numba's number of threads. OpenMP's limit is per thread, so each sets its own."""
    pool = ThreadPoolExecutor(numba.get_num_threads(), initializer=threadpool_limits, initargs=(1, "openmp"))
    # scikit-learn swaps the process's warning filters as it fits. In threads that loses the caller's
    # filters and sets off a false warning of its own.
    with warnings.catch_warnings(record=True, action="ignore"), pool:
        yield from pool.map(work, items)
