"""Detect a file's format and read it. Each format's reader returns nothing for a file of another format.

Tables are told apart by the data in `tables/layouts.py`.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from delicious_assets.sources.file import File
from delicious_assets.sources.formats import (
    bibsonomy,
    bluesky,
    crawled_messages,
    dumps,
    edge_lists,
    feeds,
    generic,
    hetrec,
    netscape,
    posts_xml,
    stack_exchange,
    unknown,
    x_archive,
)
from delicious_assets.sources.records import NotData, Part
from delicious_assets.sources.tables import find_tables, headers

FILE_SET_READERS: dict[str, Callable[[dict[str, File]], list[Part]]] = {
    "hetrec": hetrec.read,
    "bibsonomy": bibsonomy.read,
}
"""These readers take the files of a data set together. The keys are the kinds that `discovery` finds."""

# Text that describes a table often quotes its header or its rows.
_PROSE = re.compile(
    r"(readme|licen[cs]e|copying|changelog)([-_. ].*\.txt|\.txt)?|.*\.(md|rst|py|r|sql|toml|ipynb)"
)


def read(file: File) -> list[Part]:
    """Read a file into parts, and note its encoding on each. Documentation and code raise NotData."""
    if _PROSE.fullmatch(file.name.lower()):
        raise NotData("is text or code by its name. If it holds posts, rename it")
    parts = _try_formats(file)
    is_text = not file.head.startswith((b"PAR1", b"PK\3\4"))
    return [replace(part, encoding=file.encoding) for part in parts] if is_text else parts


def _try_formats(file: File) -> list[Part]:
    """Return the parts from the first format that recognises a file, or raise an error that explains."""
    if parts := stack_exchange.read(file) or x_archive.read(file) or edge_lists.read(file):
        return parts
    if parts := crawled_messages.read(file) or bluesky.read(file):
        return parts
    if part := feeds.read(file) or posts_xml.read(file) or netscape.read(file):
        return [part]
    if not (tables := find_tables(file)):
        if part := dumps.read(file):
            return [part]
        bibsonomy.refuse_lone_tas(file)
        tables = (
            headers.without_known_header(file)
            if not file.head_text.lstrip().startswith(("<", '{"', "{\n"))
            else []
        )
    if parts := [part for table in tables for part in generic.read(table)]:
        return parts
    raise unknown.unrecognized_file_error(file, tables)
