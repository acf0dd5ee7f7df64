"""A Parquet file as a table."""

from delicious_assets.compute.engine import file_literal, sql
from delicious_assets.sources.file import File
from delicious_assets.sources.tables.delimited import Cells
from delicious_assets.sources.tables.json_rows import pointer
from delicious_assets.sources.tables.layouts import with_paths
from delicious_assets.sources.tables.table import SAMPLE_ROWS, SourceTable


def read(file: File) -> list[SourceTable]:
    path = file_literal(file.path)
    found = f"read_parquet({path}, hive_partitioning = false)"
    types = sql(f"FROM {found}").types()
    stored = {name: f"c{at}" for at, name in enumerate(types)}
    names = with_paths(list(types), "Parquet", file.options.columns)
    cells = [_cell(stored[name], types[name]) for name in types]
    for root, _, inner in (name.partition(".") for name in names[len(types) :]):
        cells.append(f"to_json({stored[root]}) ->> {pointer(inner, is_path=True)}")
    select = ", ".join(f"{cell} AS c{at}" for at, cell in enumerate(cells))
    rows = sql(f"SELECT {select}, NULL::VARCHAR AS fault FROM {found} AS found({', '.join(stored.values())})")
    count = sql(f"SELECT num_rows FROM parquet_file_metadata({path})").value()
    first = sql(f"SELECT to_json(COLUMNS(*)) ->> '$' FROM (FROM rows LIMIT {SAMPLE_ROWS})", rows=rows)
    return [SourceTable(file, "Parquet", names, lambda _: Cells(rows, count), lambda: first.pl().rows())]


def _cell(name: str, kind: str) -> str:
    if kind == "FLOAT":  # Past 2^24 it has rounded any id, and is written as a spreadsheet would write that.
        return f"if(abs({name}) BETWEEN 16777216 AND 1e38, printf('%E', {name}), {_cell(name, 'DOUBLE')})"
    if kind == "DOUBLE":  # Whole numbers with gaps, as pandas saves them.
        return f"""CASE WHEN abs({name}) < 2 ** 53 AND {name} = floor({name})
                THEN try_cast({name} AS BIGINT)::VARCHAR
            WHEN NOT isnan({name}) THEN {name}::VARCHAR END"""
    if kind == "BLOB":
        return f"try(decode({name}))"
    if kind.startswith(("STRUCT", "MAP")):
        return f"to_json({name})::VARCHAR"
    return name
