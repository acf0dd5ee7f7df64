"""Read text in blocks of whole lines, refusing lines that are longer than the limit."""

from collections.abc import Iterator
from typing import TextIO

import polars as pl

from delicious_assets.errors import InputError
from delicious_assets.sources import limits

# Each block is scanned several times, which is quickest while it fits the processor's cache.
_BLOCK = limits.MB // 2


def read_blocks(stream: TextIO) -> Iterator[str]:
    """Yield a stream's text in blocks that end at line ends."""
    while block := stream.read(_BLOCK):
        yield block if block.endswith("\n") else block + read_line(stream, len(block) - block.rfind("\n") - 1)


def read_line(stream: TextIO, already_read: int = 0) -> str:
    """Read the rest of a line. Raise InputError if it is too long, counting the characters already read."""
    rest = stream.readline(limits.LINE_LENGTH - already_read + 1)
    if already_read + len(rest.removesuffix("\n")) > limits.LINE_LENGTH:
        raise InputError(
            f"a line or a row is longer than the limit of {limits.LINE_LENGTH:,} characters. "
            "Write one row a line, and look for a quotation mark that is not closed"
        )
    return rest


def continuation_lines(stream: TextIO) -> Iterator[str]:
    """Yield further lines of an unfinished row. Raise InputError once they total more than a line's limit."""
    size = 0
    while more := read_line(stream, size):
        yield more
        size = min(size + len(more), limits.LINE_LENGTH)


def contains_pattern(block: str, pattern: str) -> bool:
    """Tell whether a regex occurs in a block of text. Polars scans it many times faster than `re` does."""
    return bool(pl.Series([block]).str.contains(pattern).item())
