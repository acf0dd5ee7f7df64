"""Compares two accounts' posts at a time, so that memory follows the posts and not pairs times posts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, block_bytes, spill, sql
from delicious_assets.compute.kernels import kernel, thread_map
from delicious_assets.mining.collusion.co_shares import DAY, HOUR
from delicious_assets.mining.collusion.months import Floats, Integers
from delicious_assets.mining.collusion.seams import SEAM_DAYS

_POST_BYTES = 64
_PAIRS_A_TASK = 500
_SEAM = SEAM_DAYS * DAY
_ANY_GAP = 2**62


class SortedPosts(NamedTuple):
    """Posts in order of account, item and time. Account i has those from `starts[i]` to `starts[i + 1]`."""

    starts: Integers
    item: Integers
    time: Integers
    serial: Integers
    """The month's number."""
    detail: Integers
    """A number whose meaning depends on the measure."""


@dataclass(frozen=True, eq=False)
class AccountPairs:
    """Pairs of accounts (a, b). Each measure takes their posts as account, item, time, serial and detail."""

    accounts: pl.DataFrame
    """account (the row number) and user_id."""
    a: Integers
    b: Integers

    @classmethod
    def of(cls, pairs: pl.DataFrame) -> "AccountPairs":
        ids = pl.concat([pairs["quieter"], pairs["busier"]]).unique().sort()
        a, b = (ids.search_sorted(pairs[end]).to_numpy().astype(np.int64) for end in ("quieter", "busier"))
        return cls(ids.to_frame("user_id").with_row_index("account"), a, b)

    def median_gaps(self, saves: Query, tag_uses: Query) -> Floats:
        """Each pair's lower median gap in microseconds, or NaN. The detail of a tag use is its bookmark."""
        medians = np.full(len(self.a), np.nan)
        for tasks, (saved, used) in self._blocks(saves, tag_uses):
            thread_map(partial(_median_gaps, saved, used, self.a, self.b, medians), tasks)
        return medians

    def saves_months_apart(self, saves: Query, tiers: Integers) -> Integers:
        """Count, for each pair and tier, the bookmarks that the two saved two or more months apart.

        The detail of a save is its bookmark's number of savers, and a tier is the most savers that count.
        """
        counts = np.zeros((len(self.a), len(tiers)), np.int64)
        for tasks, (saved,) in self._blocks(saves):
            thread_map(partial(_count_months_apart, saved, tiers, self.a, self.b, counts), tasks)
        return counts

    def _blocks(self, *queries: Query) -> Iterator[tuple[list[Integers], list[SortedPosts]]]:
        """Yield the pairs between two groups of accounts, and their posts, which fit in memory."""
        stored = [spill(query) for query in queries]
        sizes = np.zeros(len(self.accounts), np.int64)
        for posts in stored:
            counts = sql("SELECT account, count(*) AS posts FROM posts GROUP BY ALL", posts=posts).pl()
            sizes[counts["account"].to_numpy()] += counts["posts"].to_numpy()
        group = sizes.cumsum() * _POST_BYTES // block_bytes()
        ends = np.sort([group[self.a], group[self.b]], axis=0)
        blocks = pl.DataFrame({"low": ends[0], "high": ends[1]}).with_row_index("pair")
        for block in blocks.partition_by("low", "high"):
            pairs = block["pair"].to_numpy().astype(np.int64)
            wanted = pl.DataFrame({"account": np.union1d(self.a[pairs], self.b[pairs])})
            tasks = np.split(pairs, range(_PAIRS_A_TASK, len(pairs), _PAIRS_A_TASK))
            yield tasks, [self._load(posts, wanted) for posts in stored]

    def _load(self, posts: Query, wanted: pl.DataFrame) -> SortedPosts:
        rows = sql("FROM posts SEMI JOIN wanted USING (account)", posts=posts, wanted=wanted).pl()
        rows = rows.cast(pl.Int64).sort("account", "item", "time")
        starts = np.searchsorted(rows["account"].to_numpy(), np.arange(len(self.accounts) + 1))
        return SortedPosts(starts, *(rows[name].to_numpy(writable=True) for name in SortedPosts._fields[1:]))


@kernel()
def _matches(posts: SortedPosts, a: int, b: int, window: int) -> list[tuple[int, int]]:
    """Merge-join two accounts: list the positions of each two posts of one item within the window."""
    item, time, found = posts.item, posts.time, []
    first, end = posts.starts[b], posts.starts[b + 1]
    for x in range(posts.starts[a], posts.starts[a + 1]):
        while first < end and (
            item[first] < item[x] or (item[first] == item[x] and time[x] - time[first] > window)
        ):
            first += 1
        y = first
        while y < end and item[y] == item[x] and time[y] - time[x] <= window:
            found.append((x, y))
            y += 1
    return found


@kernel()
def _median_gaps(
    saves: SortedPosts, uses: SortedPosts, a: Integers, b: Integers, medians: Floats, pairs: Integers
) -> None:
    for pair in pairs:
        gaps = []
        for x, y in _matches(saves, a[pair], b[pair], _ANY_GAP):
            gap = abs(saves.time[x] - saves.time[y])
            if gap <= _SEAM or saves.serial[x] == saves.serial[y]:
                gaps.append(gap)
        for x, y in _matches(uses, a[pair], b[pair], HOUR):
            if uses.detail[x] != uses.detail[y]:
                gaps.append(abs(uses.time[x] - uses.time[y]))
        if gaps:
            middle = (len(gaps) - 1) // 2
            medians[pair] = np.partition(np.array(gaps), middle)[middle]


@kernel()
def _count_months_apart(
    saves: SortedPosts, tiers: Integers, a: Integers, b: Integers, counts: Integers, pairs: Integers
) -> None:
    for pair in pairs:
        for x, y in _matches(saves, a[pair], b[pair], _ANY_GAP):
            if abs(saves.serial[x] - saves.serial[y]) > 1:
                for tier, most in enumerate(tiers):
                    counts[pair, tier] += saves.detail[x] <= most
