"""Who is worth scoring for a user, found through inverted indexes in a bounded number of steps."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array
from delicious_assets.compute.spilling import disk_backed_copy
from delicious_assets.mining.links.settings import LinkSettings


class CandidateIndex:
    """Finds the users who share most, and rarest, with a user. Columns must run from the rarest item."""

    def __init__(self, uses: csr_array) -> None:
        holders = csr_array((np.ones(uses.nnz, bool), uses.indices, uses.indptr), shape=uses.shape).tocsc()
        self._lists = uses.indptr, uses.indices, holders.indptr, disk_backed_copy(holders.indices)

    def closest(self, users: Array, barred: csr_array, *, most: int, steps: int) -> Array:
        """Users by `most`: the closest first, padded with -1."""
        found = np.full((len(users), most), -1, np.int32)
        _closest(*self._lists, barred.indptr, barred.indices, users.astype(np.int32), steps, found)
        return found


def propose(
    indexes: Sequence[CandidateIndex], users: Array, barred: csr_array, *, most: int, settings: LinkSettings
) -> tuple[Array, Array]:
    """Pairs (user, candidate): at most `most` for each user, and none that is `barred`.

    The first index, of friends, has two thirds of the places, or enough to fill the suggestions. All the
    indexes then take turns.
    """
    steps = most * settings.search_steps
    found = np.stack([index.closest(users, barred, most=most, steps=steps) for index in indexes], axis=2)
    lead = max(2 * most // 3, settings.suggestions)
    in_turn = np.hstack([found[:, :lead, 0], found.reshape(len(users), most * len(indexes))])
    pairs = (
        pl.DataFrame({"a": np.repeat(users, in_turn.shape[1]), "b": in_turn.ravel()})
        .filter(pl.col("b") >= 0)
        .unique(keep="first", maintain_order=True)
        .filter(pl.int_range(pl.len()).over("a") < most)
    )
    return pairs["a"].to_numpy(), pairs["b"].to_numpy()


def affordable(users: int, settings: LinkSettings) -> int:
    """How many candidates each of so many users gets when suggestions are made."""
    return max(settings.suggestions, min(settings.candidates, settings.max_candidate_pairs // users))


@kernel()
def _closest(
    starts: Array,
    items: Array,
    holder_starts: Array,
    holders: Array,
    follow_starts: Array,
    followed: Array,
    users: Array,
    steps: int,
    found: Array,
) -> None:
    everyone, most = len(starts) - 1, found.shape[1]
    scores, met, best = (
        np.zeros(everyone, np.float32),
        np.zeros(everyone + 1, np.uint32),
        np.zeros(most, np.float32),
    )
    for row in range(len(users)):
        user, left, count = users[row], steps, 0
        barred = followed[follow_starts[user] : follow_starts[user + 1]]
        scores[user] = -np.inf
        for other in barred:
            scores[other] = -np.inf
        for item in items[starts[user] : starts[user + 1]]:
            first, size = holder_starts[item], holder_starts[item + 1] - holder_starts[item]
            # A list too long to finish is entered at a place that varies, or low ids would meet everyone.
            place, taken, weight = user * 7919 % size, min(size, left), np.float32(1 / size)
            for low, high in ((place, min(place + taken, size)), (0, max(place + taken - size, 0))):
                # Unsigned indices spare Numba's test for negative ones.
                for entry in range(np.uint64(first + low), np.uint64(first + high)):
                    met[np.uint32(count)] = other = np.uint32(holders[entry])
                    count += scores[other] == 0
                    scores[other] += weight
            left -= size
            if left <= 0:
                break
        best[:] = 0
        for other in met[:count]:
            score, scores[other] = scores[other], 0
            if score > best[most - 1]:
                place = most - 1
                while place > 0 and score > best[place - 1]:
                    best[place], found[row, place] = best[place - 1], found[row, place - 1]
                    place -= 1
                best[place], found[row, place] = score, other
        scores[user] = 0
        for other in barred:
            scores[other] = 0
