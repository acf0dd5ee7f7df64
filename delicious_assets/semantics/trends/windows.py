"""Each tag's distinct users in sliding windows, beside those in the windows before."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from delicious_assets.compute.kernels import kernel, sort_in_place
from delicious_assets.semantics.posts import Array

# Jeffreys's prior, so that a tag without a past is expected to have few users and not none.
PRIOR_USERS = 0.5
# The share of past windows, the highest, that is left out of the dispersion: one burst should not hide the
# next, but a weekly habit should count as usual.
_TRIMMED = 0.05


@dataclass(frozen=True)
class Uses:
    """Some tags' uses, in order of tag, user and period."""

    codes: Array
    offsets: Array
    ticks: Array
    previous: Array
    """The period of the same user's use of the tag before this one, or -1."""

    @classmethod
    def of(cls, keys: pl.Series, users: int, periods: int) -> Self:
        """From keys (tag * users + user) * periods + period."""
        sort_in_place(ordered := keys.to_numpy(writable=True))
        ticks, previous = np.empty((2, len(ordered)), np.int32)
        starts = np.flatnonzero(_split(ordered, users, periods, ticks, previous))
        return cls(ordered[starts] // (users * periods), np.append(starts, len(ticks)), ticks, previous)

    def reaching(self, users: int, size: int, reach: int, blocks: int) -> Array:
        """For each block of `size` periods, the tags with so many users in it and the `reach` before it."""
        return _reaching(self.offsets, self.ticks, self.previous, users, size, reach, blocks)

    def debuts(self) -> pl.DataFrame:
        """Each tag's first period, and its users in all."""
        starts = self.offsets[:-1]
        users = np.add.reduceat(self.previous < 0, starts, dtype=np.int64)
        return pl.DataFrame(
            {"code": self.codes, "start": np.minimum.reduceat(self.ticks, starts), "users": users}
        )


@dataclass(frozen=True)
class Scale:
    """The whole site in the windows of one width, by their first period."""

    width: int
    reach: int
    """How many windows, end to end, make a window's past."""
    users: Array
    low: Array
    high: Array
    """A window's activity over that of its whole past: the lower and the higher of two measures. Zero where
    it cannot be tested."""


def compare(
    uses: Uses,
    scale: Scale,
    codes: Array | None = None,
    *,
    within: tuple[int, int] | None = None,
    min_users: int = 0,
    min_ratio: float = 0,
) -> pl.DataFrame:
    """The windows that pass the thresholds: their users, and the sum and dispersion of their past's.

    `within` are the first window and the one after the last, if not all are wanted.
    """
    since, until = within or (0, len(scale.users))
    places = np.arange(len(uses.codes)) if codes is None else np.searchsorted(uses.codes, codes)
    site = (scale.width, scale.reach, scale.users[:until], scale.high[:until])
    found = _compare(
        places, uses.offsets, uses.ticks, uses.previous, *site, since, min_users, float(min_ratio)
    )
    place, start, users, past = found[:, :4].astype(np.int64).T
    return pl.DataFrame(
        {"code": uses.codes[place], "start": start, "users": users, "past": past, "dispersion": found[:, 4]}
    ).with_columns(width=scale.width, low=scale.low[start], high=scale.high[start])


def starts(block: range, width: int) -> tuple[int, int]:
    """Of the windows that end in a block: the first, and the one after the last."""
    return max(block.start - width + 1, 0), max(block.stop - width + 1, 0)


@kernel()
def _split(keys: Array, users: int, periods: int, ticks: Array, previous: Array) -> Array:
    """Fill in `ticks` and `previous` from sorted keys, and mark each tag's first use."""
    is_first, pair, next_tag = np.zeros(len(keys), np.bool_), -1, 0
    for use, key in enumerate(keys):
        previous[use] = ticks[use - 1] if key // periods == pair else -1
        pair, ticks[use] = key // periods, key % periods
        if pair >= next_tag:
            is_first[use], next_tag = True, (pair // users + 1) * users
    return is_first


@kernel()
def window_users(ticks: Array, previous: Array, width: int, windows: int) -> Array:
    """The distinct users in each window. A use counts in those that hold it and not the user's use before."""
    users = np.zeros(windows + 1, np.int64)
    for use in range(len(ticks)):
        users[min(max(previous[use], ticks[use] - width) + 1, windows)] += 1
        users[min(ticks[use] + 1, windows)] -= 1
    for start in range(1, windows):
        users[start] += users[start - 1]
    return users[:windows]


@kernel()
def _compare(
    places: Array,
    offsets: Array,
    ticks: Array,
    previous: Array,
    width: int,
    reach: int,
    site: Array,
    odds: Array,
    since: int,
    min_users: int,
    min_ratio: float,
) -> Array:
    found = [0.0][:0]  # Numba must know the type of a list that may stay empty.
    for place in places:
        first, last = offsets[place], offsets[place + 1]
        recent = 0
        for tick in ticks[first:last]:
            recent += tick >= since
        if recent < min_users:
            continue
        users = window_users(ticks[first:last], previous[first:last], width, len(site))
        for start in range(since, len(site)):
            if users[start] < min_users or odds[start] == 0:
                continue
            oldest = start - min(reach, start // width) * width
            before = users[oldest:start:width]
            past = before.sum()
            if users[start] >= min_ratio * (past + PRIOR_USERS) * odds[start]:
                spread = _dispersion(before, site[oldest:start:width])
                found.extend([float(place), float(start), float(users[start]), float(past), spread])
    return np.array(found).reshape(-1, 5)


@kernel()
def _dispersion(users: Array, site: Array) -> float:
    """How many times Poisson's variance the past windows had, around a steady share of the site's users."""
    is_kept = site > 0
    share = users.sum() / site.sum()
    for _ in range(int(np.ceil(_TRIMMED * is_kept.sum()))):
        highest, most = 0, -np.inf
        for window in range(len(site)):
            if is_kept[window] and users[window] - share * site[window] > most:
                highest, most = window, users[window] - share * site[window]
        is_kept[highest] = False
    total, active, squares = 0, 0, 0.0
    for window in range(len(site)):
        total += is_kept[window] * users[window]
        active += is_kept[window] * site[window]
    if total == 0:
        return 1.0
    for window in range(len(site)):
        squares += is_kept[window] * (users[window] - total / active * site[window]) ** 2
    return max(1.0, squares / total)


@kernel()
def _reaching(
    offsets: Array, ticks: Array, previous: Array, users: int, size: int, reach: int, blocks: int
) -> Array:
    tags, changes = np.zeros(blocks, np.int64), np.zeros(blocks + reach + 1, np.int64)
    for tag in range(len(offsets) - 1):
        changes[:] = 0
        # A use counts from its block on, once the user's use before has stopped counting.
        for use in range(offsets[tag], offsets[tag + 1]):
            block = ticks[use] // size
            changes[block if previous[use] < 0 else max(block, previous[use] // size + reach + 1)] += 1
            changes[block + reach + 1] -= 1
        count = 0
        for block in range(blocks):
            count += changes[block]
            tags[block] += count >= users
    return tags
