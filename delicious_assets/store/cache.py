"""The one cache of a study, for work that a later run or another process can reuse.

An entry is a folder, named after a hash of everything that decides its content. It is written under a lock
and appears whole. It counts only while its files match the hashes in its seal, so damage is a cache miss.
"""

import json
import shutil
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Literal, TypeAlias
from uuid import uuid4

from delicious_assets.store import workers
from delicious_assets.store.files import Hashes, read_json
from delicious_assets.store.locks import LockTaken, locked

Kind: TypeAlias = Literal["readings", "merged", "steps", "pieces"]
"""Parsed sources, merged sources, work inside steps, and the pieces of a step that workers share."""
Writer: TypeAlias = Callable[[Path], str | None]
"""Fills an empty folder. It returns a name only if the entry turns out to belong under another name."""

_SEAL = "seal.json"


class Cache:
    """The cache's entries, each known by its kind and its name."""

    def __init__(self, folder: Path, locks: Path, hashes: Hashes) -> None:
        self._folder, self._locks, self._hashes = folder, locks, hashes

    def path(self, kind: Kind, name: str) -> Path:
        """Return the folder of an entry, whether it exists or not."""
        return self._folder / kind / name

    def has(self, kind: Kind, name: str) -> bool:
        """Return whether an entry exists and is undamaged."""
        folder = self.path(kind, name)
        seal = read_json(folder / _SEAL)
        return bool(seal) and all(self._hashes.matches(folder / file, hash) for file, hash in seal.items())

    def names(self, kind: Kind) -> list[str]:
        """List the names of the folders of one kind."""
        return sorted(folder.name for folder in (self._folder / kind).glob("*"))

    def get(self, kind: Kind, name: str, write: Writer, *, wait: bool = True) -> Path:
        """Return an entry's folder, and call `write` first if there is no such entry.

        If another process is writing the entry, wait for it or, without `wait`, raise `LockTaken`.
        """
        if not self.has(kind, name):
            with locked(lock := self._locks / f"{kind}-{name}", wait=wait):
                try:
                    name = name if self.has(kind, name) else self._write(kind, name, write)
                finally:
                    lock.unlink(missing_ok=True)
        return self.path(kind, name)

    def get_shared(self, kind: Kind, writers: Mapping[str, Writer]) -> list[Path]:
        """Return several entries' folders, while a cluster's idle workers may write some of them.

        Each process writes the entries that nobody has locked. So the step's owner needs no worker, and
        writes the entry of one that dies. A worker that is only assisting stops here.
        """
        folders = {}
        for name, write in writers.items():
            try:
                folders[name] = self.get(kind, name, write, wait=False)
            except LockTaken:
                continue
        workers.stop_if_assisting()
        return [folders.get(name) or self.get(kind, name, write) for name, write in writers.items()]

    def delete(self, kind: Kind, name: str) -> None:
        """Delete an entry, if it exists."""
        shutil.rmtree(self.path(kind, name), ignore_errors=True)

    def keep_only(self, kind: Kind, names: Collection[str]) -> None:
        """Delete every other entry of this kind. The caller must hold the study's lock exclusively."""
        for name in set(self.names(kind)) - set(names):
            self.delete(kind, name)

    def _write(self, kind: Kind, name: str, write: Writer) -> str:
        """Fill a draft folder, seal it, and rename it into place. Return the entry's final name."""
        draft = self.path(kind, f"draft-{uuid4().hex}")
        draft.mkdir(parents=True)
        try:
            name = write(draft) or name
            if not self.has(kind, name):
                seal = {file.name: self._hashes.of(file) for file in draft.iterdir()}
                (draft / _SEAL).write_text(json.dumps(seal))
                self.delete(kind, name)
                draft.rename(self.path(kind, name))
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return name
