"""Read BibSonomy's dump, in which `tas` has each post's tags and `bookmark` has each post's bookmark."""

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
    """Read the dump's files into posts and titles. Publications are skipped, as in Cattuto et al."""
    by_stem = {name.partition(".")[0]: file for name, file in files.items()}
    if not any(map(_TAS.match, by_stem["tas"].head_text.splitlines())):
        if by_stem["tas"].suffix:  # Perhaps a table that happens to be called tas.csv.
            return []
        raise InputError("tas: not in BibSonomy's layout of five cells between tabs. Download it again")
    if "bookmark" not in by_stem:
        raise InputError(_NO_BOOKMARKS)
    tas, bookmarks = _read_cells(by_stem["tas"], 5), _read_cells(by_stem["bookmark"], 6)
    if bookmarks.cut_row:
        raise InputError(f"bookmark: ends in the middle of row {bookmarks.cut_row}. Download it again")
    publications = sql("SELECT count(*) FROM tas WHERE c3 = '2'", tas=tas.rows).value()
    rows = sql(
        """
        SELECT row, c0 AS "user", bookmark, c1 AS tag, c4 AS time, fault
        FROM tas LEFT JOIN (SELECT c0 AS post, min(c1) AS bookmark FROM bookmarks GROUP BY c0) ON c2 = post
        WHERE c3 IS DISTINCT FROM '2'
        """,
        tas=tas.with_row_numbers(),
        bookmarks=bookmarks.rows,
    )
    titles = sql("SELECT c1 AS bookmark, c3 AS title, c2 AS url FROM bookmarks", bookmarks=bookmarks.rows)
    member = by_stem["tas"].member
    skipped = (f"{member}: tag assignments of publications ({publications:,})",) if publications else ()
    roles = {"user": "1", "tag": "2", "bookmark": "3", "time": "5"}
    posts = Part(_FORMAT, "posts", rows, tas.count - publications, member, cut_row=tas.cut_row, roles=roles)
    return [
        replace(posts, skipped=skipped, encoding=by_stem["tas"].encoding, is_verbatim=True),
        Part(_FORMAT, "titles", titles),
    ]


def refuse_lone_tas(file: File) -> None:
    """Raise InputError if a file is BibSonomy's `tas`, which cannot be read without its `bookmark` file."""
    if _TAS.match(file.head_text):
        raise InputError(_NO_BOOKMARKS)


def _read_cells(file: File, width: int) -> Cells:
    """Read the first `width` columns of a tab-separated file that mysqldump wrote."""
    with file.naming_errors():
        return delimited.read(file, Dialect("\t", is_quoted=False, is_lenient=True, repair=_unescape), width)


def _unescape(block: str, stream: TextIO) -> str:
    """Undo mysqldump's escapes. Tabs and line ends inside a cell become spaces."""
    lines, more = [block], text.continuation_lines(stream)
    while _ends_escaped(lines[-1]) and (line := next(more, "")):
        lines.append(line)
    special = {"N": "", "\n": " ", "\t": " ", "0": " "}
    plain = re.sub(r"\\(.)", lambda found: special.get(found[1], found[1]), "".join(lines), flags=re.DOTALL)
    return plain if plain.endswith("\n") else plain + "\n"


def _ends_escaped(lines: str) -> bool:
    """Tell whether text ends in an unpaired backslash, so that its row continues on the next line."""
    body = lines.removesuffix("\n")
    return (len(body) - len(body.rstrip("\\"))) % 2 == 1
