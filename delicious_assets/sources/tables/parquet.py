"""A Parquet file as a table."""

from delicious_assets.engine import file_literal, sql
from delicious_assets.sources.file import File
from delicious_assets.sources.tables.delimited import Cells
from delicious_assets.sources.tables.table import Table


def read(file: File) -> list[Table]:
    path = file_literal(file.path)
    found = f"read_parquet({path}, hive_partitioning = false)"
    types = sql(f"FROM {found}").types()
    names = [f"c{at}" for at in range(len(types))]
    cells = ", ".join(
        f"{_cell(name, kind)} AS {name}" for name, kind in zip(names, types.values(), strict=True)
    )
    rows = sql(f"SELECT NULL::VARCHAR AS fault, {cells} FROM {found} AS found({', '.join(names)})")
    count = sql(f"SELECT num_rows FROM parquet_file_metadata({path})").value()
    return [Table(file, "Parquet", list(types), lambda: Cells(rows, count))]


def _cell(name: str, kind: str) -> str:
    if kind in ("DOUBLE", "FLOAT"):  # Whole numbers with gaps, as pandas saves them.
        return f"nullif(regexp_replace({name}::VARCHAR, '\\.0$', ''), 'nan')"
    if kind == "BLOB":
        return f"try(decode({name}))"
    if kind.startswith("STRUCT"):
        return f"to_json({name})::VARCHAR"
    return name
