"""Keeps numerical libraries on one thread, so that no sum depends on the number of cores.

The cores are used across folds and blocks instead.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from threadpoolctl import threadpool_limits


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread, and ignore warnings, inside a `with` block."""
    import_module("sklearn.svm")  # Only libraries that are already loaded can be limited.
    # scikit-learn swaps the process's warning filters as it fits. In threads that loses the caller's
    # filters and sets off a false warning of its own.
    with threadpool_limits(1), warnings.catch_warnings(record=True, action="ignore"):
        yield
