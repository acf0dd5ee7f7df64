import duckdb
import polars as pl
import pytest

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
