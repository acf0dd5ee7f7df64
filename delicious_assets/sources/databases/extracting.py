"""Saves a query's rows as a Parquet file, and hashes them in a way that ignores their order.

A column's type is known only after its last row, since it may begin with nulls and SQLite mixes types in it.
So each cell is first written as exact text, and columns of times, lists and records are converted afterwards.
"""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from delicious_assets.compute.engine import parquet, sql
from delicious_assets.errors import InputError
from delicious_assets.sources.databases.querying import stream_rows

_TEXT, _LIST, _JSON = "VARCHAR", "VARCHAR[]", "JSON"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_EXACT_FLOATS = 2**53


@dataclass(frozen=True)
class Extract:
    """Describes the Parquet file that holds a query's rows."""

    path: Path
    columns: list[str]
    rows: int
    sha256: str
    """This hash covers the columns and the rows, in any order of the rows."""


def extract(address: str, query: str, folder: Path) -> Extract:
    """Run a query, and write its rows to a Parquet file in `folder`, a batch at a time."""
    as_text, path = folder / "text.parquet", folder / "query.parquet"
    names, types = _write_as_text(address, query, as_text)
    cells = parquet([as_text])
    rows, total = (
        sql("SELECT count(*), sum(md5_number_lower(to_json(cells)))::VARCHAR FROM cells", cells=cells)
        .pl()
        .row(0)
    )
    select = ", ".join(
        f"c{position}{'::JSON' * (kind == _LIST)}::{kind} AS {quote_name(name)}"
        for position, (name, kind) in enumerate(zip(names, types, strict=True))
    )
    sql(f"SELECT {select} FROM cells", cells=cells).write(path)
    as_text.unlink()
    content = json.dumps([names, types, rows, total])
    return Extract(path, names, rows, hashlib.sha256(content.encode()).hexdigest())


def quote_name(name: str) -> str:
    """Return the name of a table or a column as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def _write_as_text(address: str, query: str, path: Path) -> tuple[list[str], list[str]]:
    """Write a query's cells as text, in the columns c0, c1 and so on. Return their names and DuckDB types."""
    with closing(stream_rows(address, query)) as batches:
        names, _ = next(batches)
        _refuse_unclear_names(names)
        seen: list[set[str]] = [set() for _ in names]
        schema = pa.schema([(f"c{position}", pa.large_string()) for position in range(len(names))])
        with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
            for _, rows in batches:
                columns = list(map(_column_as_text, zip(*rows, strict=True), seen))
                writer.write_batch(pa.record_batch(columns, schema=schema))
    return names, list(map(_common_type, seen))


def _refuse_unclear_names(names: Sequence[str]) -> None:
    """Raise InputError unless each column has a name of its own.

    After a join, either `created_at` may be the post's, and taking the wrong one would go unnoticed.
    """
    if not (names and all(names)):
        raise InputError("the query gives no column, or one with no name. Name each column with AS.")
    if repeated := [name for name, count in Counter(map(str.lower, names)).items() if count > 1]:
        raise InputError(
            f"the query gives several columns called {' and '.join(repeated)}. "
            "Select only the one that is meant, or rename the others with AS."
        )


def _column_as_text(cells: Sequence[Any], seen: set[str]) -> Sequence[str | None]:
    """Return a batch of one column's cells as text, and add their DuckDB types to `seen`."""
    classes = set(map(type, cells)) - {type(None)}
    if classes <= {str, int}:  # Most columns are, and this way is several times as fast.
        seen.update([_TEXT] if classes else [])
        return [cell if cell is None else str(cell) for cell in cells] if int in classes else cells
    seen.update(_type_of(cell) for cell in cells if cell is not None)
    return list(map(_as_text, cells))


def _type_of(cell: object) -> str:
    """Return the DuckDB type that a cell's text is converted to, if its whole column agrees."""
    if isinstance(cell, datetime):
        return "TIMESTAMPTZ" if cell.tzinfo else "TIMESTAMP"
    if isinstance(cell, list):
        return _JSON if any(isinstance(item, list | dict) for item in cell) else _LIST
    return _JSON if isinstance(cell, dict) else _TEXT


def _common_type(types: set[str]) -> str:
    """Return the DuckDB type of a column whose cells have these types."""
    if len(types) == 1:
        return min(types)
    return _JSON if types == {_JSON, _LIST} else _TEXT


def _as_text(cell: object) -> str | None:
    """Return a cell as text that loses nothing, and that the reader of files understands."""
    match cell:
        case None:
            return None
        case bool():
            return str(cell).lower()
        case datetime() if cell.tzinfo:
            with suppress(OverflowError):
                return cell.astimezone(UTC).isoformat()
            return cell.replace(tzinfo=UTC).isoformat()
        case float() | Decimal() if math.isnan(cell):
            return None
        # A larger float may be a rounded id, which the reader can tell only from its exponent or its `.0`.
        case float() if cell.is_integer() and abs(cell) < _EXACT_FLOATS:
            return str(int(cell))
        case Decimal():
            return format(cell.to_integral() if cell == cell.to_integral() else cell, "f")
        case bytes() | memoryview():
            return _decode(bytes(cell))
        case list() | dict():
            return json.dumps(cell, ensure_ascii=False, separators=(",", ":"), default=_as_text)
    return str(cell)


def _decode(cell: bytes) -> str:
    """Return bytes as the text that they spell or, if they are binary as a hash is, as hexadecimal digits."""
    with suppress(UnicodeDecodeError):
        if not _CONTROL_CHARACTER.search(text := cell.decode()):
            return text
    return cell.hex()
