"""Read a Parquet file as a table."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from delicious_assets.compute.engine import Query, file_literal, parquet, parquet_scan, sql
from delicious_assets.sources.file import File
from delicious_assets.sources.file_groups import skipping_bad_file
from delicious_assets.sources.tables.delimited import Cells
from delicious_assets.sources.tables.json_rows import json_pointer, parse_json
from delicious_assets.sources.tables.layouts import column_names
from delicious_assets.sources.tables.table import SAMPLE_ROWS, SourceTable

_RESERVED_NAMES = re.compile(r"(?i) (source_id|row|file_index|file_row_number)\b")


def schema_of(file: File) -> str | None:
    """Describe a Parquet file's columns, or return None if it must be read alone."""
    from pyarrow import ArrowException
    from pyarrow.parquet import read_metadata

    try:
        with file.path.open("rb") as stream:
            schema = read_metadata(stream).schema
    except (ArrowException, OSError):
        return None
    # The first line names the object.
    columns = str(schema).partition("\n")[2]
    return None if _RESERVED_NAMES.search(columns) else columns


def scan(file: File) -> Cells:
    """Return a Parquet file's columns, then `source_id` and `row`, with the rows of any files like it."""

    def read_all(files: list[File]) -> dict[int, Cells]:
        """Copy the files' rows into one scratch file."""
        path, ids = file.new_scratch_path(), [one.source_id for one in files]
        found = parquet_scan((one.path for one in files), rows=0)
        labels = f"({ids}::BIGINT[])[file_index::BIGINT + 1] AS source_id, file_row_number + 1 AS row"
        sql(f"SELECT *, {labels} FROM {found}").write(path)
        rows = parquet([path])
        counts = dict(sql("SELECT source_id, count(*) FROM rows GROUP BY ALL", rows=rows).pl().rows())
        return {source_id: Cells(rows, count) for source_id, count in counts.items()}

    with skipping_bad_file():
        if shared := file.group.share(file, "Parquet", read_all):
            return shared
    count = sql(f"SELECT num_rows FROM parquet_file_metadata({file_literal(file.path)})").value()
    labels = f"{file.source_id}::BIGINT AS source_id, NULL::BIGINT AS row"
    # The subquery renames a label whose name the file has too.
    return Cells(sql(f"FROM (SELECT *, {labels} FROM {parquet_scan([file.path])})"), count)


def read(file: File) -> list[SourceTable]:
    """Return a Parquet file as one table, with further columns for its nested fields."""
    found = scan(file)
    types = dict(list(file.group.types(found.rows).items())[:-2])
    stored = {name: f"c{position}" for position, name in enumerate(types)}
    renamed = sql(f"FROM given AS found({', '.join(stored.values())}, source_id, row)", given=found.rows)
    records = _example_records(file, renamed, types)
    names = column_names(list(types), records, "Parquet", file.options.columns)
    cells = [_cell_sql(stored[name], types[name]) for name in types]
    for root, _, inner in (name.partition(".") for name in names[len(types) :]):
        cells.append(f"to_json({stored[root]}) ->> {json_pointer(inner, is_path=True)}")
    select = ", ".join(f"{cell} AS c{position}" for position, cell in enumerate(cells))
    rows = sql(f"SELECT source_id, row, {select}, NULL::VARCHAR AS fault FROM found", found=renamed)
    first = sql(r"SELECT source_id, to_json(COLUMNS('^c\d+$')) ->> '$' FROM rows", rows=rows)
    first_rows = partial(file.ask, first, limit=SAMPLE_ROWS)
    return [SourceTable(file, "Parquet", names, lambda _: Cells(rows, found.count), first_rows)]


def _example_records(file: File, rows: Query, types: Mapping[str, str]) -> Iterator[Any]:
    """Yield the first rows as parsed JSON, if any column holds records."""
    if any(kind.startswith(("STRUCT", "MAP")) and not kind.endswith("]") for kind in types.values()):
        first = sql(r"SELECT source_id, to_json(COLUMNS('^c\d+$'))::VARCHAR FROM rows", rows=rows)
        for cells in file.ask(first, limit=SAMPLE_ROWS):
            yield {name: cell and parse_json(cell) for name, cell in zip(types, cells, strict=True)}


def _cell_sql(name: str, sql_type: str) -> str:
    """Return SQL that turns a float, blob, struct or map column into text. Other types are unchanged."""
    if sql_type == "FLOAT":  # Past 2^24 an id has been rounded. The exponent lets `rounding` detect that.
        return f"if(abs({name}) BETWEEN 16777216 AND 1e38, printf('%E', {name}), {_cell_sql(name, 'DOUBLE')})"
    if sql_type == "DOUBLE":  # pandas saves integers as doubles if any are missing.
        return f"""CASE WHEN abs({name}) < 2 ** 53 AND {name} = floor({name})
                THEN try_cast({name} AS BIGINT)::VARCHAR
            WHEN NOT isnan({name}) THEN {name}::VARCHAR END"""
    if sql_type == "BLOB":
        return f"try(decode({name}))"
    if sql_type.startswith(("STRUCT", "MAP")):
        return f"to_json({name})::VARCHAR"
    return name
