"""Finds candidate bookmarks for users, and computes the six signals that rank them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from delicious_assets.compute.kernels import kernel, sort_in_place
from delicious_assets.compute.sparse import (
    Array,
    column_sizes,
    csr_from_pairs,
    divide_rows,
    drop_entries,
    overlap,
    row_of_entries,
    top_k_of_product,
    top_k_per_row,
    values_at,
    with_values,
)
from delicious_assets.mining.interests.nearest import (
    NeighbourIndex,
    interest_profiles,
    repeat_row,
    split_into_batches,
)
from delicious_assets.mining.interests.saves import Saves
from delicious_assets.mining.interests.settings import DEFAULTS as INTERESTS

PRIOR_WEIGHTS = {
    "neighbours": 0.6,
    "kin": 0.5,
    "tags": 0.4,
    "savers": -0.4,
    "recent_savers": 0.5,
    "latest_savers": 0,
}
"""Each signal's exponent in the score before fitting. "kin" is similarity to the user's own bookmarks."""

# Half-lives are shares of all posts, not spans of time, so they suit any pace and any clock.
_VOTE_HALF_LIFE, _RECENT_HALF_LIFE, _LATEST_HALF_LIFE = 0.3, 0.1, 0.02
_VOTES_PER_USER, _TAGS_PER_BOOKMARK = 200, 50
_VOTED_CANDIDATES, _TRENDING_CANDIDATES = 80, 30
_ITEM_NEIGHBOURS, _ITEMS_WITH_NEIGHBOURS, _ITEM_SEARCH_STEPS = 50, 50_000, 20_000
_SAVER_SMOOTHING = 0.3


@dataclass(frozen=True)
class Shortlist:
    """The candidate bookmarks of a batch of users, with their signals and the data for their reasons."""

    row: Array
    """For each candidate, its user's position in the batch."""
    item: Array
    signals: Array
    """For each candidate, the logarithms of its signals, in the order of `PRIOR_WEIGHTS`."""
    neighbours: csr_array
    """For each user, their similarity to their nearest users."""
    votes: csr_array
    """For each user, the bookmarks that they saved, with recent ones weighing more."""
    tag_profiles: csr_array
    """For each user, the tags of what they saved."""


class Recommender:
    """A hybrid of user-based and item-based collaborative filtering, tag matching and popularity."""

    def __init__(self, saves: Saves, *, neighbours: int) -> None:
        """Index the users, and precompute decayed votes, popularity, item neighbours and tag profiles."""
        # The index takes most room to build, so it comes first.
        self.index = NeighbourIndex(
            interest_profiles(saves, INTERESTS.tag_weight), steps=INTERESTS.search_steps
        )
        self.saved = saves.shared_save_matrix(time_quantile_function(saves))
        """The users-by-bookmarks matrix, whose values are the posts' time quantiles."""

        def decayed(half_life: float) -> csr_array:
            """Return the saves with weights that halve with every `half_life` of age."""
            return with_values(self.saved, 0.5 ** ((1 - self.saved.data) / half_life))

        self.savers = column_sizes(self.saved).astype(np.float32)
        self.recent_savers, self._latest_savers = (
            decayed(life).sum(axis=0) for life in (_RECENT_HALF_LIFE, _LATEST_HALF_LIFE)
        )
        self._votes = top_k_per_row(decayed(_VOTE_HALF_LIFE), _VOTES_PER_USER)
        self.item_neighbours = _find_item_neighbours(with_values(self._votes, np.ones_like(self._votes.data)))
        self.tags = top_k_per_row(saves.tag_profiles("item"), _TAGS_PER_BOOKMARK)
        self._own_tags = saves.tag_profiles()
        self._neighbour_count = neighbours
        self._trending = np.sort(top_indices(self._latest_savers, _TRENDING_CANDIDATES))
        self._trending_votes = self._votes[:, self._trending]

    def candidates(self, users: Array) -> Shortlist:
        """Return the users' candidates (neighbours' top bookmarks, and trending ones) with their signals.

        A bookmark that a user has already saved is never a candidate.
        """
        neighbours, saved = self.index.search(users, self._neighbour_count), self.saved[users]
        vote_weights = neighbours.power(2)
        voted = top_k_of_product(vote_weights, self._votes, _VOTED_CANDIDATES, barred=saved)
        trending = drop_entries(repeat_row(self._trending, saved.shape), saved)
        proposed = voted + trending
        proposed.sort_indices()
        row, item = row_of_entries(proposed), proposed.indices
        votes = voted.maximum(self._votes_for_trending(vote_weights))
        own = self._votes[users]
        tag_profiles = own @ self.tags + self._own_tags[users]

        def relative_to_best(values: Array, floor: float = 0.02) -> Array:
            """Divide each value by the largest among its user's candidates, and add `floor`."""
            best = np.full(len(users), 1e-12)
            np.maximum.at(best, row, values)
            return np.asarray(values / best[row] + floor)

        signals = [
            relative_to_best(values_at(votes, row, item)),
            relative_to_best(overlap(own, row, self.item_neighbours, item).product, floor=0.1),
            relative_to_best(overlap(tag_profiles, row, self.tags, item).product),
            self.savers[item],
            self.recent_savers[item] + _SAVER_SMOOTHING,
            self._latest_savers[item] + _SAVER_SMOOTHING,
        ]
        return Shortlist(row, item, np.log(np.column_stack(signals)), neighbours, own, tag_profiles)

    def _votes_for_trending(self, vote_weights: csr_array) -> csr_array:
        """Return the neighbours' votes for the trending bookmarks, which may not be among the most voted."""
        votes = vote_weights @ self._trending_votes
        votes.sort_indices()
        shape = vote_weights.shape[0], self._votes.shape[1]
        return csr_array((votes.data, self._trending[votes.indices], votes.indptr), shape=shape)


def time_quantile_function(saves: Saves) -> Callable[[Array], Array]:
    """Return a function that maps times in seconds to the share of all posts that came earlier.

    Posts at the same instant share their mid-rank.
    """
    all_times = saves.sorted_times()

    def quantiles(seconds: Array) -> Array:
        """Return each time's mid-rank among all the posts, as a share of them."""
        sort_in_place(keys := seconds.astype(np.uint64) << 32 | np.arange(len(seconds), dtype=np.uint64))
        return _doubled_midranks(keys, all_times) / (2 * len(all_times))

    return quantiles


@kernel()
def _doubled_midranks(keys: Array, all_times: Array) -> Array:
    """Return, by position, the number of posts before each key's second plus the number up to its end.

    The keys must be sorted, and hold the second in their high 32 bits and the position in their low 32.
    """
    sums, left, right = np.empty(len(keys), np.float32), 0, 0
    for key in keys:
        second = key >> np.uint64(32)
        while left < len(all_times) and all_times[left] < second:
            left += 1
        while right < len(all_times) and all_times[right] <= second:
            right += 1
        sums[np.uint32(key)] = np.float32(left) + np.float32(right)
    return sums


def _find_item_neighbours(saved: csr_array) -> csr_array:
    """Return a bookmarks-by-bookmarks matrix of similarity by shared savers, for the most saved ones.

    Column j holds the nearest neighbours of bookmark j.
    """
    savers = saved.sum(axis=0)
    items = np.sort(top_indices(savers, _ITEMS_WITH_NEIGHBOURS))
    # A user who saves everything says little about any two things.
    profiles = csr_array(divide_rows(saved[:, items], np.diff(saved.indptr) ** 0.25).T)
    index = NeighbourIndex(divide_rows(profiles, savers[items] ** 0.4), steps=_ITEM_SEARCH_STEPS)
    similarities = vstack(
        [index.search(rows, _ITEM_NEIGHBOURS) for rows in split_into_batches(np.arange(len(items)))],
        format="coo",
    )
    return csr_from_pairs(
        items[similarities.col], items[similarities.row], (len(savers), len(savers)), similarities.data
    )


def top_indices(counts: Array, k: int) -> Array:
    """Return the indices of the `k` largest positive counts, largest first."""
    order = np.argsort(-counts, kind="stable")[:k]
    return order[counts[order] > 0]


def fit_weights(row: Array, signals: Array, targets: Array) -> Array:
    """Fit a conditional logit of which candidates each user later saved, and return the signals' weights.

    An L2 penalty draws the weights towards `PRIOR_WEIGHTS`.
    """
    from scipy.optimize import minimize

    prior, total = np.array(list(PRIOR_WEIGHTS.values())), np.bincount(row, targets)

    def loss(weights: Array) -> tuple[float, Array]:
        """Return the penalised negative log-likelihood and its gradient."""
        scores, from_prior = weighted_scores(signals, weights), weights - prior
        scores -= scores.max(initial=0)
        probabilities = np.exp(scores) / np.bincount(row, np.exp(scores))[row]
        gradient = ((probabilities * total[row] - targets)[:, None] * signals).sum(axis=0)
        return (from_prior**2).sum() / 2 - (targets * np.log(probabilities)).sum(), gradient + from_prior

    return np.asarray(minimize(loss, prior, jac=True, method="L-BFGS-B").x).round(3)


def weighted_scores(signals: Array, weights: Array) -> Array:
    """Return each candidate's weighted sum of signals. It avoids BLAS, whose sums depend on its threads."""
    return np.asarray((signals * weights).sum(axis=1))
