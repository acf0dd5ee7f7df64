"""Keeps what depends on the installed code alone beside its bytecode, as Python and Numba do."""

import json
from collections.abc import Callable
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

from delicious_assets.store.files import read_json, write_text


def precompiled(source: Path, purpose: str, key: str, make: Callable[[], dict[str, str]]) -> dict[str, str]:
    """Return what `make` gives, calling it only if nothing was kept for this source file under `key`.

    Where the package's folder cannot be written, every process calls it.
    """
    file = Path(cache_from_source(str(source))).with_suffix(f".{purpose}.json")
    kept = read_json(file)
    if kept.get("key") != key:
        kept = make() | {"key": key}
        with suppress(OSError):
            write_text(file, json.dumps(kept), is_durable=False)
    return kept
