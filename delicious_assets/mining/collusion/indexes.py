"""Each month's index of who saved what, with its null model. Two steps need it, so it is cached."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows
from delicious_assets.compute.months import CacheKey, Columns, MonthCache, rows_in_months
from delicious_assets.mining.collusion.chance import Chance, fit_chance
from delicious_assets.mining.collusion.months import Month, map_months

_INDEX = ("posts", "starts", "saved", "level", "overlap")


def month_indexes(
    posts: Rows, months: Iterable[str], crowd: int, cache: MonthCache
) -> Iterator[tuple[Month, Chance]]:
    """Yield the index and the null model of each month, in order."""

    def piece(month: Month) -> Columns:
        chance = fit_chance(month, crowd=crowd)
        arrays = month.posts, *month.saved, chance.level, chance.overlap.ravel()
        return {"users": month.users} | {
            name: pl.Series(np.asarray(part)) for name, part in zip(_INDEX, arrays, strict=True)
        }

    needs = {month: CacheKey(month, month, crowd) for month in months}
    pieces = cache("index", needs, lambda months: map_months(piece, rows_in_months(posts, months)))
    for name, found in zip(needs, pieces, strict=True):
        counts, starts, saved, level, overlap = (found[part].to_numpy(writable=True) for part in _INDEX)
        yield (
            Month(name, found["users"], counts, (starts, saved)),
            Chance(level, overlap.reshape(level.max() + 1, -1)),
        )
