"""Defines the errors that are not bugs, and recognises failures of the machine."""

import errno
import os
import re
from collections.abc import Iterable
from difflib import get_close_matches

# These are matched by their text, since DuckDB, Polars and SQLite pass on no error number.
_MACHINE_FAULT_TEXTS = (
    *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EMFILE)),
    *("database or disk is full", "disk I/O error"),
)
# The text must come before any quotation mark, since other errors quote users' data.
_OUT_OF_MEMORY_PATTERN = re.compile(
    r"[\w.]*(MemoryError|OutOfMemoryException)\b"
    r"|[^'\"\n]*(Out of Memory Error|std::bad_alloc|Cannot allocate memory|can't start new thread"
    r"|failed to map segment from shared object)"
)
OUT_OF_MEMORY = (
    "ran out of memory. No table is harmed. If the machine has memory to spare, raise resources.memory, as "
    "with `delicious run --set resources.memory=16GB`. If the machine or the job has less than that setting, "
    "lower it."
)
"""This ends a sentence that starts with what failed."""


class InputError(Exception):
    """The input or usage is wrong. The message names the file, the place, the cause and the way out."""


class TooLittleData(Exception):
    """The data cannot support an analysis. The message says why, and which setting would change that."""


class RunError(Exception):
    """A step, a crawl or a blocking check failed. Every table is whole."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest known name, or '' if none is close."""
    return "".join(f"Did you mean {close}?" for close in get_close_matches(name, list(known), n=1))


def says_out_of_memory(text: str) -> bool:
    """Tell whether an error that is written as `ClassName: message` is a lack of memory."""
    return bool(_OUT_OF_MEMORY_PATTERN.match(text))


def is_out_of_memory(error: BaseException | None) -> bool:
    """Tell whether a lack of memory lies behind an error, in DuckDB, Python, NumPy or Arrow."""
    while error and not _is_memory_error(error):
        error = error.__cause__ or error.__context__
    return error is not None


def find_machine_fault(error: BaseException | None) -> BaseException | None:
    """Return the error in the chain that reports a lack of disk, memory or file handles or an I/O fault, or
    None.
    """
    while error:
        is_input_error = isinstance(error, InputError)
        if _is_memory_error(error) or (
            not is_input_error and any(t in str(error) for t in _MACHINE_FAULT_TEXTS)
        ):
            return error
        error = error.__context__
    return None


def _is_memory_error(error: BaseException) -> bool:
    """Tell whether this error itself, whatever caused it, reports a lack of memory."""
    text = f"{type(error).__name__}: {error}"
    return isinstance(error, MemoryError) or (not isinstance(error, InputError) and says_out_of_memory(text))
