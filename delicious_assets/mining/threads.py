"""Independent tasks on every core, for kernels that release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_map(task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The results in the items' order, on as many threads as Numba may use. Tasks must run no SQL."""
    with ThreadPoolExecutor(numba.get_num_threads()) as pool:
        return list(pool.map(task, items))
