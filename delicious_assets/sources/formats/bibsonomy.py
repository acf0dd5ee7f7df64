"""BibSonomy's dump: `tas` has the tags of each post, and `bookmark` says which bookmark that post is of."""

import re
from dataclasses import replace
from typing import TextIO

from delicious_assets.compute.engine import sql
from delicious_assets.errors import InputError
from delicious_assets.sources import text
from delicious_assets.sources.file import File
from delicious_assets.sources.records import Part
from delicious_assets.sources.tables import delimited
from delicious_assets.sources.tables.delimited import Cells, Dialect

_FORMAT = "BibSonomy"
_TAS = re.compile(r"[^\t\r\n]{1,200}\t[^\t\r\n]{0,200}\t\d+\t[12]\t\d{4}-\d\d-\d\d[ T]\d\d:")
_NO_BOOKMARKS = "BibSonomy's tas needs its bookmark file. Give a folder that holds both, under those names"


def read(files: dict[str, File]) -> list[Part]:
    """Publications are passed over, as in Cattuto et al."""
    named = {name.partition(".")[0]: file for name, file in files.items()}
    if not any(map(_TAS.match, named["tas"].start.splitlines())):
        if named["tas"].suffix:  # Perhaps a table that happens to be called tas.csv.
            return []
        raise InputError("tas: not in BibSonomy's layout of five cells between tabs. Download it again")
    if "bookmark" not in named:
        raise InputError(_NO_BOOKMARKS)
    tas, bookmarks = _cells(named["tas"], 5), _cells(named["bookmark"], 6)
    if bookmarks.cut_row:
        raise InputError(f"bookmark: ends in the middle of row {bookmarks.cut_row}. Download it again")
    publications = sql("SELECT count(*) FROM tas WHERE c3 = '2'", tas=tas.rows).value()
    rows = sql(
        """
        SELECT row, c0 AS "user", bookmark, c1 AS tag, c4 AS time, fault
        FROM tas LEFT JOIN (SELECT c0 AS post, min(c1) AS bookmark FROM bookmarks GROUP BY c0) ON c2 = post
        WHERE c3 IS DISTINCT FROM '2'
        """,
        tas=tas.numbered(),
        bookmarks=bookmarks.rows,
    )
    titles = sql("SELECT c1 AS bookmark, c3 AS title, c2 AS url FROM bookmarks", bookmarks=bookmarks.rows)
    member = named["tas"].member
    skipped = (f"{member}: tag assignments of publications ({publications:,})",) if publications else ()
    roles = {"user": "1", "tag": "2", "bookmark": "3", "time": "5"}
    posts = Part(_FORMAT, "posts", rows, tas.count - publications, member, cut_row=tas.cut_row, roles=roles)
    return [
        replace(posts, skipped=skipped, encoding=named["tas"].encoding, is_verbatim=True),
        Part(_FORMAT, "titles", titles),
    ]


def refuse_alone(file: File) -> None:
    if _TAS.match(file.start):
        raise InputError(_NO_BOOKMARKS)


def _cells(file: File, width: int) -> Cells:
    with file.blamed():
        return delimited.read(file, Dialect("\t", is_quoted=False, is_lenient=True, repair=_unescape), width)


def _unescape(block: str, stream: TextIO) -> str:
    """Undo mysqldump's escapes. Tabs and line ends inside a cell become spaces."""
    lines, more = [block], text.continuation(stream)
    while _ends_escaped(lines[-1]) and (line := next(more, "")):
        lines.append(line)
    special = {"N": "", "\n": " ", "\t": " ", "0": " "}
    plain = re.sub(r"\\(.)", lambda found: special.get(found[1], found[1]), "".join(lines), flags=re.DOTALL)
    return plain if plain.endswith("\n") else plain + "\n"


def _ends_escaped(lines: str) -> bool:
    body = lines.removesuffix("\n")
    return (len(body) - len(body.rstrip("\\"))) % 2 == 1
