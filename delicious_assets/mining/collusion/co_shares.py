"""Co-shares: two accounts that post the same item within a window of time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from delicious_assets.compute.kernels import kernel, thread_map
from delicious_assets.mining.collusion.months import Codes, Integers, Lists

SECOND = 10**6
"""Times are in microseconds."""
HOUR, DAY = 3600 * SECOND, 86_400 * SECOND
WINDOWS = (10 * SECOND, 60 * SECOND, 600 * SECOND, HOUR)

# Pairs are handed over in blocks of accounts with about this many co-shares, which bounds their memory.
_BLOCK = 4_000_000
_BLOCKS_AT_ONCE = 8

Spans = tuple[Codes, Codes]
"""For each post of a stream, the positions from which and up to which its neighbours lie, itself included."""


@dataclass(frozen=True, eq=False)
class Stream:
    """Posts in order of item and then of time, so that a post's co-shares lie on either side of it."""

    rows: Codes
    """Where each post stood in the arrays that were given."""
    item: Codes
    user: Codes
    time: Integers

    @classmethod
    def of(cls, item: Codes, user: Codes, time: Integers) -> "Stream":
        by_time = np.argsort(time).astype(np.int32)
        rows = by_time[grouped(item[by_time])[1]]
        return cls(rows, item[rows], user[rows], time[rows])

    @cached_property
    def by_user(self) -> Lists:
        """The positions of each account's posts."""
        return grouped(self.user)

    def spans(self, window: int) -> Spans:
        low, high = np.empty((2, len(self.item)), np.int32)
        _spans(self.item, self.time, window, low, high)
        return low, high


def neighbours(item: Codes, user: Codes, time: Integers, window: int) -> Codes:
    """For each post, the other posts of its item within the window."""
    stream = Stream.of(item, user, time)
    low, high = stream.spans(window)
    counts = np.empty(len(item), np.int32)
    counts[stream.rows] = high - low - 1
    return counts


def count_co_shares(stream: Stream, spans: Spans, *, min_shared: int) -> Iterator[Integers]:
    """Blocks of rows (a, b, co-shares), for the accounts a < b with at least `min_shared`, in order of a.

    Each account's partners are tallied in one array, so the co-shares are never listed.
    """
    by_user = stream.by_user
    work = np.bincount(stream.user, spans[1] - spans[0]).astype(np.int64)
    starts = np.flatnonzero(np.diff(work.cumsum() // _BLOCK, prepend=-1)).tolist()
    blocks = list(zip(starts, [*starts[1:], len(work)], strict=True)) if len(work) else []

    def count(block: tuple[int, int]) -> Integers:
        room = np.minimum(work[slice(*block)] // min_shared, len(work)).sum()
        pairs = np.empty((room, 3), np.int64)
        return pairs[: _count(stream.user, by_user, spans, *block, min_shared, pairs)].copy()

    for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
        yield from thread_map(count, blocks[first : first + _BLOCKS_AT_ONCE])


def grouped(codes: Codes) -> Lists:
    """The positions of each code, by a counting sort."""
    starts = np.append(0, np.bincount(codes).cumsum())
    positions = np.empty(len(codes), np.int32)
    _place(codes, starts.copy(), positions)
    return starts, positions


@kernel()
def _place(codes: Codes, cursor: Integers, positions: Codes) -> None:
    for position, code in enumerate(codes):
        positions[cursor[code]] = position
        cursor[code] += 1


@kernel()
def _spans(item: Codes, time: Integers, window: int, low: Codes, high: Codes) -> None:
    first = end = 0
    for post in range(len(item)):
        while item[first] != item[post] or time[first] < time[post] - window:
            first += 1
        while end < len(item) and item[end] == item[post] and time[end] <= time[post] + window:
            end += 1
        low[post], high[post] = first, end


@kernel()
def _count(
    user: Codes, by_user: Lists, spans: Spans, first: int, end: int, min_shared: int, pairs: Integers
) -> int:
    (starts, posts), (low, high) = by_user, spans
    shared, met = np.zeros(len(starts), np.int32), np.zeros(len(starts), np.uint32)
    size = 0
    for a in range(first, end):
        found = 0
        for post in posts[starts[a] : starts[a + 1]]:
            for signed in user[low[post] : high[post]]:
                b = np.uint32(signed)  # Unsigned indices skip the test for wrapping round.
                shared[b] += 1
                met[np.uint32(found)] = b
                found += shared[b] == 1
        for b in met[:found]:
            if shared[b] >= min_shared and b > a:
                pairs[size, 0], pairs[size, 1], pairs[size, 2] = a, b, shared[b]
                size += 1
            shared[b] = 0
    return size
