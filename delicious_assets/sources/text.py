"""Bytes as text."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from delicious_assets.errors import InputError
from delicious_assets.sources import limits

_BLOCK = limits.MB
_USUAL = ["utf_8", "utf_16", "utf_16_le", "utf_16_be"]


def encoding_of(path: Path, named: str | None) -> str:
    """The file's encoding, judged where it first departs from ASCII."""
    from charset_normalizer import from_bytes

    with path.open("rb") as stream:
        chunks = iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b"")
        sample = b"".join(islice((c for c in chunks if not c.isascii() or b"\0" in c), 1))
    best = from_bytes(sample, cp_isolation=[*_USUAL, named or "cp1252"], threshold=1e9).best()
    return best.encoding if best else "utf_8"


def blocks(stream: TextIO) -> Iterator[str]:
    """The text in whole lines, about a megabyte at a time."""
    while block := stream.read(_BLOCK):
        yield block if block.endswith("\n") else block + line(stream, len(block) - block.rfind("\n") - 1)


def line(stream: TextIO, begun: int = 0) -> str:
    """The rest of a line, of which `begun` characters have been read."""
    rest = stream.readline(limits.LINE - begun + 1)
    if begun + len(rest.removesuffix("\n")) > limits.LINE:
        raise InputError(
            f"a line is longer than the limit of {limits.LINE:,} characters. Write one row a line"
        )
    return rest
