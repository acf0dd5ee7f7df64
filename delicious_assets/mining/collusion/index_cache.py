"""This module caches each month's index and null model, because two steps need them."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows
from delicious_assets.compute.months import CacheKey, Columns, MonthCache, rows_in_months
from delicious_assets.mining.collusion.month_index import MonthIndex, map_month_indexes
from delicious_assets.mining.collusion.null_model import NullModel, fit_null_model

_CACHED_ARRAYS = ("posts", "starts", "saved", "level", "overlap")


def month_indexes(
    posts: Rows, months: Iterable[str], crowd: int, cache: MonthCache
) -> Iterator[tuple[MonthIndex, NullModel]]:
    """Yield the index and the null model of each month in order, building those that are not cached."""

    def to_cache_entry(month: MonthIndex) -> Columns:
        """Fit the month's null model, and flatten it and the index into columns for the cache."""
        model = fit_null_model(month, crowd=crowd)
        arrays = month.posts, *month.saved, model.level, model.expected_overlap.ravel()
        return {"users": month.users} | {
            name: pl.Series(np.asarray(part)) for name, part in zip(_CACHED_ARRAYS, arrays, strict=True)
        }

    keys = {month: CacheKey(month, month, crowd) for month in months}
    entries = cache(
        "index", keys, lambda months: map_month_indexes(to_cache_entry, rows_in_months(posts, months))
    )
    for name, entry in zip(keys, entries, strict=True):
        counts, starts, saved, level, overlap = (
            entry[part].to_numpy(writable=True) for part in _CACHED_ARRAYS
        )
        yield (
            MonthIndex(name, entry["users"], counts, (starts, saved)),
            NullModel(level, overlap.reshape(level.max() + 1, -1)),
        )
