"""Explain why no format recognises a file."""

import re

from delicious_assets.errors import InputError
from delicious_assets.sources.file import File
from delicious_assets.sources.formats import refusals
from delicious_assets.sources.formats.columns import Columns
from delicious_assets.sources.records import NotData
from delicious_assets.sources.tables.contents import FLAG, NUMBER, TIME, is_time
from delicious_assets.sources.tables.layouts import GENERIC
from delicious_assets.sources.tables.names import format_names, meaning
from delicious_assets.sources.tables.roles import counts_followers, find_roles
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
        [".rds", ".rda", ".rdata", ".feather", ".arrow", ".pkl", ".dta", ".sav", ".sqlite", ".xbel"],
        "in a format that is not read. Save its table as CSV or Parquet",
    ),
    **dict.fromkeys(
        [".graphml", ".gexf", ".gml"],
        "a graph in a format that is not read. Save its edges as CSV, with the columns fan and followed",
    ),
}
_PROFILE_COLUMNS = re.compile(
    r".*(bio|about|email|avatar|location|karma|reputation|join(ed|date)|displayname|verified)"
)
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
            if columns := Columns.assign(table, GENERIC, "posts"):
                lacks = "no header" if is_numbered else "too few known names"
                return refusals.explain(columns, f"has rows like posts but {lacks}")
            return InputError("has rows like posts but no header, and fewer columns than the settings number")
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
    """Tell whether a table has a time beside addresses, text or ids, and is not a list of accounts."""
    times, numbers = _columns_matching(table, TIME), _columns_matching(table, NUMBER)
    names = table.names
    times |= {at for at in range(len(names)) if not is_numbered and table.fraction(at, is_time) > 0.5}
    if not times or len(names) < 2:
        return False
    if _columns_matching(table, _ADDRESS):
        return True
    if is_numbered:
        return len(names) >= 3 and table.file.suffix in (".csv", ".tsv", ".txt", ".dat", ".xlsx", "")
    roles = find_roles(names, table.settings)
    is_each_user_once = "user" in roles and len(set(table.sample[roles["user"]])) == len(table.sample[0])
    is_about_users = counts_followers(names) or any(
        _PROFILE_COLUMNS.fullmatch(meaning(name)) for name in names
    )
    others = [
        position
        for position in set(range(len(names))) - times
        if table.fraction(position, lambda cell: not FLAG.match(cell)) > 0.5
        and (position not in numbers or meaning(names[position]).endswith("id") or position in roles.values())
    ]
    is_list_of_users = is_each_user_once and (is_about_users or others == [roles["user"]])
    # One record alone is more likely a manifest or a configuration.
    has_rows = len(table.sample[0]) > 1 or table.saved_as != "JSON"
    return has_rows and bool(others) and not is_list_of_users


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
