"""This module counts co-shares: two accounts' posts of the same item within a window of time.

An item is a bookmark or a rare set of tags.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from delicious_assets.compute.kernels import kernel, thread_map
from delicious_assets.mining.collusion.month_index import Codes, CsrLists, Integers

SECOND = 10**6
"""All times here are in microseconds."""
HOUR, DAY = 3600 * SECOND, 86_400 * SECOND
WINDOWS = (10 * SECOND, 60 * SECOND, 600 * SECOND, HOUR)

# Pairs are yielded for blocks of accounts with about this many co-shares, which bounds their memory.
_CO_SHARES_PER_BLOCK = 4_000_000
_BLOCKS_AT_ONCE = 8

Spans = tuple[Codes, Codes]
"""Two arrays give each post's window in a stream: its start, and its exclusive end. It includes the post."""


@dataclass(frozen=True, eq=False)
class PostStream:
    """A stream holds posts sorted by item and then time, so that each post lies next to its co-shares."""

    rows: Codes
    """This is each post's position in the unsorted arrays."""
    item: Codes
    user: Codes
    time: Integers

    @classmethod
    def from_arrays(cls, item: Codes, user: Codes, time: Integers) -> "PostStream":
        """Sort the posts, given as three parallel arrays, by item and then time."""
        by_time = np.argsort(time).astype(np.int32)
        rows = by_time[positions_by_code(item[by_time])[1]]
        return cls(rows, item[rows], user[rows], time[rows])

    @cached_property
    def by_user(self) -> CsrLists:
        """List the stream positions of each account's posts, in CSR form."""
        return positions_by_code(self.user)

    def spans(self, window: int) -> Spans:
        """Return, for each post, the start and end position of its item's posts within `window` of it."""
        low, high = np.empty((2, len(self.item)), np.int32)
        _fill_spans(self.item, self.time, window, low, high)
        return low, high


def count_neighbours(item: Codes, user: Codes, time: Integers, window: int) -> Codes:
    """Count, for each post, the other posts of the same item within `window` before or after it."""
    counts = np.zeros(len(item), np.int32)
    # Most items have one post, and need not be sorted.
    if len(shared := np.flatnonzero(np.bincount(item)[item] > 1)):
        stream = PostStream.from_arrays(item[shared], user[shared], time[shared])
        low, high = stream.spans(window)
        counts[shared[stream.rows]] = high - low - 1
    return counts


def count_co_shares(stream: PostStream, spans: Spans, *, min_shared: int) -> Iterator[Integers]:
    """Yield blocks of rows (a, b, co-shares) for the accounts a < b with at least `min_shared` co-shares.

    The rows come in order of a. Each account's partners are tallied in one array, so the individual co-shares
    are never listed.
    """
    by_user = stream.by_user
    co_shares = np.bincount(stream.user, spans[1] - spans[0]).astype(np.int64)
    starts = np.flatnonzero(np.diff(co_shares.cumsum() // _CO_SHARES_PER_BLOCK, prepend=-1)).tolist()
    blocks = list(zip(starts, [*starts[1:], len(co_shares)], strict=True)) if len(co_shares) else []

    def count_block(block: tuple[int, int]) -> Integers:
        """Return the rows (a, b, co-shares) for the accounts a in one range of codes."""
        capacity = np.minimum(co_shares[slice(*block)] // min_shared, len(co_shares)).sum()
        pairs = np.empty((capacity, 3), np.int64)
        return pairs[: _fill_co_share_counts(stream.user, by_user, spans, *block, min_shared, pairs)].copy()

    for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
        yield from thread_map(count_block, blocks[first : first + _BLOCKS_AT_ONCE])


def positions_by_code(codes: Codes) -> CsrLists:
    """List the positions at which each code occurs, as CSR (starts, positions), by a counting sort."""
    starts = np.append(0, np.bincount(codes).cumsum())
    positions = np.empty(len(codes), np.int32)
    _fill_positions(codes, starts.copy(), positions)
    return starts, positions


@kernel()
def _fill_positions(codes: Codes, cursor: Integers, positions: Codes) -> None:
    """Fill `positions` with the indices of `codes` grouped by code. `cursor` is each group's next slot."""
    for position, code in enumerate(codes):
        positions[cursor[code]] = position
        cursor[code] += 1


@kernel()
def _fill_spans(item: Codes, time: Integers, window: int, low: Codes, high: Codes) -> None:
    """Fill `low` and `high` with the range of same-item posts within `window` of each sorted post."""
    first = end = 0
    for post in range(len(item)):
        while item[first] != item[post] or time[first] < time[post] - window:
            first += 1
        while end < len(item) and item[end] == item[post] and time[end] <= time[post] + window:
            end += 1
        low[post], high[post] = first, end


@kernel()
def _fill_co_share_counts(
    user: Codes, by_user: CsrLists, spans: Spans, first: int, end: int, min_shared: int, pairs: Integers
) -> int:
    """Fill `pairs` with (a, b, co-shares) for accounts a from `first` up to `end`; return the row count."""
    (starts, posts), (low, high) = by_user, spans
    shared, partners = np.zeros(len(starts), np.int32), np.zeros(len(starts), np.uint32)
    size = 0
    for a in range(first, end):
        partner_count = 0
        for post in posts[starts[a] : starts[a + 1]]:
            for signed in user[low[post] : high[post]]:
                b = np.uint32(signed)  # Numba skips its negative-index check if unsigned.
                shared[b] += 1
                partners[np.uint32(partner_count)] = b
                partner_count += shared[b] == 1
        for b in partners[:partner_count]:
            if shared[b] >= min_shared and b > a:
                pairs[size, 0], pairs[size, 1], pairs[size, 2] = a, b, shared[b]
                size += 1
            shared[b] = 0
    return size
