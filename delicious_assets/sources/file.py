"""Describe one unpacked input file, and name it in the errors that reading it raises."""

import codecs
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any
from uuid import uuid4

import duckdb

from delicious_assets.compute.engine import Query
from delicious_assets.errors import InputError
from delicious_assets.sources import decoding, limits
from delicious_assets.sources.file_groups import FileGroup
from delicious_assets.sources.owners import stem
from delicious_assets.sources.records import ReadOptions

_HEAD_BYTES = 256 * 1024
_ERRORS_UNRELATED_TO_INPUT = (
    duckdb.OutOfMemoryException,
    duckdb.InterruptException,
    duckdb.BinderException,
    duckdb.ParserException,
)


@dataclass(frozen=True)
class File:
    """This is a file to read. `name` is its original name, while `path` may be an unpacked copy."""

    path: Path
    name: str
    member: str | None
    """This is its path within a data set or an archive, if it is in one."""
    options: ReadOptions
    scratch: Path
    named_after: str | None = None
    """This is the owner's name, taken from a folder or an archive when the file's own name gives none."""
    origin: Path | None = None
    """This is the path of its source, as a command would name it."""
    source_id: int = 0
    """This number marks the rows of its source, among those of others."""
    group: FileGroup = field(default_factory=FileGroup, compare=False)

    @cached_property
    def head(self) -> bytes:
        """Return the first 256 KB of the file."""
        with self.path.open("rb") as stream:
            return stream.read(_HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        """Detect the file's text encoding. Raise InputError if it is uncertain."""
        with self.path.open("rb") as stream:
            return decoding.detect_encoding(
                stream, decoding.declared_encoding(self.head) or self.options.columns.encoding
            )

    @cached_property
    def head_text(self) -> str:
        """Return the start of the file as text, for detecting its format. It is empty for a binary file."""
        is_wide = self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in self.head[:2]
        if b"\0" in self.head[:16] and not is_wide:
            return ""
        try:
            encoding = self.encoding
        except InputError:  # An uncertain encoding matters only if the file turns out to hold posts.
            encoding = decoding.WESTERN
        return self.head.decode(encoding, errors="replace").lstrip("\ufeff")

    @property
    def suffix(self) -> str:
        """Return the extension of the original name, in lower case."""
        return PurePath(self.name).suffix.lower()

    @property
    def owner(self) -> str:
        """Return the user for posts that name none, from the settings, the folder or the file name."""
        return self.options.columns.user_name or self.named_after or stem(self.name)

    def read_text(self) -> str:
        """Return the whole text, within the size limit for formats that are parsed in memory."""
        limits.check_document_size(self.path.stat().st_size)
        return decoding.decode_document(self.path.read_bytes(), self.encoding)

    def new_scratch_path(self) -> Path:
        """Return an unused path for a scratch file, which is removed once the source has been read."""
        return self.scratch / uuid4().hex

    def ask(self, question: Query, *, limit: int | None = None) -> list[tuple[Any, ...]]:
        """Run a query whose first column is `source_id`, and return this file's rows without that column."""
        return self.group.ask(self, question, limit=limit)

    def naming_errors(self) -> AbstractContextManager[None]:
        """Return a context that prefixes input errors with this file's path in its archive or set."""
        return errors_prefixed_with(self.member)


@contextmanager
def errors_prefixed_with(name: str | None) -> Iterator[None]:
    """Turn decoding, I/O and DuckDB errors in the block into InputErrors, and prefix all with `name`."""
    prefix = f"{name}: " if name else ""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{prefix}{error}") from None
    except UnicodeError:
        raise InputError(
            f"{prefix}the text is cut short or not in one encoding. "
            "Save it as UTF-8, or name its encoding with --set columns.encoding=cp1252"
        ) from None
    except OSError as error:
        raise InputError(f"{prefix}cannot be read: {error.strerror or error}") from None
    except _ERRORS_UNRELATED_TO_INPUT:
        raise
    except duckdb.Error as error:
        # Later lines quote the row, which may be private.
        cause = str(error).splitlines()[0][:200]
        raise InputError(f"{prefix}cannot be read, so is probably truncated or damaged ({cause})") from None
