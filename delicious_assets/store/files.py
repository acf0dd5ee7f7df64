"""Writes files so that they appear whole or not at all, and remembers files' hashes."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from uuid import uuid4

# A file may change again within one tick of its clock, so a hash this fresh is not remembered.
_CLOCK_TICK_NS = 50_000_000
_OWNER_ONLY = 0o600


def fingerprint(*values: object) -> str:
    """Return a short hash of JSON data."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def flush(path: Path) -> None:
    """Make a file's content, or a folder's names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path, *, is_secret: bool = False, is_durable: bool = True) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds.

    is_secret: only the file's owner may read it, from the moment that it is created.
    is_durable: whether to wait until the file would survive a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.draft")
    try:
        if is_secret:
            draft.touch(_OWNER_ONLY)
        yield draft
        if is_durable:
            flush(draft)
        draft.replace(path)
        if is_durable:
            flush(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str, *, is_secret: bool = False, is_durable: bool = True) -> None:
    """Replace a text file, unless it already has this text and, if it `is_secret`, is its owner's alone."""
    if not path.exists() or path.read_bytes() != text.encode() or (is_secret and not is_owner_only(path)):
        with replacing(path, is_secret=is_secret, is_durable=is_durable) as draft:
            draft.write_bytes(text.encode())


def is_owner_only(path: Path) -> bool:
    """Return whether the file exists, and nobody but its owner may read or write it."""
    return path.exists() and not path.stat().st_mode & 0o077


def read_json(path: Path) -> dict[str, str]:
    """Read a JSON object that we wrote and can do without. Return {} if it is missing or damaged."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return {}


class Hashes:
    """The SHA-256 of files, each remembered for as long as the file system says that it is untouched."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._used: dict[str, str] = {}
        self._has_news = False

    @cached_property
    def _known(self) -> dict[str, str]:
        """The hashes by `_stat_key`, as earlier processes saved them and as this one has added."""
        return read_json(self._path)

    def of(self, path: Path) -> str:
        """Return a file's SHA-256, reading the file only if it has changed."""
        stat = path.stat()
        identity, is_settled = _stat_key(path, stat), time.time_ns() - stat.st_ctime_ns > _CLOCK_TICK_NS
        digest = self._known.get(identity)
        if digest is None:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        if is_settled:
            self._remember(identity, digest)
        return digest

    def move(self, draft: Path, path: Path, digest: str) -> None:
        """Rename a file that we have just written and hashed, so that it need not be read again."""
        draft.replace(path)
        self._remember(_stat_key(path, path.stat()), digest)

    def _remember(self, identity: str, digest: str) -> None:
        """Keep a file's hash, to be saved if it is new."""
        self._has_news |= identity not in self._known
        self._known[identity] = self._used[identity] = digest

    def knows(self, path: Path) -> bool:
        """Return whether a file's hash is known without reading the file."""
        return _stat_key(path, path.stat()) in self._known

    def matches(self, path: Path, digest: str) -> bool:
        """Return whether a file exists and has this hash."""
        return path.is_file() and self.of(path) == digest

    def save(self) -> None:
        """Write the remembered hashes to disk, for later processes."""
        if not self._has_news:
            return
        # Other steps save too. If one's entries are lost, those files are only hashed again.
        known = read_json(self._path) | self._known
        # Entries of deleted files pile up, so start afresh once they are most of the list.
        kept = known if len(known) < 10 * len(self._used) + 50_000 else self._used
        write_text(self._path, json.dumps(kept), is_durable=False)
        self._has_news = False


def _stat_key(path: Path, stat: os.stat_result) -> str:
    """Return a key that changes whenever a file does, and is the same on every machine.

    It includes `ctime`, which unlike a file's other times cannot be set back.
    """
    return fingerprint(str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
