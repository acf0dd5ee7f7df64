"""This module counts each tag's distinct users in sliding windows, and in the windows before each."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from delicious_assets.compute.kernels import kernel, sort_in_place
from delicious_assets.semantics.posts import Array

# This is Jeffreys's prior. With it, a tag without a past is expected to have few users rather than none.
PRIOR_USERS = 0.5
# This share of the past windows, the highest ones, is left out of the dispersion. One burst should not hide
# the next, but a weekly habit should count as usual.
_TRIMMED_SHARE = 0.05


@dataclass(frozen=True)
class TagUses:
    """This class holds the uses of some tags, sorted by tag, user and tick.

    The layout is that of CSR: the uses of the tag `codes[i]` lie from `offsets[i]` up to `offsets[i + 1]`.
    """

    codes: Array
    offsets: Array
    ticks: Array
    previous: Array
    """This is the tick of the same user's previous use of the tag, or -1 if there is none."""

    @classmethod
    def from_keys(cls, keys: pl.Series, user_count: int, periods: int) -> Self:
        """Sort and unpack keys of the form (tag * user_count + user) * periods + tick."""
        sort_in_place(ordered := keys.to_numpy(writable=True))
        ticks, previous = np.empty((2, len(ordered)), np.int32)
        starts = np.flatnonzero(_unpack_keys(ordered, user_count, periods, ticks, previous))
        return cls(ordered[starts] // (user_count * periods), np.append(starts, len(ticks)), ticks, previous)

    def count_testable_tags(self, min_users: int, block_size: int, past_blocks: int, blocks: int) -> Array:
        """Count, for each block, the tags with `min_users` users in it and the `past_blocks` before."""
        return _count_testable_tags(
            self.offsets, self.ticks, self.previous, min_users, block_size, past_blocks, blocks
        )

    def first_uses(self) -> pl.DataFrame:
        """Return each tag's `code`, its first tick as `start`, and its distinct `users` over all time."""
        starts = self.offsets[:-1]
        users = np.add.reduceat(self.previous < 0, starts, dtype=np.int64)
        return pl.DataFrame(
            {"code": self.codes, "start": np.minimum.reduceat(self.ticks, starts), "users": users}
        )


@dataclass(frozen=True)
class SiteBaseline:
    """A baseline holds the whole site's activity in the windows of one width, indexed by their first tick."""

    width: int
    past_windows: int
    """This many windows, end to end, make up a window's past."""
    users: Array
    low: Array
    high: Array
    """`low` and `high` are a window's activity divided by that of its whole past, by the lower and the higher
    of two measures (users and assignments). Both are zero where the window cannot be tested.
    """


def compare_with_past(
    uses: TagUses,
    baseline: SiteBaseline,
    codes: Array | None = None,
    *,
    within: tuple[int, int] | None = None,
    min_users: int = 0,
    min_ratio: float = 0,
) -> pl.DataFrame:
    """Return the windows in which a tag has `min_users` users and `min_ratio` times the expected number.

    The columns are code, start, users, past (the sum of the past windows' users), dispersion, width, low and
    high. `codes` limits the tags, and `within` limits the windows to a half-open range of starts.
    """
    since, until = within or (0, len(baseline.users))
    positions = np.arange(len(uses.codes)) if codes is None else np.searchsorted(uses.codes, codes)
    site = (baseline.width, baseline.past_windows, baseline.users[:until], baseline.high[:until])
    rows = _find_windows(
        positions, uses.offsets, uses.ticks, uses.previous, *site, since, min_users, float(min_ratio)
    )
    position, start, users, past = rows[:, :4].astype(np.int64).T
    return pl.DataFrame(
        {"code": uses.codes[position], "start": start, "users": users, "past": past, "dispersion": rows[:, 4]}
    ).with_columns(width=baseline.width, low=baseline.low[start], high=baseline.high[start])


def window_start_range(block: range, width: int) -> tuple[int, int]:
    """Return the half-open range of first ticks of the windows of this width that end in the block."""
    return max(block.start - width + 1, 0), max(block.stop - width + 1, 0)


@kernel()
def _unpack_keys(keys: Array, user_count: int, periods: int, ticks: Array, previous: Array) -> Array:
    """Fill in `ticks` and `previous` from sorted keys, and return a mask of each tag's first entry."""
    is_first, pair, next_tag = np.zeros(len(keys), np.bool_), -1, 0
    for use, key in enumerate(keys):
        previous[use] = ticks[use - 1] if key // periods == pair else -1
        pair, ticks[use] = key // periods, key % periods
        if pair >= next_tag:
            is_first[use], next_tag = True, (pair // user_count + 1) * user_count
    return is_first


@kernel()
def count_window_users(ticks: Array, previous: Array, width: int, windows: int) -> Array:
    """Count the distinct users in each sliding window, with a difference array.

    A use counts in the windows that hold it but not the same user's previous use.
    """
    users = np.zeros(windows + 1, np.int64)
    for use in range(len(ticks)):
        users[min(max(previous[use], ticks[use] - width) + 1, windows)] += 1
        users[min(ticks[use] + 1, windows)] -= 1
    for start in range(1, windows):
        users[start] += users[start - 1]
    return users[:windows]


@kernel()
def _find_windows(
    positions: Array,
    offsets: Array,
    ticks: Array,
    previous: Array,
    width: int,
    past_windows: int,
    site_users: Array,
    odds: Array,
    since: int,
    min_users: int,
    min_ratio: float,
) -> Array:
    """Return a row (tag position, start, users, past users, dispersion) for each window over the thresholds.

    Only the tags at `positions`, and the windows that start at `since` or later, are examined.
    """
    rows = [0.0][:0]  # Numba must know the type of a list that may stay empty.
    totals = np.empty(len(site_users), np.int64)
    for position in positions:
        first, last = offsets[position], offsets[position + 1]
        recent = 0
        for tick in ticks[first:last]:
            if recent >= min_users:
                break
            recent += tick >= since
        if recent < min_users:
            continue
        users = count_window_users(ticks[first:last], previous[first:last], width, len(site_users))
        # Each total adds up a window and all that lie end to end before it, so a past is a difference of two.
        totals[:] = users
        for start in range(max(since - past_windows * width, width), len(users)):
            totals[start] += totals[start - width]
        for start in range(since, len(site_users)):
            if users[start] < min_users or odds[start] == 0:
                continue
            oldest = start - min(past_windows, start // width) * width
            past = totals[start] - users[start] - (totals[oldest] - users[oldest])
            if users[start] >= min_ratio * (past + PRIOR_USERS) * odds[start]:
                dispersion = _trimmed_dispersion(users[oldest:start:width], site_users[oldest:start:width])
                rows.extend([float(position), float(start), float(users[start]), float(past), dispersion])
    return np.array(rows).reshape(-1, 5)


@kernel()
def _trimmed_dispersion(users: Array, site_users: Array) -> float:
    """Return the ratio of the past windows' variance to Poisson's, which is at least 1.

    The tag is expected to have a constant share of the site's users. The windows that most exceed that share
    are left out.
    """
    is_kept = site_users > 0
    share = users.sum() / site_users.sum()
    for _ in range(int(np.ceil(_TRIMMED_SHARE * is_kept.sum()))):
        highest, most = 0, -np.inf
        for window in range(len(site_users)):
            if is_kept[window] and users[window] - share * site_users[window] > most:
                highest, most = window, users[window] - share * site_users[window]
        is_kept[highest] = False
    total, active, squares = 0, 0, 0.0
    for window in range(len(site_users)):
        total += is_kept[window] * users[window]
        active += is_kept[window] * site_users[window]
    if total == 0:
        return 1.0
    for window in range(len(site_users)):
        squares += is_kept[window] * (users[window] - total / active * site_users[window]) ** 2
    return max(1.0, squares / total)


@kernel()
def _count_testable_tags(
    offsets: Array,
    ticks: Array,
    previous: Array,
    min_users: int,
    block_size: int,
    past_blocks: int,
    blocks: int,
) -> Array:
    """Count, for each block, the tags with `min_users` users in it and the `past_blocks` before."""
    tags, changes = np.zeros(blocks, np.int64), np.zeros(blocks + past_blocks + 1, np.int64)
    for tag in range(len(offsets) - 1):
        changes[:] = 0
        # A use counts from its own block on, but only once the same user's previous use has stopped counting.
        for use in range(offsets[tag], offsets[tag + 1]):
            block = ticks[use] // block_size
            changes[
                block if previous[use] < 0 else max(block, previous[use] // block_size + past_blocks + 1)
            ] += 1
            changes[block + past_blocks + 1] -= 1
        count = 0
        for block in range(blocks):
            count += changes[block]
            tags[block] += count >= min_users
    return tags
