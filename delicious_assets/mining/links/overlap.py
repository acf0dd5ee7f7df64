"""Measures the items and friends that two users share, for many pairs at once.

The longer row of each pair is scattered into a dense array once, and the shorter row is scanned. A user with
half a million posts therefore costs no more than their partners' lengths.
"""

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.mining.links.usage import UsageMatrix

_OVERLAP_FEATURES = (
    "shared",
    "dot",
    "weighted_dot",
    "allocation",
    "rarest",
    "least_gap",
    "same_day",
    "same_month",
)
_PATH_FEATURES = (
    *("shared_friends", "adamic_adar", "friend_allocation", "three_steps"),
    *("local_community", "closure", "lower_closure", "higher_closure"),
)
_DIRECTED_PATH_FEATURES = ("both_follow", "leads_to_b", "leads_to_a", "follows_both")
_NO_GAP = 1e5
# A path through a user with more ties than this says next to nothing, and following them all is slow.
_HUB_DEGREE = 500


def item_overlaps(usage: UsageMatrix, weights: Array, a: Array, b: Array) -> dict[str, Array]:
    """Return, by name, measures of the items that each pair of users shares.

    `weights` has one value for each entry of the counts. `allocation` counts an item as one over its users,
    and `rarest` is the largest such term, which orders pairs as the maximum information path does. The last
    three measures are about the days between the two saves.
    """
    counts = usage.counts
    result, pairs = np.empty((len(a), len(_OVERLAP_FEATURES))), _longer_first(counts, a, b)
    entries = counts.indptr, counts.indices, counts.data, weights, usage.times
    _fill_item_overlaps(*entries, usage.rarity, *pairs, result)
    found = dict(zip(_OVERLAP_FEATURES, result.T, strict=True))
    return found | {
        "cosine": (found["dot"] / np.maximum(usage.norms[a] * usage.norms[b], 1)).astype(np.float32)
    }


def path_features(ties: csr_array, a: Array, b: Array) -> dict[str, Array]:
    """Return, by name, measures of the paths of two and three ties between each pair, such as Adamic-Adar.

    No path uses the pair's own tie. `local_community` weighs a shared friend by their ties to other shared
    friends, against their ties elsewhere. The closures weigh one by how many of their friends each of the two
    already knows.
    """
    result = np.zeros((len(a), len(_PATH_FEATURES)))
    _fill_path_features(ties.indptr, ties.indices, *_longer_first(ties, a, b), result)
    return dict(zip(_PATH_FEATURES, result.T, strict=True))


def directed_path_features(directions: csr_array, a: Array, b: Array) -> dict[str, Array]:
    """Return weighted counts of the two-follow paths between each pair, for each of the four directions.

    An entry of `directions` is 1 for following, 2 for being followed and 3 for both.
    """
    result = np.zeros((len(a), 2, 2))
    longer, shorter, order = _longer_first(directions, a, b)
    _fill_directed_paths(
        directions.indptr, directions.indices, directions.data, longer, shorter, order, result
    )
    result[longer != a] = result[longer != a].transpose(0, 2, 1)
    return dict(zip(_DIRECTED_PATH_FEATURES, result.reshape(-1, 4).T, strict=True))


def rarest_shared_items(counts: csr_array, a: Array, b: Array, *, most: int) -> Array:
    """Return a row for each pair with the columns of its `most` rarest shared items, padded with -1."""
    result = np.full((len(a), most), -1, np.int32)
    _fill_first_shared(counts.indptr, counts.indices, counts.shape[1], *_longer_first(counts, a, b), result)
    return result


def _longer_first(matrix: csr_array, a: Array, b: Array) -> tuple[Array, Array, Array]:
    """Return each pair's longer row, its shorter row, and an order that groups pairs by the longer row."""
    starts = matrix.indptr
    is_longer = starts[a + 1] - starts[a] >= starts[b + 1] - starts[b]
    longer, shorter = np.where(is_longer, a, b).astype(np.int32), np.where(is_longer, b, a).astype(np.int32)
    return longer, shorter, np.argsort(longer)


@kernel()
def _scatter_row(starts: Array, items: Array, user: int, positions: Array) -> None:
    """Set `positions[item]` to one more than the item's position, for each item in the user's row.

    The array needs no clearing, because positions from other rows fall outside this row's range.
    """
    # Unsigned indices spare Numba's test for negative ones.
    for entry in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
        positions[np.uint32(items[entry])] = entry + np.uint64(1)


@kernel(error_model="numpy")
def _fill_item_overlaps(
    starts: Array,
    items: Array,
    counts: Array,
    weights: Array,
    times: Array,
    rarity: Array,
    longer: Array,
    shorter: Array,
    order: Array,
    result: Array,
) -> None:
    """Fill each pair's row of `result` with the measures in `_OVERLAP_FEATURES`."""
    positions, long_user = np.zeros(len(rarity), np.int32), -1
    # The shared entries are listed first, which avoids a branch that the processor cannot predict.
    capacity = 1
    for user in shorter:
        capacity = max(capacity, starts[user + 1] - starts[user] + 1)
    in_longer, in_shorter = np.empty(capacity, np.uint32), np.empty(capacity, np.uint32)
    for pair in order:
        if longer[pair] != long_user:
            long_user = longer[pair]
            _scatter_row(starts, items, long_user, positions)
        first, end, shared = starts[shorter[pair]], starts[shorter[pair] + 1], 0
        low, size = starts[long_user] + 1, np.uint32(starts[long_user + 1] - starts[long_user])
        for entry in range(np.uint64(first), np.uint64(end)):
            position = positions[np.uint32(items[entry])]
            in_longer[np.uint32(shared)], in_shorter[np.uint32(shared)] = position - 1, entry
            shared += int(np.uint32(position - low) < size)
        dot = weighted = allocation = rarest = same_day = same_month = 0.0
        least_gap = _NO_GAP
        for match in range(shared):
            i, j = in_longer[match], in_shorter[match]
            rare = rarity[np.uint32(items[j])]
            dot, weighted = dot + counts[i] * counts[j], weighted + weights[i] * weights[j]
            allocation, rarest = allocation + rare, max(rarest, rare)
            gap = abs(times[i] - times[j]) if len(times) else _NO_GAP
            if gap < _NO_GAP:
                least_gap, same_day = min(least_gap, gap), same_day + 1 / (1 + gap)
                same_month += np.sqrt(rare) / (1 + gap / 30)
        result[pair] = float(shared), dot, weighted, allocation, rarest, least_gap, same_day, same_month


@kernel()
def _fill_first_shared(
    starts: Array, items: Array, column_count: int, longer: Array, shorter: Array, order: Array, result: Array
) -> None:
    """Fill each pair's row of `result` with the lowest columns that both users have."""
    positions, long_user = np.zeros(column_count, np.int32), -1
    for pair in order:
        if longer[pair] != long_user:
            long_user = longer[pair]
            _scatter_row(starts, items, long_user, positions)
        filled = 0
        for entry in range(starts[shorter[pair]], starts[shorter[pair] + 1]):
            if starts[long_user] < positions[items[entry]] <= starts[long_user + 1]:
                result[pair, filled] = items[entry]
                filled += 1
                if filled == result.shape[1]:
                    break


@kernel(error_model="numpy")
def _fill_path_features(
    starts: Array, friends: Array, longer: Array, shorter: Array, order: Array, result: Array
) -> None:
    """Fill each pair's row of `result` with the measures in `_PATH_FEATURES`.

    The pair is (u, v), and the paths are v-w-u and v-w-x-u.
    """
    # Marks on the friends of u and v make the inner loops plain sums, without branches.
    step_weight, knows_u, knows_v = (
        np.zeros(len(starts)),
        np.zeros(len(starts), np.uint8),
        np.zeros(len(starts), np.uint8),
    )
    u, u_friends = -1, friends[:0]
    for pair in order:
        if longer[pair] != u:
            for x in u_friends:
                step_weight[x], knows_u[x] = 0, 0
            u = longer[pair]
            u_friends = friends[starts[u] : starts[u + 1]]
            for x in u_friends:
                degree = starts[x + 1] - starts[x]
                step_weight[x], knows_u[x] = (degree <= _HUB_DEGREE) / np.sqrt(degree), 1
        v, row = shorter[pair], result[pair]
        v_friends, v_marks = friends[starts[v] : starts[v + 1]], (step_weight[v], knows_u[v])
        step_weight[v], knows_u[v] = 0, 0
        for w in v_friends:
            knows_v[w] = w != u
        for w in v_friends:
            degree = starts[w + 1] - starts[w]
            # Unsigned indices spare Numba's test for negative ones.
            first = np.uint64(starts[w])
            end = np.uint64(starts[w + 1]) if w != u and degree <= _HUB_DEGREE else first
            steps = 0.0
            for entry in range(first, end):
                steps += step_weight[np.uint32(friends[entry])]
            row[3] += steps / np.sqrt(degree)
            if knows_u[w]:
                with_u = with_v = with_both = 0
                for entry in range(first, end):
                    by_u, by_v = (
                        int(knows_u[np.uint32(friends[entry])]),
                        int(knows_v[np.uint32(friends[entry])]),
                    )
                    with_u, with_v, with_both = with_u + by_u, with_v + by_v, with_both + (by_u & by_v)
                row[0] += 1
                row[1] += 1 / np.log(degree)
                row[2] += 1 / degree
                row[4] += (1 + with_both) / (degree - 1 - with_both)
                row[5] += (1 + with_u) * (1 + with_v) / degree**2
                row[6] = max(row[6], (0.5 + min(with_u, with_v)) / degree)
                row[7] = max(row[7], (0.5 + max(with_u, with_v)) / degree)
        for w in v_friends:
            knows_v[w] = 0
        step_weight[v], knows_u[v] = v_marks


@kernel()
def _fill_directed_paths(
    starts: Array,
    others: Array,
    directions: Array,
    longer: Array,
    shorter: Array,
    order: Array,
    result: Array,
) -> None:
    """Add `1 / sqrt(degree)` of each pair's common neighbours to `result[pair, i, j]`.

    `i` is 0 if the longer row's user follows the neighbour and 1 if they are followed. `j` is the same for
    the other user.
    """
    positions, long_user = np.zeros(len(starts), np.int32), -1
    for pair in order:
        if longer[pair] != long_user:
            long_user = longer[pair]
            _scatter_row(starts, others, long_user, positions)
        for entry in range(starts[shorter[pair]], starts[shorter[pair] + 1]):
            neighbour = others[entry]
            if starts[long_user] < positions[neighbour] <= starts[long_user + 1]:
                for i in range(2):
                    for j in range(2):
                        if directions[positions[neighbour] - 1] >> i & directions[entry] >> j & 1:
                            result[pair, i, j] += 1 / np.sqrt(starts[neighbour + 1] - starts[neighbour])
