"""These limits on the size of input are set well above what real files need."""

from delicious_assets.errors import InputError

MB = 1 << 20

LINE_LENGTH = 2_000_000
"""A line, or a quoted cell of a table, may have this many characters."""
COLUMNS = 2_000
HEADER_ROWS = 50
"""A header is looked for in this many rows."""
DOCUMENT_BYTES = 256 * MB
"""HTML, XML, a JSON array or an unpacked workbook may be this large. They are parsed in memory."""
NESTING = 256
"""JSON or XML may be nested this many levels deep, which is libxml2's own limit."""
TOO_DEEP = f"nested more than the limit of {NESTING} levels deep. Save the posts as flat records"
ARCHIVE_DEPTH = 4
MEMBERS = 100_000
UNPACKED_BYTES = 256 * 1024 * MB
"""A source may unpack to this size. Stack Overflow's Posts.xml is about 100 GB."""
UNPACKED_RATIO = 200
"""A source may unpack to this multiple of its size. Real dumps reach about 20."""
UNPACKED_ALWAYS = 256 * MB
"""This unpacked size is allowed whatever the ratio."""


def check_document_size(size: int) -> None:
    """Raise InputError if a document of `size` bytes is too large to parse in memory."""
    if size > DOCUMENT_BYTES:
        raise InputError(
            f"larger than the limit of {DOCUMENT_BYTES // MB} MB for a document or a workbook. "
            "Split it, or save it as CSV, JSON Lines or Parquet"
        )
