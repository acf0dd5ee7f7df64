"""Read SNAP and KONECT edge lists, which have comments and then two ids, an optional weight and a time."""

import re

from delicious_assets.errors import InputError
from delicious_assets.sources.file import File
from delicious_assets.sources.formats import generic
from delicious_assets.sources.records import Part
from delicious_assets.sources.tables import headers
from delicious_assets.sources.tables.layouts import Layout

_NETWORK_WORDS = re.compile(r"\b(graph|network|edges?|nodes?|fromnodeid|a?sym|bip)\b")
_TIME_SINCE_1995 = re.compile(r"(79|[89]\d|1\d\d)\d{7}(\.\d*)?$|\d{4}-\d\d-\d\d")


def read(file: File) -> list[Part]:
    """Read an edge list as follows. Return no parts unless the file's opening comments describe a network."""
    comments = " ".join(headers.leading_comments(file)).lower().strip()
    if not _NETWORK_WORDS.search(comments) or file.options.columns.bookmark or "matrixmarket" in comments:
        return []
    # The last comment may name the columns, but a header below the comments makes it an ordinary table.
    if any(not table.names[0].startswith(("#", "%")) for table in headers.with_known_header(file)):
        return []
    tables = headers.without_known_header(file, is_numbered=True)
    if not tables or len(tables[0].names) > 4:
        return []
    if re.match(r"%\s*bip\b", comments):
        raise InputError(
            "is a network of two kinds of node, so holds no follows. If its rows are posts, give their "
            "columns by number: --set columns.user=1, columns.bookmark=2 and columns.time=4"
        )
    table = tables[0]
    roles = {"fan": "1", "followed": "2"}
    for position in range(2, len(table.names)):
        roles.setdefault(
            "time" if table.fraction(position, _TIME_SINCE_1995.match) > 0.5 else "weight", str(position + 1)
        )
    if re.search(r"^%\s*sym\b|undirected", comments):
        roles["direction"] = "1 => 'undirected'"
    format = "KONECT edge list" if comments.startswith("%") else "SNAP edge list"
    return generic.read(table, Layout(format, "", roles, "follows"))
