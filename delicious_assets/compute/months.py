"""Caches work by month, so that it is not repeated when only other months' posts change."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import polars as pl

from delicious_assets.compute.engine import Query, Rows, block_bytes, literal, spill, sql
from delicious_assets.compute.kernels import thread_map
from delicious_assets.compute.spilling import SpillBuffer

Key = TypeVar("Key")
Result = TypeVar("Result")
Columns: TypeAlias = Mapping[str, pl.Series]
"""One cached result: named columns, which may differ in length."""

_BYTES_PER_POST = 256
# So few rows are worth neither a task nor a thread of their own.
_SMALL_ROWS = 50_000


class CacheKey(NamedTuple):
    """Everything besides the code that a cached result depends on: a span of months and other facts."""

    first_month: str
    last_month: str
    facts: Any = None
    """The settings, and whatever is used from other months, as JSON data."""


class MonthCache(Protocol):
    """A cache of results that each depend on the posts of a span of months."""

    def __call__(
        self, kind: str, needs: Mapping[Key, CacheKey], work: Callable[[list[Key]], Iterable[Columns]]
    ) -> Iterator[Columns]:
        """Yield the result for each key of `needs`, in order.

        `work` receives the keys that are not cached, and must yield their results in the same order.
        """


def no_cache(
    kind: str, needs: Mapping[Key, CacheKey], work: Callable[[list[Key]], Iterable[Columns]]
) -> Iterator[Columns]:
    """Compute every result with `work` and store none. This is the `MonthCache` outside a study."""
    return iter(work(list(needs)) if needs else ())


def months_of(posts: Rows) -> list[str]:
    """Return the distinct months of the posts, in order."""
    return sql("SELECT DISTINCT month FROM posts ORDER BY month", posts=posts).pl()["month"].to_list()


def rows_in_months(posts: Rows, months: Sequence[str]) -> Query:
    """Select the rows of the given months, which must be sorted.

    The BETWEEN bounds let DuckDB skip the other months' files.
    """
    bounds = f"{literal(months[0])} AND {literal(months[-1])}"
    return sql(
        f"FROM posts WHERE month BETWEEN {bounds} AND month IN ({', '.join(map(literal, months))})",
        posts=posts,
    )


def summarize_by_month(
    cache: MonthCache, kind: str, posts: Rows, summary: Callable[[Query], Rows], facts: Mapping[str, Any]
) -> Query:
    """Return the rows of `summary` for each month in `facts`, computing only the months not in the cache.

    `summary` must keep the `month` column. `facts` holds each month's `CacheKey.facts`, and must not be
    empty.
    """

    def summarize_months(months: list[str]) -> Iterator[Columns]:
        """Yield each month's summary as columns, which are empty if it has no rows."""
        rows = spill(summary(rows_in_months(posts, months)))
        empty = sql("FROM rows LIMIT 0", rows=rows).pl()
        return fill_missing_months(
            months,
            map_monthly_frames(lambda frame: (frame["month"][0], frame.to_dict()), rows),
            empty.to_dict(),
        )

    keys = {month: CacheKey(month, month, facts[month]) for month in sorted(facts)}
    return SpillBuffer(pl.DataFrame(dict(columns)) for columns in cache(kind, keys, summarize_months)).rows()


def fill_missing_months(
    months: Sequence[str], found: Iterator[tuple[str, Columns]], empty: Columns
) -> Iterator[Columns]:
    """Yield each month's columns from `found`, or `empty` where it has none. Both must be in month order."""
    upcoming = next(found, None)
    for month in months:
        if upcoming and upcoming[0] == month:
            yield upcoming[1]
            upcoming = next(found, None)
        else:
            yield empty


def map_monthly_frames(
    task: Callable[[pl.DataFrame], Result], posts: Query, *, joins_small: bool = False
) -> Iterator[Result]:
    """Yield the result of `task` on each month's rows, in order of month.

    It reads as many months at a time as fit in a block of memory, and runs their tasks on threads.

    joins_small: give the task several small months in one frame, since each call has a fixed cost.
    """
    sizes = sql("SELECT month, count(*) AS posts FROM posts GROUP BY month ORDER BY month", posts=posts).pl()
    batch = pl.col("posts").cum_sum() // max(block_bytes() // _BYTES_PER_POST, 1)
    for (batch_months,) in sizes.group_by(batch, maintain_order=True).agg("month").select("month").rows():
        span = f"{literal(batch_months[0])} AND {literal(batch_months[-1])}"
        frames = sql(f"FROM posts WHERE month BETWEEN {span}", posts=posts).pl().partition_by("month")
        frames.sort(key=lambda rows: rows["month"][0])
        ends = list(accumulate(map(len, frames)))
        if joins_small:
            runs = groupby(zip(ends, frames, strict=True), key=lambda pair: pair[0] // _SMALL_ROWS)
            frames = [pl.concat(frame for _, frame in run) for _, run in runs]
        yield from thread_map(task, frames) if ends[-1] > _SMALL_ROWS else list(map(task, frames))
        del frames  # Otherwise two batches would be in memory at once.
