"""The windows that could be bursts, a block of time at a time. A block needs only its own past."""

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
from delicious_assets.semantics.trends.activity import BYTES_A_USE, with_owners
from delicious_assets.semantics.trends.clock import Calendar
from delicious_assets.semantics.trends.settings import TrendSettings
from delicious_assets.semantics.trends.significance import p_above, strength
from delicious_assets.semantics.trends.windows import Scale, Uses, compare, starts


@dataclass(frozen=True)
class Scan:
    posts: Rows
    monthly_tags: Rows
    clock: Calendar
    scales: Sequence[Scale]
    settings: TrendSettings

    def windows(self, cache: MonthCache) -> tuple[pl.DataFrame, int]:
        """Those with enough users, with their strength and p-value; and how many windows were tested.

        A tag without `min_users` users in a block and its past could not burst there, and so is no test
        (Tarone 1990).
        """
        blocks, found, tests = self.clock.blocks, [], 0
        needs = {number: self._need(block) for number, block in enumerate(blocks)}
        for block, piece in zip(blocks, cache("windows", needs, self._search), strict=True):
            found.append(pl.DataFrame({name: column for name, column in piece.items() if name != "tags"}))
            testable = (scale.high[slice(*starts(block, scale.width))] > 0 for scale in self.scales)
            tests += piece["tags"].item() * sum(map(np.count_nonzero, testable))
        return pl.concat(found), tests

    @property
    def _reach(self) -> int:
        """The blocks before one that its windows and their pasts may lie in."""
        spans = self.clock.spans
        return 1 + ceil(spans.past / spans.widths[0])

    def _first(self, block: range) -> int:
        return max(block.start - self._reach * self.clock.spans.widths[0], 0)

    def _need(self, block: range) -> CacheKey:
        site = hashlib.sha256()
        for scale in self.scales:
            first, end = starts(block, scale.width)
            site.update(scale.users[self._first(block) : end].tobytes() + scale.high[first:end].tobytes())
        settings = self.settings.min_users, self.settings.min_ratio
        facts = [self.clock.facts, self.clock.widths, block.stop, settings, site.hexdigest()]
        return CacheKey(*self.clock.months(self._first(block), block.stop), facts)

    def _search(self, numbers: list[int]) -> Iterator[Columns]:
        clock, least, size = self.clock, self.settings.min_users, self.clock.spans.widths[0]
        wanted = range(clock.blocks[numbers[0]].start, clock.blocks[numbers[-1]].stop)
        tags = self._tags(self._first(wanted), wanted.stop)
        owned, users = with_owners(self.posts, clock, self._first(wanted), wanted.stop)
        found, tested = [], np.zeros(len(clock.blocks), np.int64)

        def search(uses: Uses, scale: Scale) -> pl.DataFrame:
            within = starts(wanted, scale.width)
            return compare(uses, scale, within=within, min_users=least, min_ratio=self.settings.min_ratio)

        for uses in tag_uses(owned, users, tags, clock.periods):
            found += thread_map(partial(search, uses), self.scales)
            tested += uses.reaching(least, size, self._reach, len(tested))
        windows = pl.concat(found)
        windows = windows.select(
            pl.exclude("code", "low"),
            tag=tags["tag"].gather(windows["code"]),
            strength=strength(windows),
            p_value=p_above(windows),
        )
        block = ((windows["start"] + windows["width"] - 1) // size).to_numpy()
        for number in numbers:
            yield windows.filter(block == number).to_dict() | {"tags": pl.Series([tested[number]])}

    def _tags(self, first: int, end: int) -> pl.DataFrame:
        earliest, latest = self.clock.months(first, end)
        tags = f"""SELECT tag, sum(posts)::BIGINT AS posts FROM t
            WHERE month BETWEEN '{earliest}' AND '{latest}'
            GROUP BY tag HAVING sum(posts) >= {self.settings.min_users:d}"""
        return sql(tags, t=self.monthly_tags).pl().rechunk()


def tag_uses(owned: Query, users: int, tags: pl.DataFrame, periods: int) -> Iterator[Uses]:
    """Of a share of the tags at a time. A tag's code is its row in `tags`, which has its `posts` or more."""
    keys = sql(
        f"""SELECT (code::BIGINT * {users} + owner) * {periods} + tick AS key
            FROM (SELECT owner, tick, unnest(tags) AS tag FROM posts) JOIN codes USING (tag)""",
        posts=owned,
        codes=tags.select("tag").with_row_index("code"),
    )
    for part in partitions(keys, f"key // {users * periods}", size=int(tags["posts"].sum()) * BYTES_A_USE):
        yield Uses.of(part["key"], users, periods)
