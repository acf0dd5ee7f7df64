"""This module merge-joins two accounts' posts at a time, so memory grows with posts and not with pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, block_bytes, spill, sql
from delicious_assets.compute.kernels import kernel, thread_map
from delicious_assets.mining.collusion.co_shares import DAY, HOUR
from delicious_assets.mining.collusion.month_ends import MONTH_END_DAYS
from delicious_assets.mining.collusion.month_index import Floats, Integers

_POST_BYTES = 64
_PAIRS_PER_TASK = 500
_MONTH_END_SPAN = MONTH_END_DAYS * DAY
_ANY_GAP = 2**62


class SortedPosts(NamedTuple):
    """These arrays hold posts sorted by account, item and time. Account i's begin at `starts[i]`."""

    starts: Integers
    item: Integers
    time: Integers
    period: Integers
    """This numbers the post's month. It is the same for all posts of an item that counts at any distance."""
    detail: Integers
    """This is a bookmark's number of savers when taste is measured, and a tag use's bookmark for gaps."""


@dataclass(frozen=True, eq=False)
class AccountPairs:
    """This holds pairs of accounts (a, b) as integer codes, and compares the posts of each pair.

    Each method takes posts with the columns account, item, time, period and detail.
    """

    accounts: pl.DataFrame
    """The columns are account (the code, which is the row number) and user_id."""
    a: Integers
    b: Integers

    @classmethod
    def from_frame(cls, pairs: pl.DataFrame) -> "AccountPairs":
        """Encode the user ids in the columns quieter and busier, which become a and b."""
        # `encode_in_order` gives the same codes, but needs about three times the memory for many pairs.
        ids = pl.concat([pairs["quieter"], pairs["busier"]]).unique().sort()
        a, b = (ids.search_sorted(pairs[end]).to_numpy().astype(np.int64) for end in ("quieter", "busier"))
        return cls(ids.to_frame("user_id").with_row_index("account"), a, b)

    def median_gaps(self, saves: Query, tag_uses: Query) -> Floats:
        """Return each pair's lower median gap between posts of one item, in microseconds, or NaN if none.

        The detail of a tag use is its bookmark.
        """
        medians = np.full(len(self.a), np.nan)
        for tasks, (saved, used) in self._load_in_blocks(saves, tag_uses):
            thread_map(partial(_fill_median_gaps, saved, used, self.a, self.b, medians), tasks)
        return medians

    def count_saves_months_apart(self, saves: Query, tiers: Integers) -> Integers:
        """Count, for each pair and tier, the bookmarks that the two saved two or more months apart.

        The detail of a save is its bookmark's number of savers, and a tier is the most savers that count.
        """
        counts = np.zeros((len(self.a), len(tiers)), np.int64)
        for tasks, (saved,) in self._load_in_blocks(saves):
            thread_map(partial(_fill_months_apart_counts, saved, tiers, self.a, self.b, counts), tasks)
        return counts

    def _load_in_blocks(self, *queries: Query) -> Iterator[tuple[list[Integers], list[SortedPosts]]]:
        """Yield (batches of pair numbers, their accounts' posts from each query) in blocks that fit memory.

        The accounts are cut into groups by their number of posts, and a block holds the pairs between two
        groups.
        """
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
            tasks = np.split(pairs, range(_PAIRS_PER_TASK, len(pairs), _PAIRS_PER_TASK))
            yield tasks, [self._load_sorted_posts(posts, wanted) for posts in stored]

    def _load_sorted_posts(self, posts: Query, wanted: pl.DataFrame) -> SortedPosts:
        """Read the posts of the `wanted` accounts into arrays sorted by account, item and time."""
        rows = sql("FROM posts SEMI JOIN wanted USING (account)", posts=posts, wanted=wanted).pl()
        rows = rows.cast(pl.Int64).sort("account", "item", "time")
        starts = np.searchsorted(rows["account"].to_numpy(), np.arange(len(self.accounts) + 1))
        return SortedPosts(starts, *(rows[name].to_numpy(writable=True) for name in SortedPosts._fields[1:]))


@kernel()
def _matching_posts(posts: SortedPosts, a: int, b: int, window: int) -> list[tuple[int, int]]:
    """List the positions (x, y) of a's and b's posts of the same item within `window`, by a merge join."""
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
def _fill_median_gaps(
    saves: SortedPosts, uses: SortedPosts, a: Integers, b: Integers, medians: Floats, pairs: Integers
) -> None:
    """Fill `medians`, for the given `pairs`, with the lower median gap between their posts of one item.

    Two saves count if they are in one month or within 14 days. Two uses of a tag set count if they are within
    an hour and on different bookmarks.
    """
    for pair in pairs:
        gaps = []
        for x, y in _matching_posts(saves, a[pair], b[pair], _ANY_GAP):
            gap = abs(saves.time[x] - saves.time[y])
            if gap <= _MONTH_END_SPAN or saves.period[x] == saves.period[y]:
                gaps.append(gap)
        for x, y in _matching_posts(uses, a[pair], b[pair], HOUR):
            if uses.detail[x] != uses.detail[y]:
                gaps.append(abs(uses.time[x] - uses.time[y]))
        if gaps:
            middle = (len(gaps) - 1) // 2
            medians[pair] = np.partition(np.array(gaps), middle)[middle]


@kernel()
def _fill_months_apart_counts(
    saves: SortedPosts, tiers: Integers, a: Integers, b: Integers, counts: Integers, pairs: Integers
) -> None:
    """Fill `counts[pair, tier]` with the bookmarks that both users saved, two or more months apart."""
    for pair in pairs:
        for x, y in _matching_posts(saves, a[pair], b[pair], _ANY_GAP):
            if abs(saves.period[x] - saves.period[y]) > 1:
                for tier, max_savers in enumerate(tiers):
                    counts[pair, tier] += saves.detail[x] <= max_savers
