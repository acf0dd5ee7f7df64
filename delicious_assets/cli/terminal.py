"""Keeps users' text from driving the terminal, whichever command prints it."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

# C0 but for tab and newline, DEL, C1, and the bidirectional embeddings, overrides and isolates.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Findings put these around right-to-left tags for a browser. They are no part of the tag.
_ISOLATES = re.compile("[\N{FIRST STRONG ISOLATE}\N{POP DIRECTIONAL ISOLATE}]")
# What `click.secho(..., bold=True)` writes for a heading.
_HEADING = re.compile(r"(\x1b\[1m)(.*)(\x1b\[0m\n)")


def plain(text: str) -> str:
    """Mark the control characters in text that is for reading, wherever it is printed."""
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", _ISOLATES.sub("", text))


@contextmanager
def escaping_controls() -> Iterator[None]:
    """Escape the control characters in standard output if it is a terminal. Files and pipes stay exact."""
    if not (isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.isatty()):
        yield
        return
    sys.stdout.flush()
    # Click would take ASCII for a mistake, and write UTF-8 past the wrapper.
    encoding = "utf-8" if codecs.lookup(sys.stdout.encoding).name == "ascii" else sys.stdout.encoding
    terminal = _Terminal(sys.stdout.buffer, encoding, "replace", line_buffering=True)
    try:
        with redirect_stdout(terminal):
            yield
    finally:
        terminal.detach()


class _Terminal(io.TextIOWrapper):
    def write(self, text: str) -> int:
        heading = _HEADING.fullmatch(text)
        super().write(heading[1] + _escaped(heading[2]) + heading[3] if heading else _escaped(text))
        return len(text)


def _escaped(text: str) -> str:
    """Use the escapes of JSON and TOML, which therefore parse to the same values as before."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)
