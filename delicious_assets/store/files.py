"""Files that appear whole or not at all, and hashes that are not taken twice."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

# A file may change again within one tick of its clock, so a hash this fresh is not remembered.
_CLOCK_TICK_NS = 50_000_000


def fingerprint(*values: object) -> str:
    """A short hash of JSON data."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def flush(path: Path) -> None:
    """Make a file's content, or a folder's names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.draft")
    try:
        yield draft
        flush(draft)
        draft.replace(path)
        flush(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace a text file, unless it already says this."""
    if not path.exists() or path.read_bytes() != text.encode():
        with replacing(path) as draft:
            draft.write_bytes(text.encode())


def read_json(path: Path) -> dict[str, str]:
    """A map that we wrote and can do without."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return {}


class Hashes:
    """SHA-256 of files, remembered for as long as the file system says that they are untouched."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._known = read_json(path)
        self._used: dict[str, str] = {}

    def of(self, path: Path) -> str:
        stat = path.stat()
        identity, is_settled = _identity(path, stat), time.time_ns() - stat.st_ctime_ns > _CLOCK_TICK_NS
        digest = self._known.get(identity)
        if digest is None:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        if is_settled:
            self._known[identity] = self._used[identity] = digest
        return digest

    def move(self, draft: Path, path: Path, digest: str) -> None:
        """Rename a file that we have just written and hashed, so that it need not be read again."""
        draft.replace(path)
        identity = _identity(path, path.stat())
        self._known[identity] = self._used[identity] = digest

    def knows(self, path: Path) -> bool:
        """Whether `of` would answer without reading the file."""
        return _identity(path, path.stat()) in self._known

    def matches(self, path: Path, digest: str) -> bool:
        return path.is_file() and self.of(path) == digest

    def save(self) -> None:
        # Other steps save too. If one's entries are lost, those files are only hashed again.
        known = read_json(self._path) | self._known
        # Entries of deleted files pile up, so start afresh once they are most of the list.
        kept = known if len(known) < 10 * len(self._used) + 50_000 else self._used
        write_text(self._path, json.dumps(kept, sort_keys=True))


def _identity(path: Path, stat: os.stat_result) -> str:
    """The same on every machine that mounts the file. Unlike its other times, `ctime` cannot be set back."""
    return fingerprint(str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
