"""Parse XML safely, without expanding entities or following external references."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from lxml import etree

from delicious_assets.errors import InputError
from delicious_assets.sources import limits
from delicious_assets.sources.file import File

Element: TypeAlias = etree._Element

# This skips white space, declarations, comments and a DOCTYPE, and captures the first element's name.
_ROOT = re.compile(
    r"(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?(\w+)", re.DOTALL
)
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_CONTROLS_TO_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
# This matches hexadecimal and decimal references to control characters, surrogates, U+FFFE and U+FFFF.
# Line breaks are ruled out first, for speed: a dump has several in every row.
_FORBIDDEN_REFERENCE = re.compile(
    rb"&#(?!x[AD];)(?i:x0{0,8}(?:[0-8bcef]|1[0-9a-f]|d[89a-f][0-9a-f]{2}|fff[ef])"
    rb"|0{0,8}(?:[0-8]|1[124-9]|2\d|3[01]|6553[45]"
    rb"|5529[6-9]|55[3-9]\d\d|56\d{3}|57[0-2]\d\d|573[0-3]\d|5734[0-3]));"
)
_BLOCK, _LONGEST_REFERENCE = 64 * 1024, 16


def root_name(text: str) -> str | None:
    """Return the name of the root element, without its prefix, given the start of a document."""
    found = _ROOT.match(text)
    return found[1] if found else None


def parse_xml(text: str) -> Element:
    """Parse a whole XML document and return its root element."""
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, load_dtd=False)
    with _guard_parsing(text):
        return etree.fromstring(_without_forbidden_characters(text.encode()), parser)


def stream_elements(file: File, name: str) -> Iterator[Element]:
    """Yield the elements with one name from a file of any size.

    Each is cleared when the next is requested.
    """
    options: dict[str, Any] = {"encoding": "utf-8", "resolve_entities": False, "no_network": True}
    parser = etree.XMLPullParser(tag=name, **options)
    with _guard_parsing(file.head_text):
        for block in _blocks(file):
            parser.feed(_without_forbidden_characters(block.encode()))
            events: Iterator[Any] = parser.read_events()
            for _, element in events:
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        parser.close()


def _blocks(file: File) -> Iterator[str]:
    """Yield the text in blocks that never end inside a character reference."""
    held = ""
    with file.path.open(encoding=file.encoding) as text:
        while more := text.read(_BLOCK):
            block = held + more
            cut = block.rfind("&", -_LONGEST_REFERENCE)
            block, held = (block[:cut], block[cut:]) if cut >= 0 else (block, "")
            yield block
    yield held


def _without_forbidden_characters(document: bytes) -> bytes:
    """Replace by a space each character that XML 1.0 forbids. Real exports and dumps hold them."""
    return _FORBIDDEN_REFERENCE.sub(b" ", document.translate(_CONTROLS_TO_SPACES))


@contextmanager
def _guard_parsing(head_text: str) -> Iterator[None]:
    """Refuse a document that declares entities, and turn XML syntax errors in the block into InputErrors."""
    prolog = _ROOT.match(head_text)
    if "<!ENTITY" in (prolog[0] if prolog else head_text):
        raise InputError("declares XML entities, which are never expanded. Remove its DOCTYPE")
    try:
        yield
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in str(error):
            raise InputError(limits.TOO_DEEP) from None
        cause = str(error.msg).replace("\n", " ")[:200]
        raise InputError(f"is not valid XML, so may be truncated ({cause}). Export it again") from None
