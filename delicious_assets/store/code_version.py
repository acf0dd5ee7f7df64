"""Versions of code, taken from the code itself so that none can be forgotten."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

import grimp

from delicious_assets.store.files import fingerprint

_PACKAGE = "delicious_assets"
_ROOT = Path(__file__).parents[2]
_NUMERICAL = ("duckdb", "polars", "numpy", "scipy", "numba", "scikit-learn", "tslearn", "igraph")
_PARSERS = ("chardet", "lxml", "openpyxl", "pyarrow")


@cache
def code_version(module: str) -> str:
    """A hash of a module, all that it imports from this package, and the libraries that compute."""
    seen, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name in seen or name not in _graph().modules:
            continue
        seen.add(name)
        waiting += _graph().find_modules_directly_imported_by(name)
    return fingerprint({name: _source_hash(name) for name in seen}, library_versions())


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _NUMERICAL + _PARSERS}


@cache
def _graph() -> grimp.ImportGraph:
    return grimp.build_graph(_PACKAGE, cache_dir=None)


@cache
def _source_hash(module: str) -> str:
    path = _ROOT.joinpath(*module.split("."))
    if path.is_dir():
        # A package may find its modules by listing them, and may hold templates.
        files = sorted(file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    else:
        files = [path.with_suffix(".py")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
