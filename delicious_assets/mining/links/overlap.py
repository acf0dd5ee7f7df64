"""What two users have in common, for many pairs at once.

The longer row of each pair is spread out once and the shorter is walked, so a user with half a million
posts costs their partners' lengths and no more.
"""

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array
from delicious_assets.mining.links.profile import Profile

_OVERLAPS = ("shared", "dot", "weighted_dot", "allocation", "rarest", "least_gap", "same_day", "same_month")
_PATHS = (
    *("shared_friends", "adamic_adar", "friend_allocation", "three_steps"),
    *("local_community", "closure", "lower_closure", "higher_closure"),
)
_ONE_WAY_PATHS = ("both_follow", "leads_to_b", "leads_to_a", "follows_both")
_NEVER = 1e5
# A path through a user with more ties than this says next to nothing, and following them all is slow.
_HUB = 500


def overlaps(profile: Profile, weights: Array, a: Array, b: Array) -> dict[str, Array]:
    """Sums over the items that each pair shares. `weights` has one value for each entry of the counts.

    `allocation` counts an item as one over its users and `rarest` is the largest such term, which orders
    pairs as the maximum information path does. The last three measure the days between the two saves.
    """
    counts = profile.counts
    found, pairs = np.empty((len(a), len(_OVERLAPS))), _longer_first(counts, a, b)
    entries = counts.indptr, counts.indices, counts.data, weights, profile.times
    _overlaps(*entries, profile.rarity, *pairs, found)
    return dict(zip(_OVERLAPS, found.T, strict=True))


def paths(ties: csr_array, a: Array, b: Array) -> dict[str, Array]:
    """Paths of two and three ties between each pair. None runs over the pair's own tie, if they have one.

    `local_community` weighs a shared friend by their ties to other shared friends, against their ties
    elsewhere. The closures weigh one by how many of their friends each of the two already knows.
    """
    found = np.zeros((len(a), len(_PATHS)))
    _paths(ties.indptr, ties.indices, *_longer_first(ties, a, b), found)
    return dict(zip(_PATHS, found.T, strict=True))


def one_way_paths(ways: csr_array, a: Array, b: Array) -> dict[str, Array]:
    """Paths of two follows, by their directions. An entry is 1 for following, 2 for followed, 3 for both."""
    found = np.zeros((len(a), 2, 2))
    longer, shorter, order = _longer_first(ways, a, b)
    _one_way_paths(ways.indptr, ways.indices, ways.data, longer, shorter, order, found)
    found[longer != a] = found[longer != a].transpose(0, 2, 1)
    return dict(zip(_ONE_WAY_PATHS, found.reshape(-1, 4).T, strict=True))


def rarest_shared(counts: csr_array, a: Array, b: Array, *, most: int) -> Array:
    """Pairs by `most`: the columns of the rarest items that each pair shares, padded with -1."""
    found = np.full((len(a), most), -1, np.int32)
    _first_shared(counts.indptr, counts.indices, counts.shape[1], *_longer_first(counts, a, b), found)
    return found


def _longer_first(matrix: csr_array, a: Array, b: Array) -> tuple[Array, Array, Array]:
    """Each pair's longer row, its shorter row, and an order of pairs that keeps a longer row's together."""
    starts = matrix.indptr
    is_longer = starts[a + 1] - starts[a] >= starts[b + 1] - starts[b]
    longer, shorter = np.where(is_longer, a, b).astype(np.int32), np.where(is_longer, b, a).astype(np.int32)
    return longer, shorter, np.argsort(longer)


@kernel()
def _spread(starts: Array, items: Array, user: int, entries: Array) -> None:
    """Note where each item is in the user's row. What other rows left behind lies outside that row."""
    # Unsigned indices spare Numba's test for negative ones.
    for entry in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
        entries[np.uint32(items[entry])] = entry + np.uint64(1)


@kernel(error_model="numpy")
def _overlaps(
    starts: Array,
    items: Array,
    counts: Array,
    weights: Array,
    times: Array,
    rarity: Array,
    longer: Array,
    shorter: Array,
    order: Array,
    found: Array,
) -> None:
    entries, u = np.zeros(len(rarity), np.int32), -1
    # Listing the shared entries first spares a branch that cannot be foretold.
    room = 1
    for user in shorter:
        room = max(room, starts[user + 1] - starts[user] + 1)
    ours, theirs = np.empty(room, np.uint32), np.empty(room, np.uint32)
    for pair in order:
        if longer[pair] != u:
            u = longer[pair]
            _spread(starts, items, u, entries)
        first, end, shared = starts[shorter[pair]], starts[shorter[pair] + 1], 0
        low, size = starts[u] + 1, np.uint32(starts[u + 1] - starts[u])
        for entry in range(np.uint64(first), np.uint64(end)):
            place = entries[np.uint32(items[entry])]
            ours[np.uint32(shared)], theirs[np.uint32(shared)] = place - 1, entry
            shared += int(np.uint32(place - low) < size)
        dot = weighted = allocation = rarest = same_day = same_month = 0.0
        least_gap = _NEVER
        for match in range(shared):
            i, j = ours[match], theirs[match]
            rare = rarity[np.uint32(items[j])]
            dot, weighted = dot + counts[i] * counts[j], weighted + weights[i] * weights[j]
            allocation, rarest = allocation + rare, max(rarest, rare)
            gap = abs(times[i] - times[j]) if len(times) else _NEVER
            if gap < _NEVER:
                least_gap, same_day = min(least_gap, gap), same_day + 1 / (1 + gap)
                same_month += np.sqrt(rare) / (1 + gap / 30)
        found[pair] = float(shared), dot, weighted, allocation, rarest, least_gap, same_day, same_month


@kernel()
def _first_shared(
    starts: Array, items: Array, columns: int, longer: Array, shorter: Array, order: Array, found: Array
) -> None:
    entries, u = np.zeros(columns, np.int32), -1
    for pair in order:
        if longer[pair] != u:
            u = longer[pair]
            _spread(starts, items, u, entries)
        filled = 0
        for theirs in range(starts[shorter[pair]], starts[shorter[pair] + 1]):
            if starts[u] < entries[items[theirs]] <= starts[u + 1]:
                found[pair, filled] = items[theirs]
                filled += 1
                if filled == found.shape[1]:
                    break


@kernel(error_model="numpy")
def _paths(starts: Array, friends: Array, longer: Array, shorter: Array, order: Array, found: Array) -> None:
    entries, theirs, u = np.zeros(len(starts), np.int32), np.zeros(len(starts), np.int32), -1
    for pair in order:
        if longer[pair] != u:
            u = longer[pair]
            _spread(starts, friends, u, entries)
        v, row = shorter[pair], found[pair]
        _spread(starts, friends, v, theirs)
        for w in friends[starts[v] : starts[v + 1]]:
            degree = starts[w + 1] - starts[w]
            with_u = with_v = with_both = 0
            is_shared = starts[u] < entries[w] <= starts[u + 1]
            if w != u and degree <= _HUB:
                for x in friends[starts[w] : starts[w + 1]]:
                    knows_v = is_shared and x != u and starts[v] < theirs[x] <= starts[v + 1]
                    with_v += knows_v
                    if starts[u] < entries[x] <= starts[u + 1] and x != v:
                        with_u += 1
                        with_both += knows_v
                        if starts[x + 1] - starts[x] <= _HUB:
                            row[3] += 1 / np.sqrt(degree * (starts[x + 1] - starts[x]))
            if is_shared:
                row[0] += 1
                row[1] += 1 / np.log(degree)
                row[2] += 1 / degree
                row[4] += (1 + with_both) / (degree - 1 - with_both)
                row[5] += (1 + with_u) * (1 + with_v) / degree**2
                row[6] = max(row[6], (0.5 + min(with_u, with_v)) / degree)
                row[7] = max(row[7], (0.5 + max(with_u, with_v)) / degree)


@kernel()
def _one_way_paths(
    starts: Array, others: Array, ways: Array, longer: Array, shorter: Array, order: Array, found: Array
) -> None:
    entries, u = np.zeros(len(starts), np.int32), -1
    for pair in order:
        if longer[pair] != u:
            u = longer[pair]
            _spread(starts, others, u, entries)
        for theirs in range(starts[shorter[pair]], starts[shorter[pair] + 1]):
            w = others[theirs]
            if starts[u] < entries[w] <= starts[u + 1]:
                for i in range(2):
                    for j in range(2):
                        if ways[entries[w] - 1] >> i & ways[theirs] >> j & 1:
                            found[pair, i, j] += 1 / np.sqrt(starts[w + 1] - starts[w])
