"""Caches tslearn's compiled kernels on disk. This is the package's only use of Numba's private names."""

import sys
import warnings
from contextlib import suppress
from functools import cache
from typing import Any


@cache
def load_dtw_path() -> Any:
    """Import and return tslearn's `dtw_path`, with disk caching turned on for its kernels.

    Without the cache it would take seconds to compile in every process.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "h5py not installed")
        from tslearn.metrics import dtw_path

    # The kernels close over one another, so their cache keys hold ids that are random unless we set them.
    for function in tslearn_kernels():
        # The cache only saves time, so it does no harm if a newer Numba or a read-only disk prevents it.
        with suppress(AttributeError, AssertionError, RuntimeError):
            function._set_uuid(f"{function.__module__}.{function.__qualname__}")
            function.enable_caching()
    return dtw_path


def tslearn_kernels() -> set[Any]:
    """Return the Numba-compiled functions of the `tslearn.metrics` modules that have been imported."""
    from numba.extending import is_jitted

    modules = [module for name, module in list(sys.modules.items()) if name.startswith("tslearn.metrics")]
    return {value for module in modules for value in vars(module).values() if is_jitted(value)}
