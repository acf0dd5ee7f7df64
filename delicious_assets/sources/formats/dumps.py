"""Read research dumps that have no header, recognising each by the shape of its lines."""

import re
from dataclasses import replace
from typing import NamedTuple

from delicious_assets.sources import limits
from delicious_assets.sources.file import File
from delicious_assets.sources.records import NotData, Part
from delicious_assets.sources.tables import delimited
from delicious_assets.sources.tables.delimited import Dialect

_TIME = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d"
# Only this fraction of the first lines must match, because real dumps have incomplete lines.
_MIN_MATCHING_FRACTION = 0.2


class _Dump(NamedTuple):
    """This describes a dump: a regex for a `line`, its `roles`, and the SQL that selects `columns`."""

    format: str
    line: str
    delimiter: str
    roles: str
    columns: str


_DUMPS = (
    _Dump(
        "PINTS",
        # A log has the same shape.
        rf"{_TIME}\t(?!(?:DEBUG|INFO|WARN|WARNING|ERROR)\t)[^\t]+\t[^\t]+\t[^\t]*\t*",
        "\t",
        "time user bookmark tag",
        'c0 AS time, c1 AS "user", c2 AS bookmark, c3 AS tag, fault',
    ),
    _Dump(
        "CiteULike",
        rf"\d+\|[^|]+\|{_TIME}[^|]*\|[^|]*\|*",
        "|",
        "bookmark user time tag",
        "c0 AS bookmark, c1 AS \"user\", c2 AS time, nullif(c3, 'no-tag') AS tag, fault",
    ),
    _Dump(
        "TagRec",
        r'"[^"]+";"[^"]+";"\d{9,13}";".*',
        # TagRec does not escape quotes. Any number of fields may follow the tags.
        '";"',
        "user bookmark time tags",
        """c0[2:] AS "user", c1 AS bookmark, c2 AS time, nullif(fault, 'more cells than columns') AS fault,
        string_split(if(c4 IS NULL, regexp_replace(c3, '";?\\s*$', ''), c3), ',') AS tags""",
    ),
    _Dump(
        "MovieLens",
        r"\d+::\d+::.*::\d{9,10}",
        "::",
        "user bookmark tag time",
        'c0 AS "user", c1 AS bookmark, c2 AS tag, c3 AS time, fault',
    ),
    _Dump(
        "MovieLens",
        r"\d+::.*\(\d{4}\)::[^:]*",
        "::",
        "bookmark title",
        "c0 AS bookmark, c1 AS title, NULL::VARCHAR AS url",
    ),
)


def read(file: File) -> Part | None:
    """Read a PINTS, CiteULike, TagRec or MovieLens dump, or return None for any other file."""
    lines = [line for line in re.split(r"[\r\n]+", file.head_text)[: limits.HEADER_ROWS] if line.strip()]
    if lines and all(re.fullmatch(r"\d+::\d+::\d(\.\d)?::\d+", line) for line in lines):
        raise NotData("holds MovieLens's ratings, which are not posts. Give its tags.dat")
    for dump in _DUMPS:
        fitting = sum(bool(re.fullmatch(dump.line, line)) for line in lines)
        if fitting and fitting / len(lines) >= _MIN_MATCHING_FRACTION:
            cells = delimited.read(file, Dialect(dump.delimiter, is_quoted=False, is_lenient=True), 4)
            roles = {role: str(number) for number, role in enumerate(dump.roles.split(), 1)}
            part = cells.to_part(dump.format, "posts" if "user" in roles else "titles", dump.columns)
            return replace(part, roles=roles, is_verbatim=True)
    return None
