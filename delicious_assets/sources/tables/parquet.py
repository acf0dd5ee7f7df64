"""Read a Parquet file as a table."""

from collections.abc import Iterator, Mapping
from typing import Any

from delicious_assets.compute.engine import file_literal, sql
from delicious_assets.sources.file import File
from delicious_assets.sources.tables.delimited import Cells
from delicious_assets.sources.tables.json_rows import json_pointer, parse_json
from delicious_assets.sources.tables.layouts import column_names
from delicious_assets.sources.tables.table import SAMPLE_ROWS, SourceTable


def read(file: File) -> list[SourceTable]:
    """Return a Parquet file as one table, with further columns for its nested fields."""
    path = file_literal(file.path)
    scan = f"read_parquet({path}, hive_partitioning = false)"
    types = sql(f"FROM {scan}").types()
    stored = {name: f"c{position}" for position, name in enumerate(types)}
    names = column_names(list(types), _example_records(scan, types), "Parquet", file.options.columns)
    cells = [_cell_sql(stored[name], types[name]) for name in types]
    for root, _, inner in (name.partition(".") for name in names[len(types) :]):
        cells.append(f"to_json({stored[root]}) ->> {json_pointer(inner, is_path=True)}")
    select = ", ".join(f"{cell} AS c{position}" for position, cell in enumerate(cells))
    rows = sql(f"SELECT {select}, NULL::VARCHAR AS fault FROM {scan} AS found({', '.join(stored.values())})")
    count = sql(f"SELECT num_rows FROM parquet_file_metadata({path})").value()
    first = sql(f"SELECT to_json(COLUMNS(*)) ->> '$' FROM (FROM rows LIMIT {SAMPLE_ROWS})", rows=rows)
    return [SourceTable(file, "Parquet", names, lambda _: Cells(rows, count), lambda: first.pl().rows())]


def _example_records(scan: str, types: Mapping[str, str]) -> Iterator[Any]:
    """Yield the first rows as parsed JSON, if any column holds records."""
    if any(kind.startswith(("STRUCT", "MAP")) and not kind.endswith("]") for kind in types.values()):
        first = sql(f"SELECT to_json(whole_row)::VARCHAR FROM (FROM {scan} LIMIT {SAMPLE_ROWS}) AS whole_row")
        yield from map(parse_json, first.pl().to_series())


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
