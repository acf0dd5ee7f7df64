"""Unpack compressed files and archives into scratch files with generated names, within the size limits."""

import bz2
import gzip
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from delicious_assets.errors import InputError
from delicious_assets.sources import limits
from delicious_assets.sources.discovery import is_hidden, unpacked_name
from delicious_assets.sources.file import File

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Dumps of Reddit and others are packed with the longest window, of 2 GB.
_ZSTD: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_OPENER_BY_MAGIC: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[P-_]\*M\x18": lambda path: zstd.open(path, options=_ZSTD),
}
# zipfile raises RuntimeError for a password, and its subclass NotImplementedError for a rare method.
_DAMAGE_ERRORS = (EOFError, OSError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zstd.ZstdError)
_OFFICE_MEMBERS = {"[Content_Types].xml", "META-INF/manifest.xml"}


class Unpacker:
    """An unpacker extracts one source, counting all its nested archives against the same limits."""

    def __init__(self, packed_bytes: int) -> None:
        by_ratio = max(limits.UNPACKED_ALWAYS, packed_bytes * limits.UNPACKED_RATIO)
        self._limit = min(limits.UNPACKED_BYTES, by_ratio)
        self._bytes = 0
        self._members = 0

    def files(self, file: File, depth: int = 0) -> Iterator[File]:
        """Unpack `file` recursively and yield the plain files in it, or itself if it is not packed."""
        with file.naming_errors():
            try:
                inside = self._unpack_one_level(file)
            except (*_DAMAGE_ERRORS, zipfile.BadZipFile, tarfile.TarError) as error:
                raise InputError(
                    f"cannot be unpacked, so is probably truncated or damaged ({error}). "
                    "Download or pack it again"
                ) from None
            if inside is not None and depth >= limits.ARCHIVE_DEPTH:
                raise InputError(f"packed more than {depth} levels deep, which is the limit. Unpack it first")
        if inside is None:
            yield file
        for member in _without_studies(inside or []):
            yield from self.files(member, depth + 1)

    def _unpack_one_level(self, file: File) -> list[File] | None:
        """Decompress or extract a file once, or return None if it is not packed or is an office document."""
        for magic, opener in _OPENER_BY_MAGIC.items():
            if re.match(magic, file.head):
                with opener(file.path) as stream:
                    return [
                        replace(file, path=self._copy_to_scratch(stream, file), name=unpacked_name(file.name))
                    ]
        if file.head.startswith((b"PK\3\4", b"PK\5\6")):
            with zipfile.ZipFile(file.path) as archive:
                if _OFFICE_MEMBERS & set(archive.namelist()):
                    return None
                entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
                self._check_limits(sum(entry.file_size for entry in entries), len(entries))
                return self._extract(file, ((entry.filename, archive.open(entry)) for entry in entries))
        if file.head[257:263] in (b"ustar\0", b"ustar "):
            with tarfile.open(file.path, "r:") as tar:
                return self._extract(
                    file, ((m.name, tar.extractfile(m) if m.isfile() else None) for m in tar)
                )
        if file.head.startswith(b"7z\xbc\xaf\x27\x1c"):
            return self._extract_7z(file)
        return None

    def _extract_7z(self, archive: File) -> list[File]:
        """Extract the visible members of a 7z archive into scratch files, sorted by name."""
        import py7zr

        writers = _ScratchWriterFactory(archive)
        try:
            with archive.path.open("rb") as stream, py7zr.SevenZipFile(stream) as packed:
                entries = [entry for entry in packed.list() if entry.is_file]
                # py7zr writes no more than an entry declares.
                self._bytes += sum(entry.uncompressed for entry in entries)
                self._members += len(entries)
                self._check_limits()
                packed.extract(targets=[entry.filename for entry in entries], factory=cast(Any, writers))
        except (InputError, OSError):
            raise
        except Exception as error:  # Its codecs and its parser raise classes of every kind.
            raise ValueError(type(error).__name__) from None
        return sorted(writers.members, key=lambda file: str(file.member))

    def _extract(self, archive: File, entries: Iterator[tuple[str, IO[bytes] | None]]) -> list[File]:
        """Copy an archive's visible entries (names and streams) into scratch files, sorted by name."""
        found = []
        for name, stream in entries:
            self._members += 1
            self._check_limits()
            if stream and (member := _member_file(archive, name)):
                with stream:
                    found.append(replace(member, path=self._copy_to_scratch(stream, archive)))
        return sorted(found, key=lambda file: str(file.member))

    def _copy_to_scratch(self, stream: IO[bytes], packed: File) -> Path:
        """Copy a stream into a new scratch file, within the size limit, and return its path."""
        path = packed.new_scratch_path()
        with path.open("wb") as out:
            while block := stream.read(limits.MB):
                self._bytes += out.write(block)
                self._check_limits()
        return path

    def _check_limits(self, more_bytes: int = 0, more_members: int = 0) -> None:
        """Raise InputError if the bytes or members unpacked so far, plus those given, exceed the limits."""
        if self._bytes + more_bytes > self._limit:
            raise InputError(
                f"unpacks to more than {self._limit // limits.MB:,} MB, the limit for a file of its size. "
                "If it is real data, unpack it first"
            )
        if self._members + more_members > limits.MEMBERS:
            raise InputError(f"holds more than the limit of {limits.MEMBERS:,} files. Unpack it first")


class _ScratchWriterFactory:
    """This factory gives py7zr a scratch file for each member of an archive, and records the members."""

    def __init__(self, archive: File) -> None:
        self._archive = archive
        self.members: list[File] = []

    def create(self, name: str) -> IO[bytes]:
        """Open a scratch file for a member, and record the member unless it is hidden."""
        path = self._archive.new_scratch_path()
        if member := _member_file(self._archive, name):
            self.members.append(replace(member, path=path))
        return path.open("wb")


def _member_file(archive: File, name: str) -> File | None:
    """Describe an archive member as a File whose `path` the caller must set. Return None if it is hidden."""
    path = PurePosixPath(name.replace("\\", "/").encode(errors="replace").decode())
    if any(is_hidden(part) for part in path.parts if part != ".."):
        return None
    return replace(
        archive, name=path.name, member=f"{archive.member}/{path}" if archive.member else str(path)
    )


def _without_studies(members: list[File]) -> list[File]:
    """Drop the members that lie inside a study's folder, since a study is never a source for another.

    Its study.toml is kept, so that it is listed as skipped.
    """
    studies = {PurePosixPath(file.member or "").parent for file in members if file.name == "study.toml"}
    return [
        file
        for file in members
        if file.name == "study.toml" or studies.isdisjoint(PurePosixPath(file.member or "").parents)
    ]
