"""These kernels test a pair's strongest run of co-shares against chance, for windows of up to an hour.

A post of account A is "joined" if account B posted the same item within the window.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from delicious_assets.compute.kernels import kernel
from delicious_assets.mining.collusion.month_index import Codes, CsrLists, Floats, Integers, Mask

MIN_CO_SHARES = 3
# The test has most power when one account joins these fractions of another's posts. It is valid for any.
_JOIN_RATES = (0.6, 0.1)
# A run must last this many windows, so that a single sitting does not count as a campaign.
_MIN_RUN_WINDOWS = 10
SITTING = 36_000_000_000
"""What is over within this many microseconds, or ten hours, may be a single event."""
# An item with this many other posts within the hour has an audience. Only the first few in a sitting count.
_AUDIENCE, _TRIALS_PER_EVENT = 10, 2
IMPORT_PACE = 60_000_000
"""An account that posts once in this many microseconds, or faster, is importing a list, which is one act."""
# An account's habitual posts are taken to fall within eight waking hours, here in microseconds.
WAKING_DAY = 8 * 3600e6
# Reading the same accounts brings people within minutes of each other, but not within one minute.
_CIRCLE_WINDOW = 600_000_000
_NEVER = 2**62


class PostArrays(NamedTuple):
    """These arrays hold what the co-share test needs to know about each post, in stream order."""

    item: Codes
    time: Integers
    neighbours: Codes
    """Cell (post, window) counts the other posts of the same item within that window."""
    habit: NDArray[np.float32]
    """For a post matched by its set of tags, this is the account's other uses of that set per day."""
    is_bulk: Mask
    accounts: Codes
    """This many accounts were active in the post's month."""
    period: Codes
    """Three rows number the post's hour, day and month.

    `user_posts` and `all_posts` count the account's and everyone's posts in each of those periods.
    """
    user_posts: Codes
    all_posts: Codes


@kernel(error_model="numpy")
def score_runs(
    posts: PostArrays,
    in_stream: CsrLists,
    in_time: CsrLists,
    windows: Integers,
    crowd: int,
    a: Integers,
    b: Integers,
    taste: Floats,
    company: Floats,
    p_values: Floats,
    counts: Integers,
) -> None:
    """Fill `p_values` and `counts`, pairs by windows, with each pair's co-share test and co-share count.

    The test is run in both directions and the larger p-value is kept, so an account that copies everybody
    does not get those whom it copies flagged. `in_stream` and `in_time` list each account's posts, in stream
    order and in order of time. `company` is that of `Circles`.
    """
    starts, ordered = in_time
    for pair in range(len(a)):
        if max(a[pair], b[pair]) + 1 >= len(starts):
            continue
        for side in range(2):
            one, other = (a[pair], b[pair]) if side == 0 else (b[pair], a[pair])
            own_posts = ordered[starts[one] : starts[one + 1]]
            nearest, gap = _nearest_matches(posts, own_posts, in_stream[1][starts[other] : starts[other + 1]])
            for scale, window in enumerate(windows):
                is_joined = gap <= window
                joined = is_joined.sum()
                p_value = 1.0
                if joined >= MIN_CO_SHARES:
                    chance = taste[pair] * _join_probabilities(
                        posts, own_posts, nearest, is_joined, scale, window
                    )
                    if window >= _CIRCLE_WINDOW:
                        in_circle = posts.neighbours[own_posts, scale] * company[pair, side]
                        chance = np.maximum(chance, in_circle)
                    p_value = _run_p_value(posts, own_posts, is_joined, chance, scale, window, crowd)
                p_values[pair, scale] = max(p_value, side * p_values[pair, scale])
                counts[pair, scale] = min(joined, counts[pair, scale]) if side else joined
            if counts[pair, -1] == 0:
                break


@kernel()
def _nearest_matches(posts: PostArrays, own_posts: Codes, other_posts: Codes) -> tuple[Codes, Integers]:
    """Return (position, time gap) of the other account's nearest post of the same item, for each own post.

    `other_posts` must be in stream order. The gap is `_NEVER` where there is no such post.
    """
    nearest, gap = np.zeros_like(own_posts), np.full(len(own_posts), _NEVER)
    for i, post in enumerate(own_posts):
        after = np.searchsorted(other_posts, post)
        for candidate in other_posts[max(after - 1, 0) : after + 1]:
            if (
                posts.item[candidate] == posts.item[post]
                and abs(posts.time[candidate] - posts.time[post]) < gap[i]
            ):
                nearest[i], gap[i] = candidate, abs(posts.time[candidate] - posts.time[post])
    return nearest, gap


@kernel(error_model="numpy")
def _join_probabilities(
    posts: PostArrays, own_posts: Codes, nearest: Codes, is_joined: Mask, scale: int, window: int
) -> Floats:
    """Estimate, for each joined post of account A, the probability that account B joined it by chance.

    It is the post's number of neighbours times B's fraction of all posts, or what B's habit of using the tags
    gives if that is more. B's fraction is the largest of an equal share and its shares of the hour, the day
    and the month. It excludes the part of B's posts that A's explain (the squared cosine), because a ring
    that floods a community would otherwise look normal.
    """
    joined = np.flatnonzero(is_joined)
    chance = np.zeros(len(own_posts))
    for unit in range(len(posts.period)):
        first = 0
        while first < len(joined):
            end = first + 1
            period = posts.period[unit, own_posts[joined[first]]]
            while end < len(joined) and posts.period[unit, own_posts[joined[end]]] == period:
                end += 1
            for i in joined[first:end]:
                post, match = own_posts[i], nearest[i]
                unexplained = (
                    posts.user_posts[unit, match] - (end - first) ** 2 / posts.user_posts[unit, post]
                )
                fraction = max(unexplained / posts.all_posts[unit, match], 1 / posts.accounts[match])
                by_habit = posts.habit[match] * 2 * window / WAKING_DAY
                chance[i] = max(chance[i], posts.neighbours[post, scale] * fraction, by_habit)
            first = end
    return chance


@kernel(error_model="numpy")
def _run_p_value(
    posts: PostArrays,
    own_posts: Codes,
    is_joined: Mask,
    chance: Floats,
    scale: int,
    window: int,
    crowd: int,
) -> float:
    """Return a p-value for the strongest run of one account's posts that the other account joined.

    The statistic is Page's CUSUM over the posts that had neighbours or are habitual. Ville's inequality
    bounds its tail, with a Bonferroni correction for each starting post and each of `_JOIN_RATES`.
    """
    best, trials = 0.0, 0
    for join_rate in _JOIN_RATES:
        evidence, run_start, trials, bulk_day = 0.0, 0, 0, _NEVER
        first, event_start, event_trials = 0, -_NEVER, 0
        miss = math.log(1 - join_rate)
        for i, post in enumerate(own_posts):
            neighbours = posts.neighbours[post, scale]
            if neighbours >= crowd or (neighbours == 0 and posts.habit[post] == 0):
                continue
            if posts.is_bulk[post]:
                # A day's bulk posts count as one trial, because an import is a single act.
                if posts.period[1, post] == bulk_day:
                    continue
                bulk_day = posts.period[1, post]
            # An event's audience posts the same things for hours, though not within ten seconds.
            if scale > 0 and posts.neighbours[post, -1] >= _AUDIENCE:
                if posts.time[post] - event_start >= SITTING:
                    event_start, event_trials = posts.time[post], 0
                event_trials += 1
                if event_trials > _TRIALS_PER_EVENT:
                    continue
            trials += 1
            if not is_joined[i]:
                evidence = max(evidence + miss, 0.0)
                continue
            if evidence == 0:
                run_start, first = posts.time[post], i
            evidence += math.log(1 - join_rate + join_rate / min(chance[i], 1.0))
            length = posts.time[post] - run_start
            if length >= _MIN_RUN_WINDOWS * window and length > (i - first) * IMPORT_PACE:
                best = max(best, evidence)
    return min(len(_JOIN_RATES) * max(trials, 1) * math.exp(-best), 1.0)
