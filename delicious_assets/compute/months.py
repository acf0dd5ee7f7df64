"""Work that follows from a few months' posts, and so need not be done again when other months change."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import polars as pl

from delicious_assets.compute.engine import Query, Rows, block_bytes, literal, spill, sql
from delicious_assets.compute.kernels import thread_map
from delicious_assets.compute.spilling import SpillBuffer

Key = TypeVar("Key")
Result = TypeVar("Result")
Columns: TypeAlias = Mapping[str, pl.Series]
"""Named columns, which may differ in length."""

_BYTES_PER_POST = 256


class CacheKey(NamedTuple):
    """All that decides a piece, beside the code."""

    first_month: str
    last_month: str
    facts: Any = None
    """JSON data: settings, and whatever is known from other months."""


class MonthCache(Protocol):
    def __call__(
        self, kind: str, needs: Mapping[Key, CacheKey], work: Callable[[list[Key]], Iterable[Columns]]
    ) -> Iterator[Columns]:
        """The piece of each key, in order. `work` makes, in order, those that are not remembered."""


def no_cache(
    kind: str, needs: Mapping[Key, CacheKey], work: Callable[[list[Key]], Iterable[Columns]]
) -> Iterator[Columns]:
    """The memo that remembers nothing. A study has one that does."""
    return iter(work(list(needs)) if needs else ())


def months_of(posts: Rows) -> list[str]:
    return sql("SELECT DISTINCT month FROM posts ORDER BY month", posts=posts).pl()["month"].to_list()


def rows_in_months(posts: Rows, months: Sequence[str]) -> Query:
    """The rows of some months, which must be in order. The bounds let DuckDB skip the other months' files."""
    bounds = f"{literal(months[0])} AND {literal(months[-1])}"
    return sql(
        f"FROM posts WHERE month BETWEEN {bounds} AND month IN ({', '.join(map(literal, months))})",
        posts=posts,
    )


def summarize_by_month(
    cache: MonthCache, kind: str, posts: Rows, summary: Callable[[Query], Rows], facts: Mapping[str, Any]
) -> Query:
    """The `summary`, by `month`, of the posts of each month in `facts`. There must be one."""

    def work(months: list[str]) -> Iterator[Columns]:
        rows = spill(summary(rows_in_months(posts, months)))
        none = sql("FROM rows LIMIT 0", rows=rows).pl()
        return fill_missing_months(
            months, map_monthly_frames(lambda one: (one["month"][0], one.to_dict()), rows), none.to_dict()
        )

    needs = {month: CacheKey(month, month, facts[month]) for month in sorted(facts)}
    return SpillBuffer(pl.DataFrame(dict(piece)) for piece in cache(kind, needs, work)).rows()


def fill_missing_months(
    months: Sequence[str], found: Iterator[tuple[str, Columns]], none: Columns
) -> Iterator[Columns]:
    """A piece for each month, from those that were found for some of them, in the same order."""
    upcoming = next(found, None)
    for month in months:
        if upcoming and upcoming[0] == month:
            yield upcoming[1]
            upcoming = next(found, None)
        else:
            yield none


def map_monthly_frames(task: Callable[[pl.DataFrame], Result], posts: Query) -> Iterator[Result]:
    """Run a task on each month's rows, in order, reading as many months as fit a block (one at least)."""
    sizes = sql("SELECT month, count(*) AS posts FROM posts GROUP BY month ORDER BY month", posts=posts).pl()
    batch = pl.col("posts").cum_sum() // max(block_bytes() // _BYTES_PER_POST, 1)
    for (names,) in sizes.group_by(batch, maintain_order=True).agg("month").select("month").rows():
        span = f"{literal(names[0])} AND {literal(names[-1])}"
        months = sql(f"FROM posts WHERE month BETWEEN {span}", posts=posts).pl().partition_by("month")
        yield from thread_map(task, sorted(months, key=lambda rows: rows["month"][0]))
        del months  # Or two batches would be in memory at once.
