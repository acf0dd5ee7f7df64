"""The hot loops: finding the pairs that share bookmarks in a month, and counting what given pairs share."""

import math

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.mining.collusion.chance import Chance
from delicious_assets.mining.collusion.months import Floats, Integers, Lists, Month

_UNDISCOUNTED = 3


def strongest_pairs(
    month: Month, chance: Chance, *, crowd: int, min_shared: int, limit: int
) -> tuple[Integers, Integers, Floats]:
    """The `limit` pairs a < b that are most surprising, and their surprise. Ties go to the lower ids.

    Time follows the pairs of savers of uncrowded bookmarks. Memory follows `limit`: whenever the buffer
    fills, its weaker part is dropped and later pairs must beat what is left.
    """
    users = len(month.users)
    room = min(2 * limit, users * users // 2) + users
    a, b, surprise = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    uncrowded = month.uncrowded(crowd)
    cursor = month.savers[0].copy()
    user, size, floor = 0, 0, -math.inf
    while user < users:
        user, size = _collect(
            month.saved, month.savers, cursor, uncrowded, chance.level, chance.overlap,
            min_shared, floor, user, size, a, b, surprise,
        )  # fmt: skip
        if size > limit:
            floor = float(np.partition(surprise[:size], size - limit)[size - limit])
            above, tied = np.flatnonzero(surprise[:size] > floor), np.flatnonzero(surprise[:size] == floor)
            kept = np.append(above, tied[np.argsort(a[tied] * users + b[tied])][: limit - len(above)])
            size = limit
            a[:size], b[:size], surprise[:size] = a[kept], b[kept], surprise[kept]
    order = np.argsort(a[:size] * users + b[:size])
    return a[order], b[order], surprise[order]


def count_shared(month: Month, a: Integers, b: Integers, *, crowd: int) -> tuple[Integers, Integers]:
    """For each pair, all the bookmarks in common, and the uncrowded ones among them."""
    shared, uncrowded = np.zeros(len(a), np.int64), np.zeros(len(a), np.int64)
    _intersect(month.saved, month.uncrowded(crowd), a, b, shared, uncrowded)
    return shared, uncrowded


@kernel(error_model="numpy")
def _surprise(shared: int, expected: float) -> float:
    """Poisson's log-likelihood ratio, discounted below `_UNDISCOUNTED` bookmarks.

    Without the discount, a large month's many single coincidences between quiet users would push out a
    ring of busy ones.
    """
    if shared <= expected:
        return 0.0
    return (
        (shared * math.log(shared / expected) - shared + expected)
        * min(shared, _UNDISCOUNTED)
        / _UNDISCOUNTED
    )


@kernel()
def _collect(
    saved: Lists,
    savers: Lists,
    cursor: Integers,
    uncrowded: int,
    level: Integers,
    overlap: Floats,
    min_shared: int,
    floor: float,
    user: int,
    size: int,
    a: Integers,
    b: Integers,
    surprise: Floats,
) -> tuple[int, int]:
    """Append the pairs above `floor`, user by user, while there is room. Returns the next user and size."""
    (saved_starts, bookmarks), (saver_starts, others) = saved, savers
    users = len(level)
    shared, met = np.zeros(users, np.int32), np.zeros(users + 1, np.uint32)
    # By count, the least expectation known to miss the floor. It spares most pairs a logarithm.
    hopeless = np.full(uncrowded + 1, math.inf)
    while user < users and size + users <= len(a):
        found = 0
        for bookmark in bookmarks[saved_starts[user] : saved_starts[user + 1]]:
            if bookmark >= uncrowded:
                break
            cursor[bookmark] += 1  # Savers are sorted, so those past the cursor come after this user.
            for signed in others[cursor[bookmark] : saver_starts[bookmark + 1]]:
                other = np.uint32(signed)  # Unsigned indices skip the test for wrapping round.
                shared[other] += 1
                met[np.uint32(found)] = other
                found += shared[other] == 1
        for other in met[:found]:
            count, shared[other] = shared[other], 0
            if count < min_shared:
                continue
            expected = overlap[level[user], level[other]]
            if expected < hopeless[count]:
                score = _surprise(count, expected)
                if score > floor:
                    a[size], b[size], surprise[size] = user, other, score
                    size += 1
                else:
                    hopeless[count] = expected
        user += 1
    return user, size


@kernel()
def _intersect(
    saved: Lists, uncrowded: int, a: Integers, b: Integers, shared: Integers, shared_uncrowded: Integers
) -> None:
    starts, bookmarks = saved
    for pair in range(len(a)):
        short, long = a[pair], b[pair]
        if starts[short + 1] - starts[short] > starts[long + 1] - starts[long]:
            short, long = long, short
        # Searching the longer list keeps a prolific account's pairs as cheap as anyone's.
        low, end = starts[long], starts[long + 1]
        for bookmark in bookmarks[starts[short] : starts[short + 1]]:
            high = end
            while low < high:
                middle = (low + high) // 2
                if bookmarks[middle] < bookmark:
                    low = middle + 1
                else:
                    high = middle
            if low < end and bookmarks[low] == bookmark:
                shared[pair] += 1
                shared_uncrowded[pair] += bookmark < uncrowded
