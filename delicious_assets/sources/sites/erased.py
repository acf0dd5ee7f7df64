"""Records the people who were erased from a study, so that later crawls leave them out."""

import os
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path


class ErasedNames:
    """Holds the set of erased names, as hashes in a hidden file beside the crawls' folders."""

    def __init__(self, crawls: Path) -> None:
        self._file = crawls / ".erased"
        self._hashes = set(self._file.read_text().split()) if self._file.exists() else set()

    def __contains__(self, name: str | None) -> bool:
        """Tell whether a user id or handle has been erased."""
        return bool(self._hashes and name and _hash_name(name) in self._hashes)

    def add(self, names: Iterable[str]) -> None:
        """Add names to the set, and flush their hashes to disk."""
        new = set(map(_hash_name, names)) - self._hashes
        self._file.parent.mkdir(exist_ok=True)
        with self._file.open("a") as file:
            file.writelines(f"\n{digest}" for digest in sorted(new))
            file.flush()
            os.fsync(file.fileno())
        self._hashes |= new


def _hash_name(name: str) -> str:
    """Return the SHA-256 digest of a name, in hexadecimal."""
    return sha256(name.encode(errors="replace")).hexdigest()
