"""Explain why no format recognises a file."""

import re

from delicious_assets.errors import InputError
from delicious_assets.sources.file import File
from delicious_assets.sources.records import NotData
from delicious_assets.sources.tables.headers import NUMBER, TIME
from delicious_assets.sources.tables.roles import find_roles, format_names
from delicious_assets.sources.tables.table import SourceTable

_DATA_SUFFIXES = {
    ".csv",
    ".tsv",
    ".json",
    ".jsonl",
    ".ndjson",
    ".parquet",
    ".xlsx",
    ".xml",
    ".html",
    ".htm",
    ".rss",
}
_PACKED_SUFFIXES = {".zip", ".gz", ".bz2", ".xz", ".tgz", ".7z", ".zst", ".xlsx", ".parquet"}
_UNSUPPORTED = {
    **dict.fromkeys(
        [".xls", ".xlsb", ".ods", ".numbers"], "a kind of workbook that is not read. Save it as xlsx"
    ),
    **dict.fromkeys([".rar", ".lz4", ".jsonlz4"], "packed in a way that is not read. Unpack it first"),
    **dict.fromkeys(
        [".rds", ".rda", ".rdata", ".feather", ".arrow", ".pkl", ".dta", ".sav", ".sqlite", ".gexf", ".xbel"],
        "in a format that is not read. Save its table as CSV or Parquet",
    ),
}
_DATED_LINK = re.compile(r"""<\w+(?=[^<>]*\b(?:href|url)=["']http)[^<>]*=["'](?:\d{4}-\d\d-\d\d|1\d{9})""")
_ADDRESS = re.compile(r"\W*https?://")


def unrecognized_file_error(file: File, tables: list[SourceTable]) -> InputError:
    """Return the error that explains why a file cannot be read, and what to do about it.

    It is NotData, which lets the file be skipped, only if the file does not seem to be meant as data.
    """
    if not file.head.strip(b"\xef\xbb\xbf \t\r\n\0"):
        return (InputError if file.suffix in _DATA_SUFFIXES | _PACKED_SUFFIXES else NotData)("is empty")
    if file.suffix in _PACKED_SUFFIXES and not file.head.startswith((b"PK\3\4", b"PAR1")):
        return InputError(f"is not a {file.suffix} file, or is damaged or encrypted. Get it again")
    if file.suffix in _UNSUPPORTED:
        return InputError(f"is {_UNSUPPORTED[file.suffix]}, or move it away")
    if file.head_text.lstrip().startswith("<"):
        is_data = _DATED_LINK.search(file.head_text) and file.suffix not in (".html", ".htm")
        return (InputError if is_data else NotData)(
            "is XML or HTML in no known layout of posts. Save it as CSV"
        )
    for table in tables if file.suffix != ".log" else ():
        is_numbered = all(map(str.isdigit, table.names))
        if _looks_like_posts(table, is_numbered):
            if is_numbered:
                return InputError(
                    "has rows like posts but no header that names their columns. Add a line such as "
                    "user,bookmark,tags,time, or give each column's number with --set columns.user=1, "
                    "columns.bookmark, columns.tags and columns.time; for follows, "
                    "columns.fan and columns.followed"
                )
            return InputError(
                f"has rows like posts, but too few known names among {format_names(table.names)}. "
                "Name its columns with --set columns.user=NAME, columns.bookmark, columns.tags "
                "and columns.time"
            )
        if _looks_like_edges(table, is_numbered):
            has = "no header" if is_numbered else f"the unknown header {format_names(table.names)}"
            return InputError(
                f"has rows like follows but {has}. If the first user follows the second, use "
                f"--set columns.fan={table.names[0]} --set columns.followed={table.names[1]}"
            )
    has_header = tables and file.suffix in _DATA_SUFFIXES and not tables[0].names[0].isdigit()
    return NotData(
        "holds no posts or follows in a known format. A table needs the columns user, bookmark, tags and "
        "time, or fan and followed; name others with --set columns.user=NAME and so on"
        + (f". Its columns are {format_names(tables[0].names)}" if has_header else "")
    )


def _columns_matching(table: SourceTable, pattern: re.Pattern[str]) -> set[int]:
    """Return the positions of the columns in which most sampled cells match a pattern."""
    return {
        position
        for position, cells in enumerate(table.sample)
        if sum(bool(pattern.match(cell)) for cell in cells) * 2 > len(cells)
    }


def _looks_like_posts(table: SourceTable, is_numbered: bool) -> bool:
    """Tell whether a table has a time column, and URLs or enough other columns for a user and a bookmark."""
    times, numbers = _columns_matching(table, TIME), _columns_matching(table, NUMBER)
    roles = find_roles(table.names, table.settings)
    if not times or len(table.names) < 2:
        return False
    if _columns_matching(table, _ADDRESS):
        return True
    if is_numbered:
        return len(table.names) >= 3 and table.file.suffix in (".csv", ".tsv", ".txt", ".dat", ".xlsx", "")
    is_list_of_users = "user" in roles and len(set(table.sample[roles["user"]])) == len(table.sample[0])
    words = set(range(len(table.names))) - times - numbers
    has_enough = (len(words) >= 2 and len(table.names) >= 4) or ("user" in roles and len(table.names) >= 3)
    return len(table.sample[0]) > 1 and has_enough and not is_list_of_users


def _looks_like_edges(table: SourceTable, is_numbered: bool) -> bool:
    """Tell whether a table looks like an edge list, whose first two columns hold ids of one kind."""
    if not 2 <= len(table.names) <= 4 or not all(
        table.fraction(position, re.compile(r"\S+$").match) == 1 for position in (0, 1)
    ):
        return False
    are_numbers = all(table.fraction(position, str.isdigit) == 1 for position in (0, 1))
    if is_numbered and are_numbers:
        return True
    is_pair = len({re.sub(r"(?i)[\W_]*[12ab]$", "", name) for name in table.names[:2]}) == 1
    is_table = table.file.suffix in (".csv", ".tsv", ".edges", ".xlsx")
    return is_table and (
        is_pair or (not are_numbers and bool(set(table.sample[0]) & set(table.sample[1]) - {""}))
    )
