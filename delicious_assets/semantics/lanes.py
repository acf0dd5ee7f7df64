"""One kernel on every core."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

T = TypeVar("T")


def in_lanes(work: Callable[..., T], *arguments: Any, most: int | None = None) -> list[T]:
    """Call `work(lane, lanes, *arguments)` once on each of Numba's number of threads, or on `most`.

    A fit makes thousands of short calls. Numba's own parallel loops spin while they wait between them, and
    take far longer to compile.
    """
    lanes = min(numba.get_num_threads(), most or numba.get_num_threads())
    with ThreadPoolExecutor(lanes) as pool:
        return list(pool.map(lambda lane: work(lane, lanes, *arguments), range(lanes)))
