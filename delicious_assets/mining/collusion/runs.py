"""The hot loop of the short time scales: a pair's strongest run of co-shares, against chance."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from delicious_assets.compute.kernels import kernel
from delicious_assets.mining.collusion.months import Codes, Floats, Integers, Lists, Mask

MIN_CO_SHARES = 3
# The test is sharpest against an account that joins these shares of another's posts. It holds for any.
_JOINED = (0.6, 0.1)
# A run must last this many windows, so that one sitting is no campaign.
_MIN_LENGTH = 10
# An account's habits fall within about eight waking hours, in microseconds.
_WAKING_DAY = 8 * 3600e6
_NEVER = 2**62


class Posts(NamedTuple):
    """By position in a stream."""

    item: Codes
    time: Integers
    company: Codes
    """Posts by windows: the other posts of the item within the window."""
    habit: NDArray[np.float32]
    """For a set of tags, the account's other uses of it a day."""
    is_bulk: Mask
    accounts: Codes
    """How many were active in the month."""
    period: Codes
    """Three rows: the hour, the day and the month. `own` and `everyones` count the posts in each."""
    own: Codes
    everyones: Codes


@kernel(error_model="numpy")
def score_runs(
    posts: Posts,
    by_item: Lists,
    in_time: Lists,
    windows: Integers,
    crowd: int,
    a: Integers,
    b: Integers,
    taste: Floats,
    p_values: Floats,
    counts: Integers,
) -> None:
    """Fill in each pair's p-value and co-shares for each window.

    Each account must join the other beyond chance, so one that copies everybody accuses nobody.
    """
    starts, ordered = in_time
    for pair in range(len(a)):
        if max(a[pair], b[pair]) + 1 >= len(starts):
            continue
        for side in range(2):
            one, other = (a[pair], b[pair]) if side == 0 else (b[pair], a[pair])
            mine = ordered[starts[one] : starts[one + 1]]
            partner, gap = _nearest(posts, mine, by_item[1][starts[other] : starts[other + 1]])
            for scale, window in enumerate(windows):
                is_joined = gap <= window
                joined = is_joined.sum()
                p_value = 1.0
                if joined >= MIN_CO_SHARES:
                    chance = taste[pair] * _chances(posts, mine, partner, is_joined, scale, window)
                    p_value = _p_value(posts, mine, is_joined, chance, scale, window, crowd)
                p_values[pair, scale] = max(p_value, side * p_values[pair, scale])
                counts[pair, scale] = min(joined, counts[pair, scale]) if side else joined
            if counts[pair, -1] == 0:
                break


@kernel()
def _nearest(posts: Posts, mine: Codes, theirs: Codes) -> tuple[Codes, Integers]:
    """For each of my posts, their nearest post of the same item, and the gap. Theirs are in stream order."""
    partner, gap = np.zeros_like(mine), np.full(len(mine), _NEVER)
    for i, post in enumerate(mine):
        after = np.searchsorted(theirs, post)
        for near in theirs[max(after - 1, 0) : after + 1]:
            if posts.item[near] == posts.item[post] and abs(posts.time[near] - posts.time[post]) < gap[i]:
                partner[i], gap[i] = near, abs(posts.time[near] - posts.time[post])
    return partner, gap


@kernel(error_model="numpy")
def _chances(posts: Posts, mine: Codes, partner: Codes, is_joined: Mask, scale: int, window: int) -> Floats:
    """For each post that they joined, the chance of that: its company times their share of all posts.

    Their share is the largest of an equal one, the hour's, the day's and the month's. It leaves out the
    part of their posts that mine explain (the squared cosine), or a ring that floods a community would
    explain itself.
    """
    joined = np.flatnonzero(is_joined)
    chance = np.zeros(len(mine))
    for unit in range(len(posts.period)):
        first = 0
        while first < len(joined):
            end = first + 1
            period = posts.period[unit, mine[joined[first]]]
            while end < len(joined) and posts.period[unit, mine[joined[end]]] == period:
                end += 1
            for i in joined[first:end]:
                post, theirs = mine[i], partner[i]
                unexplained = posts.own[unit, theirs] - (end - first) ** 2 / posts.own[unit, post]
                share = max(unexplained / posts.everyones[unit, theirs], 1 / posts.accounts[theirs])
                by_habit = posts.habit[theirs] * 2 * window / _WAKING_DAY
                chance[i] = max(chance[i], posts.company[post, scale] * share, by_habit)
            first = end
    return chance


@kernel(error_model="numpy")
def _p_value(
    posts: Posts,
    mine: Codes,
    is_joined: Mask,
    chance: Floats,
    scale: int,
    window: int,
    crowd: int,
) -> float:
    """Page's CUSUM over my posts that had company, bounded by Ville's inequality for each start and share."""
    best, trials = 0.0, 0
    for share in _JOINED:
        evidence, began, trials, bulk_day = 0.0, 0, 0, _NEVER
        miss = math.log(1 - share)
        for i, post in enumerate(mine):
            company = posts.company[post, scale]
            if company >= crowd or (company == 0 and posts.habit[post] == 0):
                continue
            if posts.is_bulk[post]:
                # An import is one act, however many posts it holds.
                if posts.period[1, post] == bulk_day:
                    continue
                bulk_day = posts.period[1, post]
            trials += 1
            if not is_joined[i]:
                evidence = max(evidence + miss, 0.0)
                continue
            if evidence == 0:
                began = posts.time[post]
            evidence += math.log(1 - share + share / min(chance[i], 1.0))
            if posts.time[post] - began >= _MIN_LENGTH * window:
                best = max(best, evidence)
    return min(len(_JOINED) * max(trials, 1) * math.exp(-best), 1.0)
