"""The formats. Each is a function, listed here, that gives a part or None for a file of another format."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from delicious_assets.sources.file import File
from delicious_assets.sources.formats import (
    bibsonomy,
    csv_exports,
    dumps,
    feed_dump,
    feed_json,
    feeds,
    generic,
    hetrec,
    movielens,
    netscape,
    posts_json,
    posts_xml,
    unknown,
)
from delicious_assets.sources.records import NotData, Part
from delicious_assets.sources.tables import headers, tables_in
from delicious_assets.sources.tables.table import Table

SETS: dict[str, Callable[[dict[str, File]], list[Part]]] = {
    "hetrec": hetrec.read,
    "bibsonomy": bibsonomy.read,
}
"""Files that are read together, by the kinds in `discovery`."""
MARKUP = (feeds.read, posts_xml.read, netscape.read)
TABLES = (movielens.read, csv_exports.read, posts_json.read, feed_json.read, feed_dump.read, generic.read)
HEADERLESS = (dumps.read, bibsonomy.refuse_alone)

# Text that describes a table often quotes its header or its rows.
_PROSE = re.compile(
    r"(readme|licen[cs]e|copying|changelog)([-_. ].*\.txt|\.txt)?|.*\.(md|rst|py|r|sql|toml|ipynb)"
)
_Given = TypeVar("_Given", File, Table)


def read(file: File) -> list[Part]:
    """The parts of a file, in the first format that recognises it."""
    if _PROSE.fullmatch(file.name.lower()):
        raise NotData("is text or code by its name. If it holds posts, rename it")
    parts = (
        _first(MARKUP, [file])
        or _first(TABLES, tables_in(file))
        or _first(HEADERLESS, [file])
        or _first(TABLES, headers.numbered(file))
    )
    if not parts:
        raise unknown.error_for(file)
    return parts


def _first(formats: Iterable[Callable[[_Given], Part | None]], given: list[_Given]) -> list[Part]:
    found = (next(filter(None, (format(item) for format in formats)), None) for item in given)
    return [part for part in found if part]
