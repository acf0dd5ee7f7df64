"""This module measures how busy the whole site was, in distinct users and in tag assignments."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, literal, partitions, spill, sql
from delicious_assets.compute.months import CacheKey, Columns, MonthCache
from delicious_assets.semantics.posts import Array
from delicious_assets.semantics.trends.calendar import MIN_PAST_WINDOWS, Calendar
from delicious_assets.semantics.trends.windows import (
    SiteBaseline,
    TagUses,
    count_window_users,
    window_start_range,
)

BYTES_PER_USE = 24
# A user's assignments in a period are capped at this quantile, so that one flood does not count as the site.
_CAP_QUANTILE = 0.99


@dataclass(frozen=True)
class SiteActivity:
    """This class holds the whole site's tag assignments by period, and its distinct users by window."""

    sizes: pl.DataFrame
    """Each row says how many users (`visits`) made `size` tag assignments in the period `tick`."""
    users: Mapping[int, Array]
    """This gives, for each width, the number of distinct users in every window."""
    periods: int

    @cached_property
    def assignments(self) -> Array:
        """Return the tag assignments in each period, capping what any one user adds."""
        sizes = self.sizes.group_by("size").agg(pl.sum("visits")).sort("size")
        cap = sizes.filter(pl.col("visits").cum_sum() >= _CAP_QUANTILE * pl.col("visits").sum())["size"][0]
        capped = self.sizes["size"].clip(upper_bound=cap) * self.sizes["visits"]
        return np.bincount(self.sizes["tick"], capped, self.periods).astype(np.int64)

    def baseline(self, width: int, past_windows: int) -> SiteBaseline:
        """Return the site's activity in each window of a width, relative to the `past_windows` before it."""
        users, totals = self.users[width], np.cumsum(np.append(0, self.assignments))
        odds = [
            now / np.maximum(_sum_of_past_windows(now, width, past_windows), 1)
            for now in (users, totals[width:] - totals[:-width])
        ]
        has_past = _sum_of_past_windows(users > 0, width, past_windows) >= MIN_PAST_WINDOWS
        return SiteBaseline(
            width, past_windows, users, np.minimum(*odds) * has_past, np.maximum(*odds) * has_past
        )


def measure_site_activity(
    visits: Query, user_count: int, periods: int, widths: Sequence[int]
) -> SiteActivity:
    """Count the site's assignments by period, and its distinct users in the windows of each width.

    `visits` has a row for each `user_number` and `tick`, whose `size` is the number of tag assignments.
    """
    sizes = sql("SELECT tick, size, count(*) AS visits FROM t GROUP BY ALL", t=visits).pl()
    keyed = sql(f"SELECT user_number::BIGINT * {periods} + tick AS key FROM t", t=visits)
    active = {width: np.zeros(periods - width + 1, np.int64) for width in widths}
    for part in partitions(keyed, f"key // {periods}", size=int(sizes["visits"].sum()) * BYTES_PER_USE):
        uses = TagUses.from_keys(part["key"], user_count, periods)
        for width, counts in active.items():
            counts += count_window_users(uses.ticks, uses.previous, width, len(counts))
    return SiteActivity(sizes, active, periods)


def cached_site_activity(posts: Rows, calendar: Calendar, cache: MonthCache) -> SiteActivity:
    """Measure the site's activity for every burst width, computing only the blocks that are not cached."""
    blocks, widest = calendar.blocks, calendar.spans.widths[0]

    def measure_blocks(numbers: list[int]) -> Iterator[Columns]:
        """Yield, for each of these blocks, its periods' sizes and the users of the windows that end in it."""
        numbered, user_count = numbered_posts(
            posts, calendar, blocks[numbers[0]].start - widest, blocks[numbers[-1]].stop
        )
        visits = sql(
            "SELECT user_number, tick, sum(len(tags))::BIGINT AS size FROM t GROUP BY ALL", t=numbered
        )
        site = measure_site_activity(spill(visits), user_count, calendar.periods, calendar.widths)
        for block in (blocks[number] for number in numbers):
            windows = {
                str(w): pl.Series(site.users[w][slice(*window_start_range(block, w))])
                for w in calendar.widths
            }
            yield site.sizes.filter(pl.col("tick").is_between(block[0], block[-1])).to_dict() | windows

    cache_keys = {
        number: CacheKey(
            *calendar.month_range(block.start - widest, block.stop),
            [calendar.cache_facts, calendar.widths, block.stop],
        )
        for number, block in enumerate(blocks)
    }
    pieces = list(cache("activity", cache_keys, measure_blocks))
    whole = {name: pl.concat(piece[name] for piece in pieces) for name in pieces[0]}
    users = {width: whole.pop(str(width)).to_numpy(writable=True) for width in calendar.widths}
    return SiteActivity(pl.DataFrame(whole), users, calendar.periods)


def numbered_posts(posts: Rows, calendar: Calendar, first: int, end: int) -> tuple[Query, int]:
    """Select user_number, tags and tick of the tagged posts from tick `first` up to `end`.

    Also return an upper bound on the user numbers. Users are numbered here, not by the table `user_codes`, so
    that a live update reads only these months.
    """
    earliest, latest = map(literal, calendar.month_range(first, end))
    posts = sql(f"FROM posts WHERE month BETWEEN {earliest} AND {latest}", posts=posts)
    user_numbers = sql("SELECT DISTINCT user_id FROM posts", posts=posts).pl().with_row_index("user_number")
    query = f"""SELECT user_number, tags, {calendar.tick_sql} AS tick FROM posts JOIN users USING (user_id)
        WHERE len(tags) > 0 AND tick >= {first} AND tick < {end}"""
    return sql(query, posts=posts, users=user_numbers), len(user_numbers) + 1


def _sum_of_past_windows(values: Array, width: int, past_windows: int) -> Array:
    """Return, for each window, the sum of `values` over the `past_windows` that lie end to end before it."""
    total = np.zeros(len(values), np.int64)
    for lag in range(width, min(past_windows * width + 1, len(values)), width):
        total[lag:] += values[:-lag]
    return total
