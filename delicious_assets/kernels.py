"""The one way that hot loops are compiled."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

if TYPE_CHECKING:
    prange = range
else:
    prange = numba.prange

__all__ = ["kernel", "prange"]


def kernel(*, parallel: bool = False, **options: Any) -> Callable[[F], F]:
    """Compile with Numba and cache on disk.

    The cache notices changes to a kernel's own file only, so a kernel calls no kernel of another module.
    """
    return cast(Callable[[F], F], numba.njit(cache=True, nogil=True, parallel=parallel, **options))
