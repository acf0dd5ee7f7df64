"""Bytes as text."""

import io
import re
from collections.abc import Iterator
from encodings import search_function
from typing import BinaryIO, TextIO

import polars as pl

from delicious_assets.errors import InputError
from delicious_assets.sources import limits

_BLOCK = limits.MB
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
# Not cp1250: a few Western words are too often mistaken for it.
_WINDOWS = ["cp1252", "cp1251", "cp1253", "cp932"]
_LEGACY = re.compile(r"(iso-8859|windows-|cp|koi8|euc|gb|big5|shift)[\w-]*")
_DECLARED = re.compile(rb"""<(?:\?xml|meta)[^>]*(?:encoding|charset)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


def encoding_of(stream: BinaryIO, named: str | None) -> str:
    """The encoding of a text, judged where it first departs from ASCII. Unicode goes before `named`."""
    import chardet

    chunks = iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b"")
    sample = next((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk), b"")
    as_utf8 = sample.decode(errors="replace")
    if len(sample) - len(as_utf8) > 4 * as_utf8.count("\ufffd"):
        return "utf-8"  # A stray byte must not garble the rest of a file.
    found = chardet.detect(sample, include_encodings=_UNICODE + _WINDOWS, max_bytes=len(sample) + 1)
    encoding = (found["encoding"] or "utf-8").lower()
    return encoding.removesuffix("-sig") if encoding.startswith("utf") else named or encoding


def document(data: bytes, named: str | None = None) -> str:
    """An HTML, XML or JSON document as text."""
    limits.check_document(len(data))
    declared = _DECLARED.search(data[:1024])
    if declared and _LEGACY.fullmatch(name := declared[1].decode().lower()) and search_function(name):
        named = name
    return data.decode(encoding_of(io.BytesIO(data), named), errors="replace").lstrip("\ufeff \t\r\n")


def blocks(stream: TextIO) -> Iterator[str]:
    """The text in whole lines, about a megabyte at a time."""
    while block := stream.read(_BLOCK):
        yield block if block.endswith("\n") else block + line(stream, len(block) - block.rfind("\n") - 1)


def line(stream: TextIO, begun: int = 0) -> str:
    """The rest of a line, of which `begun` characters have been read."""
    rest = stream.readline(limits.LINE - begun + 1)
    if begun + len(rest.removesuffix("\n")) > limits.LINE:
        raise InputError(
            f"a line or a row is longer than the limit of {limits.LINE:,} characters. "
            "Write one row a line, and look for a quotation mark that is not closed"
        )
    return rest


def continuation(stream: TextIO) -> Iterator[str]:
    """Further lines of a row that has begun, up to the limit of one line."""
    size = 0
    while more := line(stream, size):
        yield more
        size = min(size + len(more), limits.LINE)


def matches(block: str, pattern: str) -> bool:
    """Whether a pattern occurs. Polars scans a block many times faster than `re` does."""
    return bool(pl.Series([block]).str.contains(pattern).item())
