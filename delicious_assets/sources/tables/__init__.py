"""Open tables that were saved as delimited text, JSON, Parquet or xlsx."""

import re
from collections.abc import Hashable

from delicious_assets.sources.file import File
from delicious_assets.sources.tables import headers, json_rows, parquet
from delicious_assets.sources.tables.table import SourceTable


def shape_of(file: File) -> Hashable:
    """Return a value that files have in common if they probably hold the same kind of table."""
    if file.head.startswith(b"PAR1"):
        return parquet.schema_of(file)
    if json_rows.is_json(file):
        return "JSON"
    first_line = file.head_text.partition("\n")[0].rstrip()
    is_header = not re.search(r"\d{4}|://", first_line)
    return file.suffix, is_header and first_line


def find_tables(file: File) -> list[SourceTable]:
    """Return the tables in a file. Delimited text gives one only if its header is recognised."""
    if file.head.startswith(b"PAR1"):
        return parquet.read(file)
    if file.head.startswith(b"PK\3\4"):
        from delicious_assets.sources.tables import workbook

        return workbook.read(file)
    return json_rows.read(file) if json_rows.is_json(file) else headers.with_known_header(file)
