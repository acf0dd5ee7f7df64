"""What to say of a file that no format recognises."""

import re

from delicious_assets.errors import InputError
from delicious_assets.sources.file import File
from delicious_assets.sources.records import NotData
from delicious_assets.sources.tables import headers

_DATA = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xml", ".html", ".htm", ".rss"}
_PACKED = {".zip", ".gz", ".bz2", ".xz", ".tgz", ".xlsx", ".parquet"}
_TIME = re.compile(r"\s*(\d{4}-\d\d-\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}|1\d{9}(\d{3})?$)")


def error_for(file: File) -> InputError:
    """NotData, unless the file may have been meant as data: that must never be skipped."""
    if not file.head.strip(b"\xef\xbb\xbf \t\r\n\0"):
        return (InputError if file.suffix in _DATA | _PACKED else NotData)("is empty")
    if file.suffix in _PACKED and not file.head.startswith((b"PK\3\4", b"PAR1")):
        return InputError(f"is not a {file.suffix} file, or is damaged or encrypted. Get it again")
    if file.suffix in (".xls", ".ods", ".numbers"):
        return NotData("is a kind of workbook that is not read. Save it as xlsx or CSV")
    if any(_look_like_posts(rows, file.suffix) for rows in headers.candidates(file).values()):
        return InputError(
            "has rows like posts but no header that names their columns. Add a line such as "
            "user,bookmark,tags,time, or give each column's name or number with --set columns.user=1, "
            "columns.bookmark, columns.tags and columns.time"
        )
    return NotData(
        "holds no posts or follows in a known format. A table needs the columns user, bookmark, tags and "
        "time, or fan and followed; name others with --set columns.user=NAME and so on"
    )


def _look_like_posts(rows: list[list[str]], suffix: str) -> bool:
    """Whether most rows have a time, and either an address too or no header above them."""
    timed = [row for row in rows if len(row) >= 3 and any(map(_TIME.match, row))]
    if not (suffix in (".csv", ".tsv") and timed[:1] == rows[:1]):
        timed = [row for row in timed if any(cell.startswith("http") for cell in row)]
    return len(timed) * 2 >= max(len(rows), 1)
