"""These kernels find the pairs of users who share bookmarks in a month, and count what given pairs share."""

import math

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.mining.collusion.month_index import CsrLists, Floats, Integers, MonthIndex
from delicious_assets.mining.collusion.null_model import NullModel

_FULL_WEIGHT_SHARED = 3


def most_surprising_pairs(
    month: MonthIndex, model: NullModel, *, crowd: int, min_shared: int, limit: int
) -> tuple[Integers, Integers, Floats]:
    """Return (a, b, surprise) for the `limit` pairs a < b whose overlap in a month most exceeds chance.

    Ties go to the lower ids. Time is proportional to the pairs of savers of uncrowded bookmarks. Memory is
    proportional to `limit`: whenever the buffer fills, its weakest pairs are dropped, and later pairs must
    beat the weakest that is left.
    """
    users = len(month.users)
    capacity = min(2 * limit, users * users // 2) + users
    a, b, surprise = np.empty(capacity, np.int64), np.empty(capacity, np.int64), np.empty(capacity)
    uncrowded = month.count_uncrowded(crowd)
    cursor = month.savers[0].copy()
    user, size, threshold = 0, 0, -math.inf
    while user < users:
        user, size = _collect_surprising_pairs(
            month.saved, month.savers, cursor, uncrowded, model.level, model.expected_overlap,
            min_shared, threshold, user, size, a, b, surprise,
        )  # fmt: skip
        if size > limit:
            threshold = float(np.partition(surprise[:size], size - limit)[size - limit])
            above, tied = (
                np.flatnonzero(surprise[:size] > threshold),
                np.flatnonzero(surprise[:size] == threshold),
            )
            kept = np.append(above, tied[np.argsort(a[tied] * users + b[tied])][: limit - len(above)])
            size = limit
            a[:size], b[:size], surprise[:size] = a[kept], b[kept], surprise[kept]
    order = np.argsort(a[:size] * users + b[:size])
    return a[order], b[order], surprise[order]


def count_shared(month: MonthIndex, a: Integers, b: Integers, *, crowd: int) -> tuple[Integers, Integers]:
    """Count each pair's common bookmarks in a month, and return (all of them, the uncrowded ones)."""
    shared, uncrowded = np.zeros(len(a), np.int64), np.zeros(len(a), np.int64)
    _fill_shared_counts(month.saved, month.count_uncrowded(crowd), a, b, shared, uncrowded)
    return shared, uncrowded


@kernel(error_model="numpy")
def _surprise(shared: int, expected: float) -> float:
    """Score how far `shared` exceeds `expected`, as a Poisson log-likelihood ratio; 0 if it does not.

    The score is scaled down below `_FULL_WEIGHT_SHARED` bookmarks. Otherwise the many single coincidences
    between quiet users in a large month would push a ring of busy users off the list.
    """
    if shared <= expected:
        return 0.0
    return (
        (shared * math.log(shared / expected) - shared + expected)
        * min(shared, _FULL_WEIGHT_SHARED)
        / _FULL_WEIGHT_SHARED
    )


@kernel()
def _collect_surprising_pairs(
    saved: CsrLists,
    savers: CsrLists,
    cursor: Integers,
    uncrowded: int,
    level: Integers,
    expected_overlap: Floats,
    min_shared: int,
    threshold: float,
    user: int,
    size: int,
    a: Integers,
    b: Integers,
    surprise: Floats,
) -> tuple[int, int]:
    """Fill `a`, `b` and `surprise` with the pairs whose surprise exceeds `threshold`, one user at a time.

    It starts at `user` and row `size`, and stops when the buffers might overflow. It returns the next user
    and the new size.
    """
    (saved_starts, bookmarks), (saver_starts, others) = saved, savers
    users = len(level)
    shared, partners = np.zeros(users, np.int32), np.zeros(users + 1, np.uint32)
    # For each count of shared bookmarks, this is the least expectation known to miss the threshold. Any
    # higher one misses it too, which spares most pairs a logarithm.
    least_rejected = np.full(uncrowded + 1, math.inf)
    while user < users and size + users <= len(a):
        partner_count = 0
        for bookmark in bookmarks[saved_starts[user] : saved_starts[user + 1]]:
            if bookmark >= uncrowded:
                break
            cursor[bookmark] += 1  # Savers are sorted, so those past the cursor come after this user.
            for signed in others[cursor[bookmark] : saver_starts[bookmark + 1]]:
                other = np.uint32(signed)  # Numba skips its negative-index check if unsigned.
                shared[other] += 1
                partners[np.uint32(partner_count)] = other
                partner_count += shared[other] == 1
        for other in partners[:partner_count]:
            count, shared[other] = shared[other], 0
            if count < min_shared:
                continue
            expected = expected_overlap[level[user], level[other]]
            if expected < least_rejected[count]:
                score = _surprise(count, expected)
                if score > threshold:
                    a[size], b[size], surprise[size] = user, other, score
                    size += 1
                else:
                    least_rejected[count] = expected
        user += 1
    return user, size


@kernel()
def _fill_shared_counts(
    saved: CsrLists, uncrowded: int, a: Integers, b: Integers, shared: Integers, shared_uncrowded: Integers
) -> None:
    """Fill `shared` and `shared_uncrowded` with the number of bookmarks that each pair has in common."""
    starts, bookmarks = saved
    for pair in range(len(a)):
        short, long = a[pair], b[pair]
        if starts[short + 1] - starts[short] > starts[long + 1] - starts[long]:
            short, long = long, short
        # Binary search in the longer list keeps a prolific account's pairs as cheap as any others.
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
