"""Stops control characters in users' text from reaching the terminal, whichever command prints it."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

# This matches C0 (except tab and newline), DEL, C1, and bidirectional embeddings, overrides and isolates.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Findings put these around right-to-left tags for a browser. They are no part of the tag.
_ISOLATES = re.compile("[\N{FIRST STRONG ISOLATE}\N{POP DIRECTIONAL ISOLATE}]")
# This matches what `click.secho(..., bold=True)` writes for a heading.
_HEADING = re.compile(r"(\x1b\[1m)(.*)(\x1b\[0m\n)")


def replace_controls(text: str) -> str:
    """Replace each control character with U+FFFD and drop bidirectional isolates, for safe printing."""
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
    terminal = _EscapingWriter(sys.stdout.buffer, encoding, "replace", line_buffering=True)
    try:
        with redirect_stdout(terminal):
            yield
    finally:
        terminal.detach()


class _EscapingWriter(io.TextIOWrapper):
    """Wraps standard output and escapes the control characters that are written to it."""

    def write(self, text: str) -> int:
        """Write text with its control characters escaped, except for the codes that make a heading bold."""
        heading = _HEADING.fullmatch(text)
        super().write(
            heading[1] + _escape_controls(heading[2]) + heading[3] if heading else _escape_controls(text)
        )
        return len(text)


def _escape_controls(text: str) -> str:
    """Replace each control character with its Unicode escape, so JSON and TOML parse to the same values."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)
