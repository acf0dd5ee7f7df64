"""This module proposes groups for the lockstep test: most of the savers of several items."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from delicious_assets.compute.engine import spill, sql
from delicious_assets.compute.kernels import kernel, thread_imap
from delicious_assets.compute.months import CacheKey, Columns, MonthCache, months_of, rows_in_months
from delicious_assets.mining.collusion.index_cache import month_indexes
from delicious_assets.mining.collusion.items import Items, cache_by_content
from delicious_assets.mining.collusion.month_index import CsrLists, Integers, MonthIndex, map_month_indexes
from delicious_assets.mining.collusion.settings import CollusionSettings

MIN_MEMBERS = 4
_SCHEMA = pl.Schema({"month": pl.String(), "users": pl.List(pl.String), "posts": pl.Int64()})


def propose_groups(items: Items, settings: CollusionSettings, cache: MonthCache) -> pl.DataFrame:
    """Return month, users and posts for each group that saved the same items in a month, largest first."""
    rows, months = items.rows, items.census.months["month"].to_list()
    if items.has_messages:
        # Each item is put in the month of its first use, so that no month's end cuts its savers in two.
        rows = spill(
            sql(
                f"""SELECT * REPLACE (min(month) OVER item AS month) FROM items
                    WINDOW item AS (PARTITION BY bookmark) QUALIFY count(*) OVER item >= {MIN_MEMBERS}""",
                items=rows,
            )
        )
        months, cache = months_of(rows), cache_by_content(rows, cache)

    def search(missing: list[str]) -> Iterator[Columns]:
        """Yield the groups of each month that is not cached."""
        if items.has_messages:
            return map_month_indexes(groups_in, rows_in_months(rows, missing))
        return thread_imap(groups_in, (m for m, _ in month_indexes(rows, missing, settings.crowd, cache)))

    def groups_in(month: MonthIndex) -> Columns:
        """Return one month's groups as columns."""
        return _groups_in_month(month, settings.crowd).to_dict()

    found = cache("lockstep", {month: CacheKey(month, month, settings.crowd) for month in months}, search)
    groups = pl.concat([pl.DataFrame(schema=_SCHEMA), *(pl.DataFrame(dict(c), _SCHEMA) for c in found)])
    return groups.sort(-pl.col("posts"), "month", pl.col("users").list.join("\0"))


def _groups_in_month(month: MonthIndex, crowd: int) -> pl.DataFrame:
    """Cluster a month's items by their savers, and return the accounts that saved most of each cluster."""
    first, end = np.searchsorted(month.popularity, [MIN_MEMBERS, crowd + 1])
    cluster = np.arange(len(month.popularity))
    if end - first > 1:
        _link_similar_items(month.saved, month.savers, month.popularity, first, end, cluster)
    sizes = np.bincount(cluster)
    if sizes.max(initial=0) < 2:
        return pl.DataFrame(schema=_SCHEMA)
    starts, saved = month.saved
    user, label = np.arange(len(month.users)).repeat(np.diff(starts)), cluster[saved]
    return (
        pl.DataFrame({"user": user, "cluster": label, "items": sizes[label]})
        .filter(pl.col("items") > 1)
        .group_by("cluster", "user", "items")
        .len()
        .filter(2 * pl.col("len") > pl.col("items"))
        .with_columns(users=pl.lit(month.users).gather(pl.col("user")))
        .group_by("cluster")
        .agg(pl.col("users").sort(), posts=pl.sum("len").cast(pl.Int64))
        .filter(pl.col("users").list.len() >= MIN_MEMBERS)
        .group_by("users")
        .agg(pl.sum("posts"))
        .select(pl.lit(month.name).alias("month"), "users", "posts")
    )


@kernel()
def _root(parent: Integers, item: int) -> int:
    """Return the representative of an item's cluster in a union-find forest, halving the path to it."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@kernel()
def _link_similar_items(
    saved: CsrLists, savers: CsrLists, popularity: Integers, first: int, end: int, cluster: Integers
) -> None:
    """Fill `cluster` by joining any two items that have two thirds of their savers in common.

    Items from `first` up to `end` are compared. Two such items must share two of either's quietest savers
    (prefix filtering), so the busiest accounts' long lists are never read.
    """
    (saved_starts, items), (saver_starts, users) = saved, savers
    activity = np.diff(saved_starts)
    hits, seen_by = np.zeros(end, np.int32), np.full(end, -1)
    saved_last = np.full(len(activity), -1)
    for item in range(first, end):
        own = users[saver_starts[item] : saver_starts[item + 1]]
        saved_last[own] = item
        needed = max(MIN_MEMBERS, (2 * len(own) + 2) // 3)
        # Items are numbered by popularity, so those of a similar size follow this one.
        limit = min(end, np.searchsorted(popularity, 3 * len(own) // 2, side="right"))
        for user in own[np.argsort(activity[own])[: len(own) - needed + 2]]:
            theirs = items[saved_starts[user] : saved_starts[user + 1]]
            for other in theirs[np.searchsorted(theirs, item + 1) :]:
                if other >= limit:
                    break
                hits[other] = hits[other] + 1 if seen_by[other] == item else 1
                seen_by[other] = item
                if hits[other] == 2 and _root(cluster, other) != _root(cluster, item):
                    common = 0
                    for saver in users[saver_starts[other] : saver_starts[other + 1]]:
                        common += saved_last[saver] == item
                    if common >= MIN_MEMBERS and 3 * common >= 2 * popularity[other]:
                        cluster[_root(cluster, other)] = _root(cluster, item)
    for item in range(first, end):
        cluster[item] = _root(cluster, item)
