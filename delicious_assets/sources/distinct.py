"""Apply a Python function once to each distinct value of a column."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from delicious_assets.compute.engine import Query, parquet, spill, sql

_BATCH = 20_000


def map_distinct(
    values: Query,
    function: Callable[[str], object],
    dtype: pl.DataType,
    folder: Path,
    *,
    may_stop: bool = False,
) -> Query:
    """Call `function` on each distinct text, and return the columns `given` and `result`.

    The results are stored in `folder`, which is created. Each batch is a random sample, so a full batch of
    nulls shows that a file's column holds something else. With `may_stop`, the other values are then skipped.
    """
    distinct = sql("SELECT DISTINCT given FROM t AS t(given) ORDER BY hash(given), given", t=values)
    schema = pl.Schema({"given": pl.String(), "result": dtype})
    folder.mkdir()
    pl.DataFrame(schema=schema).write_parquet(folder / "none.parquet")
    for number, batch in enumerate(spill(distinct).batches(_BATCH)):
        results = pl.Series("result", list(map(function, batch["given"])), dtype)
        if may_stop and results.null_count() == _BATCH:
            break
        batch.with_columns(results).write_parquet(folder / f"{number}.parquet", compression="lz4")
    return parquet(folder.iterdir())
