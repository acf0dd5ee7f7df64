"""Validates rows against their table's schema."""

from delicious_assets.compute.engine import Query, Rows, partitions, sql
from delicious_assets.compute.kernels import sort_in_place
from delicious_assets.store.schema import Table

_WHOLE_NUMBERS = {
    f"{sign}{name}" for sign in ("", "U") for name in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
}
_BYTES_A_KEY = 16
_SAFE_CASTS = {
    "BIGINT": _WHOLE_NUMBERS,
    "DOUBLE": _WHOLE_NUMBERS | {"FLOAT", "DECIMAL"},
    "VARCHAR": {"ENUM"},
    "VARCHAR[]": {'"NULL"[]'},
}


def column_faults(table: Table, rows: Rows) -> list[str]:
    """List the columns that the rows lack, or whose values would change if they were stored."""
    given = sql("FROM given", given=rows).types()
    faults = []
    for column in table.columns:
        found = given.get(column.name, "nothing").split("(")[0]
        if found not in {column.type, '"NULL"', *_SAFE_CASTS.get(column.type, ())}:
            faults.append(f"{column.name} should be {column.type}, and is {found}")
    return faults


def value_tests(table: Table) -> dict[str, str]:
    """Return SQL that detects each kind of bad value (forbidden nulls, NaN, infinity), by description."""
    tests = {f"{c.name} is null": f'"{c.name}" IS NULL' for c in table.columns if not c.is_nullable}
    return tests | {
        f"{c.name} is not finite": f'NOT isfinite("{c.name}")' for c in table.columns if c.type == "DOUBLE"
    }


def key_faults(table: Table, rows: Query, count: int) -> list[str]:
    """List a few duplicate keys among some rows, of which there are `count`."""
    key = ", ".join(f'"{name}"' for name in table.key)
    # Hashes take far less memory than keys; the few that repeat are then compared in full.
    if not key or count < 2 or not _has_repeats(sql(f"SELECT hash({key}) AS key FROM t", t=rows), count):
        return []
    repeated = sql(
        f"""SELECT {key} FROM t
            WHERE hash({key}) IN (SELECT hash({key}) FROM t GROUP BY ALL HAVING count(*) > 1)
            GROUP BY ALL HAVING count(*) > 1 LIMIT 5""",
        t=rows,
    )
    return [f"duplicate key {row}" for row in repeated.pl().to_dicts()]


def _has_repeats(keys: Query, count: int) -> bool:
    """Return whether any key occurs twice. Sorting takes a third of the time of a distinct count."""
    for part in partitions(keys, "key", size=count * _BYTES_A_KEY):
        sort_in_place(ordered := part["key"].to_numpy(writable=True))
        if (ordered[1:] == ordered[:-1]).any():
            return True
    return False
