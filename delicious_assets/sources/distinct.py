"""A Python function, called once for each distinct value of a column."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from delicious_assets.compute.engine import Query, parquet, spill, sql

_BATCH = 20_000


def computed(values: Query, function: Callable[[str], object], kind: pl.DataType, folder: Path) -> Query:
    """Each `given` text and its `result`, kept in a new `folder`.

    Batches are a fair sample, so one with no result shows a column of something else, and ends the work.
    """
    distinct = sql("SELECT DISTINCT given FROM t AS t(given) ORDER BY hash(given), given", t=values)
    schema = pl.Schema({"given": pl.String(), "result": kind})
    folder.mkdir()
    pl.DataFrame(schema=schema).write_parquet(folder / "none.parquet")
    for number, batch in enumerate(spill(distinct).batches(_BATCH)):
        results = pl.Series("result", list(map(function, batch["given"])), kind)
        if results.null_count() == _BATCH:
            break
        batch.with_columns(results).write_parquet(folder / f"{number}.parquet", compression="lz4")
    return parquet(folder.iterdir())
