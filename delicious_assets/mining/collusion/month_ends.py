"""This module searches each month end, the week on either side of it, as if it were a month.

It finds the overlaps that calendar months would cut in two.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows, spill, sql
from delicious_assets.compute.months import CacheKey, Columns, MonthCache, fill_missing_months, rows_in_months
from delicious_assets.mining.collusion.census import Census
from delicious_assets.mining.collusion.counting import count_shared
from delicious_assets.mining.collusion.jaccard import listed_pairs
from delicious_assets.mining.collusion.month_index import MonthIndex, map_month_indexes
from delicious_assets.mining.collusion.null_model import fit_null_model
from delicious_assets.mining.collusion.settings import CollusionSettings
from delicious_assets.mining.collusion.significance import Period

MONTH_END_DAYS = 14
_SCHEMA = dict.fromkeys(["a", "b", "shared", "posts"], pl.Int64) | {"expected": pl.Float64}


@dataclass(frozen=True, eq=False)
class MonthEndOverlaps:
    """This holds the pairs of users who share bookmarks around month ends, and the number of month ends."""

    listed: pl.DataFrame
    """The columns are month_end, a, b, shared, posts and expected.

    Only the pairs that at least `min_months` month ends list are included.
    """
    count: int

    def candidates(self, limit: int) -> tuple[pl.DataFrame, int]:
        """Return the `limit` pairs (a, b) that share most bookmarks, and the count before the cut."""
        totals = self.listed.group_by("a", "b").agg(pl.sum("shared"))
        return totals.top_k(limit, by=["shared", "a", "b"]).select("a", "b"), len(totals)

    def periods(self, pairs: pl.DataFrame) -> list[Period]:
        """Return one `Period` per month end for the `pairs` (a, b). An unlisted pair shares nothing."""
        listed = self.listed.join(pairs.with_row_index("pair"), ["a", "b"])
        pair_numbers, column = np.unique(listed["pair"].to_numpy().astype(np.int32), return_inverse=True)
        shared, posts = np.zeros((2, self.count, len(pair_numbers)), np.int32)
        expected = np.ones(shared.shape)
        cells = listed["month_end"].to_numpy(), column
        shared[cells], expected[cells], posts[cells] = listed["shared"], listed["expected"], listed["posts"]
        return [Period(pair_numbers, *month_end) for month_end in zip(shared, expected, posts, strict=True)]


def search_month_ends(
    posts: Rows, census: Census, settings: CollusionSettings, cache: MonthCache
) -> MonthEndOverlaps:
    """Find the pairs whose overlap is among the most surprising at `min_months` or more month ends."""
    months = census.months["month"].to_list()
    # A month end is named after the month that it leads into.
    names = sorted({_add_months(month, by) for month in months for by in (0, 1)})
    limits = [settings.crowd, settings.min_shared, settings.pairs_per_month]
    keys = {
        name: CacheKey(_add_months(name, -1), name, limits)
        for name in names
        if len(months) >= settings.min_months
    }
    found: list[pl.DataFrame] = []
    for month_end in filter(None, cache("seam", keys, partial(_list_month_end_pairs, posts, settings))):
        codes = census.user_codes(month_end["users"])
        rows = pl.DataFrame({name: month_end[name] for name in _SCHEMA})
        user_codes = {end: codes[rows[end].to_numpy()] for end in "ab"}
        found.append(rows.with_columns(**user_codes, month_end=len(found)))
    listed = pl.concat(found or [pl.DataFrame(schema=_SCHEMA).with_columns(month_end=0)])
    pair = pl.col("a") * len(census.users) + pl.col("b")
    return MonthEndOverlaps(listed.filter(pl.len().over(pair) >= settings.min_months), len(found))


def _list_month_end_pairs(posts: Rows, settings: CollusionSettings, names: list[str]) -> Iterator[Columns]:
    """Yield a cache entry for each named month end: its users and listed pairs, or nothing if no posts."""

    def cache_entry(month_end: MonthIndex) -> tuple[str, Columns]:
        """Return a month end's name, and its users and most surprising pairs without aggregators."""
        model = fit_null_model(month_end, crowd=settings.crowd)
        a, b, _ = listed_pairs(month_end, model, settings)
        shared, quieter = (
            count_shared(month_end, a, b, crowd=settings.crowd)[1],
            np.minimum(month_end.posts[a], month_end.posts[b]),
        )
        rows = pl.DataFrame([a, b, shared, quieter, model.expected(a, b)], _SCHEMA, orient="col")
        return month_end.name, rows.filter(~month_end.has_aggregator(a, b)).to_dict() | {
            "users": month_end.users
        }

    month_ends = sql(
        f"""SELECT strftime(day, '%Y-%m') AS month, user_id, bookmark
        FROM (SELECT *, make_timestamp(epoch_us(posted_at))::DATE + {MONTH_END_DAYS // 2} AS day FROM posts)
        WHERE day(day) <= {MONTH_END_DAYS}""",
        posts=rows_in_months(posts, sorted({_add_months(name, by) for name in names for by in (-1, 0)})),
    )
    return fill_missing_months(
        names, map_month_indexes(cache_entry, spill(rows_in_months(month_ends, names))), {}
    )


def _add_months(month: str, by: int) -> str:
    """Return the month (YYYY-MM) that lies `by` months after `month`."""
    return str(np.datetime64(month) + by)
