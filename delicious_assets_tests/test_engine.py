import duckdb
import polars as pl
import pytest

from delicious_assets.compute import engine
from delicious_assets.compute.engine import parquet


@pytest.mark.parametrize("sizes", [(0, 50_000), (1, 50_000, 3), (50_000, 0)])
def test_a_join_hashes_its_smaller_side_whichever_file_comes_first(tmp_path, sizes):
    def saved(name, rows):
        pl.select(key=pl.int_range(rows)).write_parquet(tmp_path / name)
        return tmp_path / name

    many = parquet(saved(f"{number}.parquet", rows) for number, rows in enumerate(sizes))
    few = parquet([saved("few.parquet", 1_000)])

    def kind_of_join(left, right):
        with duckdb.connect() as connection:
            return connection.sql(f"FROM ({left.text}) SEMI JOIN ({right.text}) USING (key)").explain()

    assert "RIGHT_SEMI" not in kind_of_join(many, few)
    assert "RIGHT_SEMI" in kind_of_join(few, many)


@pytest.mark.parametrize("right_rows", [0, 2, 900])
def test_a_join_in_partitions_sees_few_rows_at_once_and_gives_them_all(tmp_path, right_rows):
    sizes = []

    def join(a, b):
        sizes.append(engine.row_count(a))
        return engine.sql("SELECT n, b.n AS found FROM a LEFT JOIN b USING (n)", a=a, b=b)

    a, b = (engine.sql(f"FROM range({count}) AS t(n)") for count in (1000, right_rows))
    with duckdb.connect() as connection, engine.session(connection, folder=tmp_path, memory=10**9):
        joined = engine.run_in_partitions(join, "n", key_count=500_000, a=a, b=b).pl()
    assert sorted(joined.rows()) == [(n, n if n < right_rows else None) for n in range(1000)]
    assert max(sizes) < 200
