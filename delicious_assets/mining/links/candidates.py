"""Finds the candidates worth scoring for each user, through inverted indexes in bounded time."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.compute.spilling import disk_backed_copy
from delicious_assets.mining.links.settings import LinkSettings


class CandidateIndex:
    """An inverted index that finds the users who share the most, and the rarest, items with a user.

    The columns of `uses` must run from the rarest item to the commonest. `postings` is its transpose, which
    must be given if `uses` holds only the users who are searched for.
    """

    def __init__(self, uses: csr_array, postings: tuple[Array, Array] | None = None) -> None:
        if postings is None:
            by_item = csr_array(
                (np.ones(uses.nnz, bool), uses.indices, uses.indptr), shape=uses.shape
            ).tocsc()
            postings = by_item.indptr, disk_backed_copy(by_item.indices)
        self.postings = postings
        """Where each item's list of users starts, and those lists end to end."""
        self._arrays = uses.indptr, uses.indices, *postings

    def closest(self, users: Array, excluded: csr_array, *, most: int, steps: int) -> Array:
        """Return a row for each user with their `most` closest users, best first and padded with -1.

        Each search visits at most `steps` index entries, and skips the user's entries in `excluded`.
        """
        found = np.full((len(users), most), -1, np.int32)
        _fill_closest(*self._arrays, excluded.indptr, excluded.indices, users.astype(np.int32), steps, found)
        return found


def propose_candidates(
    indexes: Sequence[CandidateIndex], users: Array, excluded: csr_array, *, settings: LinkSettings
) -> tuple[Array, Array]:
    """Return arrays (user, candidate) with a bounded number of candidates per user, and none in `excluded`.

    The first index, of friends, fills two thirds of the list, or enough for the suggestions. All the indexes
    then take turns.
    """
    most, steps = candidates_per_user(settings), steps_per_search(settings)
    found = np.stack([index.closest(users, excluded, most=most, steps=steps) for index in indexes], axis=2)
    friend_quota = max(2 * most // 3, settings.suggestions)
    interleaved = np.hstack([found[:, :friend_quota, 0], found.reshape(len(users), most * len(indexes))])
    rows, places = np.nonzero(_first_distinct(interleaved, excluded.shape[0], most))
    return users[rows], interleaved[rows, places]


def candidates_per_user(settings: LinkSettings) -> int:
    """Return how many candidates are scored for each user."""
    return max(settings.suggestions, settings.candidates)


def steps_per_search(settings: LinkSettings) -> int:
    """Return how many entries of one index are visited for each user."""
    return candidates_per_user(settings) * settings.search_steps


@kernel()
def _first_distinct(candidates: Array, user_count: int, most: int) -> Array:
    """Mark the first `most` distinct candidates in each row. Padding of -1 is never marked."""
    is_kept, last_row = np.zeros(candidates.shape, np.bool_), np.full(user_count, -1, np.int32)
    for row in range(len(candidates)):
        count = 0
        for place, candidate in enumerate(candidates[row]):
            if count < most and candidate >= 0 and last_row[candidate] != row:
                is_kept[row, place], last_row[candidate], count = True, row, count + 1
    return is_kept


@kernel()
def _fill_closest(
    starts: Array,
    items: Array,
    posting_starts: Array,
    postings: Array,
    follow_starts: Array,
    followed: Array,
    users: Array,
    steps: int,
    closest: Array,
) -> None:
    """Fill `closest` with each user's top candidates by the resource allocation index.

    Each shared item adds one over its number of users. Items are visited from the rarest until `steps` run
    out, and among equal scores the candidate visited first wins.
    """
    user_count, most = len(starts) - 1, closest.shape[1]
    scores, visited, top_scores = (
        np.zeros(user_count, np.float32),
        np.zeros(user_count + 1, np.uint32),
        np.zeros(most, np.float32),
    )
    for row in range(len(users)):
        user, steps_left, count = users[row], steps, 0
        excluded = followed[follow_starts[user] : follow_starts[user + 1]]
        scores[user] = -np.inf
        for other in excluded:
            scores[other] = -np.inf
        for item in items[starts[user] : starts[user + 1]]:
            first, size = posting_starts[item], posting_starts[item + 1] - posting_starts[item]
            # A posting list that is too long to finish starts at an offset that depends on the user.
            # Otherwise the lowest ids would be everyone's candidates.
            position, taken, weight = user * 7919 % size, min(size, steps_left), np.float32(1 / size)
            for low, high in ((position, min(position + taken, size)), (0, max(position + taken - size, 0))):
                # Unsigned indices spare Numba's test for negative ones.
                for entry in range(np.uint64(first + low), np.uint64(first + high)):
                    visited[np.uint32(count)] = other = np.uint32(postings[entry])
                    count += scores[other] == 0
                    scores[other] += weight
            steps_left -= size
            if steps_left <= 0:
                break
        top_scores[:] = 0
        for other in visited[:count]:
            score, scores[other] = scores[other], 0
            if score > top_scores[most - 1]:
                position = most - 1
                while position > 0 and score > top_scores[position - 1]:
                    top_scores[position], closest[row, position] = (
                        top_scores[position - 1],
                        closest[row, position - 1],
                    )
                    position -= 1
                top_scores[position], closest[row, position] = score, other
        scores[user] = 0
        for other in excluded:
            scores[other] = 0
