"""How busy the whole site was, by two measures: its distinct users, and their tag assignments."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, literal, partitions, spill, sql
from delicious_assets.compute.months import CacheKey, Columns, MonthCache
from delicious_assets.semantics.posts import Array
from delicious_assets.semantics.trends.clock import MIN_PAST_WINDOWS, Calendar
from delicious_assets.semantics.trends.windows import Scale, Uses, starts, window_users

BYTES_A_USE = 24
# A user counts for no more assignments in a period than this quantile, so that a flood is not the site's.
_FLOOD = 0.99


@dataclass(frozen=True)
class SiteActivity:
    sizes: pl.DataFrame
    """tick, size and visits: how many users made so many assignments in a period."""
    users: Mapping[int, Array]
    """By width, and then by window."""
    periods: int

    @cached_property
    def assignments(self) -> Array:
        sizes = self.sizes.group_by("size").agg(pl.sum("visits")).sort("size")
        cap = sizes.filter(pl.col("visits").cum_sum() >= _FLOOD * pl.col("visits").sum())["size"][0]
        capped = self.sizes["size"].clip(upper_bound=cap) * self.sizes["visits"]
        return np.bincount(self.sizes["tick"], capped, self.periods).astype(np.int64)

    def scale(self, width: int, reach: int) -> Scale:
        users, totals = self.users[width], np.cumsum(np.append(0, self.assignments))
        odds = [
            now / np.maximum(_past(now, width, reach), 1) for now in (users, totals[width:] - totals[:-width])
        ]
        has_past = _past(users > 0, width, reach) >= MIN_PAST_WINDOWS
        return Scale(width, reach, users, np.minimum(*odds) * has_past, np.maximum(*odds) * has_past)


def site_activity(visits: Query, users: int, periods: int, widths: Sequence[int]) -> SiteActivity:
    """From the `size`, in assignments, of each `tick` of each numbered `owner`."""
    sizes = sql("SELECT tick, size, count(*) AS visits FROM t GROUP BY ALL", t=visits).pl()
    keyed = sql(f"SELECT owner::BIGINT * {periods} + tick AS key FROM t", t=visits)
    active = {width: np.zeros(periods - width + 1, np.int64) for width in widths}
    for part in partitions(keyed, f"key // {periods}", size=int(sizes["visits"].sum()) * BYTES_A_USE):
        uses = Uses.of(part["key"], users, periods)
        for width, counts in active.items():
            counts += window_users(uses.ticks, uses.previous, width, len(counts))
    return SiteActivity(sizes, active, periods)


def activity_by_blocks(posts: Rows, clock: Calendar, cache: MonthCache) -> SiteActivity:
    """In the widths of bursts. A block holds its own periods' sizes, and the windows that end in it."""
    blocks, widest = clock.blocks, clock.spans.widths[0]

    def work(numbers: list[int]) -> Iterator[Columns]:
        owned, users = with_owners(posts, clock, blocks[numbers[0]].start - widest, blocks[numbers[-1]].stop)
        visits = sql("SELECT owner, tick, sum(len(tags))::BIGINT AS size FROM t GROUP BY ALL", t=owned)
        site = site_activity(spill(visits), users, clock.periods, clock.widths)
        for block in (blocks[number] for number in numbers):
            windows = {str(w): pl.Series(site.users[w][slice(*starts(block, w))]) for w in clock.widths}
            yield site.sizes.filter(pl.col("tick").is_between(block[0], block[-1])).to_dict() | windows

    needs = {
        number: CacheKey(
            *clock.months(block.start - widest, block.stop), [clock.facts, clock.widths, block.stop]
        )
        for number, block in enumerate(blocks)
    }
    pieces = list(cache("activity", needs, work))
    whole = {name: pl.concat(piece[name] for piece in pieces) for name in pieces[0]}
    users = {width: whole.pop(str(width)).to_numpy(writable=True) for width in clock.widths}
    return SiteActivity(pl.DataFrame(whole), users, clock.periods)


def with_owners(posts: Rows, clock: Calendar, first: int, end: int) -> tuple[Query, int]:
    """Some periods' tagged posts, with a `tick` and a numbered `owner`; and a bound on those numbers."""
    earliest, latest = map(literal, clock.months(first, end))
    posts = sql(f"FROM posts WHERE month BETWEEN {earliest} AND {latest}", posts=posts)
    owners = sql("SELECT DISTINCT user_id FROM posts", posts=posts).pl().with_row_index("owner")
    owned = f"""SELECT owner, tags, {clock.tick} AS tick FROM posts JOIN owners USING (user_id)
        WHERE len(tags) > 0 AND tick >= {first} AND tick < {end}"""
    return sql(owned, posts=posts, owners=owners), len(owners) + 1


def _past(values: Array, width: int, reach: int) -> Array:
    """For each window, the sum over the `reach` windows that lie end to end before it."""
    total = np.zeros(len(values), np.int64)
    for lag in range(width, min(reach * width + 1, len(values)), width):
        total[lag:] += values[:-lag]
    return total
