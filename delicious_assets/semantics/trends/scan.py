"""This module scans for windows that could be bursts. Each block needs only its own past, so it is cached."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, partitions, sql
from delicious_assets.compute.kernels import thread_map
from delicious_assets.compute.months import CacheKey, Columns, MonthCache
from delicious_assets.semantics.trends.activity import BYTES_PER_USE, numbered_posts
from delicious_assets.semantics.trends.calendar import Calendar
from delicious_assets.semantics.trends.settings import TrendSettings
from delicious_assets.semantics.trends.significance import log_likelihood_ratio, p_above
from delicious_assets.semantics.trends.windows import (
    SiteBaseline,
    TagUses,
    compare_with_past,
    window_start_range,
)


@dataclass(frozen=True)
class BurstScan:
    """A scan compares every tag's windows, of every width, with their past."""

    posts: Rows
    monthly_tags: Rows
    calendar: Calendar
    baselines: Sequence[SiteBaseline]
    settings: TrendSettings

    def candidate_windows(self, cache: MonthCache) -> tuple[pl.DataFrame, int]:
        """Return the windows that pass the thresholds, with strength and p-value, and the number of tests.

        A tag without `min_users` users in a block and its past could not burst there, so it does not count as
        a test (Tarone 1990).
        """
        blocks, frames, tests = self.calendar.blocks, [], 0
        cache_keys = {number: self._cache_key(block) for number, block in enumerate(blocks)}
        for block, piece in zip(blocks, cache("windows", cache_keys, self._scan_blocks), strict=True):
            frames.append(pl.DataFrame({name: column for name, column in piece.items() if name != "tags"}))
            testable = (
                baseline.high[slice(*window_start_range(block, baseline.width))] > 0
                for baseline in self.baselines
            )
            tests += piece["tags"].item() * sum(map(np.count_nonzero, testable))
        return pl.concat(frames), tests

    @property
    def _past_blocks(self) -> int:
        """Return how many earlier blocks a block's windows and their pasts can reach into."""
        spans = self.calendar.spans
        return 1 + ceil(spans.past / spans.widths[0])

    def _first_tick_needed(self, block: range) -> int:
        """Return the earliest tick that the windows of this block, or their pasts, can include."""
        return max(block.start - self._past_blocks * self.calendar.spans.widths[0], 0)

    def _cache_key(self, block: range) -> CacheKey:
        """Return a block's cache key: its months, the settings and a hash of the site's activity."""
        site = hashlib.sha256()
        for baseline in self.baselines:
            first, end = window_start_range(block, baseline.width)
            site.update(
                baseline.users[self._first_tick_needed(block) : end].tobytes()
                + baseline.high[first:end].tobytes()
            )
        settings = self.settings.min_users, self.settings.min_ratio
        facts = [self.calendar.cache_facts, self.calendar.widths, block.stop, settings, site.hexdigest()]
        return CacheKey(*self.calendar.month_range(self._first_tick_needed(block), block.stop), facts)

    def _scan_blocks(self, numbers: list[int]) -> Iterator[Columns]:
        """Yield each given block's candidate windows, and under "tags" how many tags were testable in it."""
        calendar, min_users, block_size = (
            self.calendar,
            self.settings.min_users,
            self.calendar.spans.widths[0],
        )
        wanted = range(calendar.blocks[numbers[0]].start, calendar.blocks[numbers[-1]].stop)
        tags = self._frequent_tags(self._first_tick_needed(wanted), wanted.stop)
        numbered, user_count = numbered_posts(
            self.posts, calendar, self._first_tick_needed(wanted), wanted.stop
        )
        frames, tested = [], np.zeros(len(calendar.blocks), np.int64)

        def scan_width(uses: TagUses, baseline: SiteBaseline) -> pl.DataFrame:
            """Return the windows of one width that end in the wanted blocks and pass the thresholds."""
            within = window_start_range(wanted, baseline.width)
            return compare_with_past(
                uses, baseline, within=within, min_users=min_users, min_ratio=self.settings.min_ratio
            )

        for uses in tag_use_batches(numbered, user_count, tags, calendar.periods):
            frames += thread_map(partial(scan_width, uses), self.baselines)
            tested += uses.count_testable_tags(min_users, block_size, self._past_blocks, len(tested))
        windows = pl.concat(frames)
        windows = windows.select(
            pl.exclude("code", "low"),
            tag=tags["tag"].gather(windows["code"]),
            strength=log_likelihood_ratio(windows),
            p_value=p_above(windows),
        )
        block = ((windows["start"] + windows["width"] - 1) // block_size).to_numpy()
        for number in numbers:
            yield windows.filter(block == number).to_dict() | {"tags": pl.Series([tested[number]])}

    def _frequent_tags(self, first: int, end: int) -> pl.DataFrame:
        """Return tag and posts for the tags with at least `min_users` posts in the months of these ticks."""
        earliest, latest = self.calendar.month_range(first, end)
        tags = f"""SELECT tag, sum(posts)::BIGINT AS posts FROM t
            WHERE month BETWEEN '{earliest}' AND '{latest}'
            GROUP BY tag HAVING sum(posts) >= {self.settings.min_users:d}"""
        return sql(tags, t=self.monthly_tags).pl().rechunk()


def tag_use_batches(posts: Query, user_count: int, tags: pl.DataFrame, periods: int) -> Iterator[TagUses]:
    """Yield the sorted uses of the given tags, as many tags at a time as fit in memory.

    `posts` has user_number, tick and tags. A tag's code is its row in `tags`, whose column `posts` is used to
    size the batches.
    """
    keys = sql(
        f"""SELECT (code::BIGINT * {user_count} + user_number) * {periods} + tick AS key
            FROM (SELECT user_number, tick, unnest(tags) AS tag FROM posts) JOIN codes USING (tag)""",
        posts=posts,
        codes=tags.select("tag").with_row_index("code"),
    )
    for part in partitions(
        keys, f"key // {user_count * periods}", size=int(tags["posts"].sum()) * BYTES_PER_USE
    ):
        yield TagUses.from_keys(part["key"], user_count, periods)
