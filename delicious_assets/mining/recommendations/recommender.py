"""Finds candidate bookmarks for users, and computes the signals that rank them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array
from delicious_assets.compute.sparse import (
    divide_rows,
    drop_entries,
    keep_entries,
    overlap,
    row_of_entries,
    top_k_of_product,
    top_k_per_row,
    unit_rows,
    values_at,
    with_values,
)
from delicious_assets.compute.sparse.rows import csr_arrays
from delicious_assets.mining.interests.nearest import NeighbourIndex, repeat_row, top_indices
from delicious_assets.mining.interests.saves import as_ones
from delicious_assets.mining.recommendations.histories import Histories
from delicious_assets.mining.recommendations.model import LATEST_POSTS, BookmarkModel, damping, vote_profiles
from delicious_assets.mining.recommendations.regression import dense_products, neighbour_coefficients

PRIOR_WEIGHTS = {
    "neighbours": 0.9,
    "ease": 0.4,
    "latest_ease": 0.4,
    "bookmark_tags": 0.45,
    "own_tags": 0.3,
    "savers": -0.3,
    "recent_savers": 0.35,
    "latest_savers": 0.1,
    "friends": 0.2,
}
"""Each signal's weight in the logarithm of the score, before fitting."""

_SEARCH_STEPS, _NEIGHBOUR_PENALTY = 4000, 1.7
_VOTED_CANDIDATES, _TAG_CANDIDATES, _TRENDING_CANDIDATES = 100, 30, 50
# Any other candidate counts as having no vote.
_VOTES_KEPT = 500
_TAGS_SEARCHED, _BOOKMARKS_PER_TAG = 20, 100
_SMOOTHING, _FLOOR = 0.3, 0.1
# A user's save counts half once this many of their own have followed it.
_HALF_WEIGHT_RANK = 5


class Shortlist(NamedTuple):
    """The candidate bookmarks of a batch of users, with their signals and the data for their reasons."""

    row: Array
    """For each candidate, its user's position in the batch."""
    item: Array
    signals: Array
    """For each candidate, its signals in the order of `PRIOR_WEIGHTS`."""
    is_personal: Array
    """For each candidate, whether the model knows anything of its user."""
    goes_with: Array
    """For each candidate, the user's own bookmark that speaks most for it, or -1."""
    friends: Array
    """For each candidate, how many of the people whom the user follows have saved it."""
    neighbours: csr_array
    """For each user, their similarity to their nearest users."""
    tag_profiles: csr_array
    """For each user, the tags of what they saved."""


class Recommender:
    """A hybrid of user-based and item-based collaborative filtering, tags, follows and popularity."""

    def __init__(self, model: BookmarkModel, *, neighbours: int) -> None:
        """Index the model's voters by bookmark, and its bookmarks by tag."""
        self.model, self._neighbour_count = model, neighbours
        self.index = NeighbourIndex(vote_profiles(model.votes, model.savers), steps=_SEARCH_STEPS)
        self._damping = damping(model.savers)
        self.trending = top_indices(model.recent_savers, _TRENDING_CANDIDATES)
        by_tag = divide_rows(model.tags, (model.recent_savers + _SMOOTHING) ** -0.5).T
        self._by_tag = top_k_per_row(csr_array(by_tag), _BOOKMARKS_PER_TAG)
        self._ease_columns = np.full(len(model.savers), -1, np.int32)
        self._ease_columns[model.popular] = np.arange(len(model.popular))

    def candidates(self, users: Histories) -> Shortlist:
        """Return the bookmarks that neighbours saved, that fit the user's tags, or that are popular now.

        A bookmark that a user has already saved is never a candidate.
        """
        model, saved = self.model, as_ones(users.ticks)
        latest = top_k_per_row(users.ticks, LATEST_POSTS)
        own, by_recency = vote_profiles(latest, model.savers), _recency_weights(latest)
        neighbours = self.index.search(own, users.voters, self._neighbour_count)
        coefficients = neighbour_coefficients(own, neighbours, self.index.profiles, _NEIGHBOUR_PENALTY)
        voted = top_k_of_product(coefficients, self.index.profiles, _VOTES_KEPT, barred=saved)
        bookmark_tags, own_tags = unit_rows(by_recency @ model.tags), unit_rows(users.tags.sqrt())
        tag_profiles = bookmark_tags + own_tags
        searched = top_k_per_row(tag_profiles, _TAGS_SEARCHED)
        friends = users.follows @ model.votes
        proposed = (
            top_k_per_row(voted, _VOTED_CANDIDATES)
            + top_k_of_product(searched, self._by_tag, _TAG_CANDIDATES, barred=saved)
            + drop_entries(repeat_row(self.trending, saved.shape), saved)
        )
        proposed.sort_indices()
        row, item = row_of_entries(proposed), proposed.indices

        def relative(values: Array) -> Array:
            """Divide each value by the largest among its user's candidates."""
            best = np.full(saved.shape[0], 1e-9, values.dtype)
            np.maximum.at(best, row, values)
            return np.asarray(np.maximum(values / best[row], -1))

        ease, sources = self._ease_scores(own, row, item)
        latest_own = with_values(latest, by_recency.data * self._damping[latest.indices])
        friend_votes = values_at(friends, row, item)
        by_chance = np.diff(users.follows.indptr)[row] * model.savers[item] / max(model.votes.shape[0], 1)
        signals = [
            np.log(relative(values_at(voted, row, item)) + _FLOOR),
            relative(ease),
            relative(self._ease_scores(latest_own, row, item)[0]),
            np.log(relative(overlap(bookmark_tags, row, model.tags, item).product) + _FLOOR),
            np.log(relative(overlap(own_tags, row, model.tags, item).product) + _FLOOR),
            np.log(model.savers[item]),
            np.log(model.recent_savers[item] + _SMOOTHING),
            np.log(model.latest_savers[item] + _SMOOTHING),
            np.log1p(friend_votes / (by_chance + _SMOOTHING)),
        ]
        is_known = np.diff(saved.indptr) + np.diff(users.tags.indptr) + np.diff(users.follows.indptr) > 0
        goes_with = np.append(model.popular, -1)[sources]
        return Shortlist(
            row,
            item,
            np.column_stack(signals),
            is_known[row],
            goes_with,
            friend_votes,
            neighbours,
            tag_profiles,
        )

    def scores(self, shortlist: Shortlist, weights: Array) -> Array:
        """Return each candidate's share of its user's odds. A stranger's follow the recent savers alone."""
        # This sum avoids BLAS, whose result depends on the number of rows.
        odds = np.exp((shortlist.signals * weights).sum(axis=1))
        odds = np.where(shortlist.is_personal, odds, self.model.recent_savers[shortlist.item])
        return np.asarray(odds / np.bincount(shortlist.row, odds)[shortlist.row])

    def _ease_scores(self, own: csr_array, row: Array, item: Array) -> tuple[Array, Array]:
        """Return each candidate's EASE score, and the position in `popular` of what adds most to it."""
        columns = self._ease_columns[own.indices]
        covered = keep_entries(csr_array((own.data, columns, own.indptr), own.shape), columns >= 0)
        return dense_products(csr_arrays(covered), row, self._ease_columns[item], self.model.ease)


def _recency_weights(ticks: csr_array) -> csr_array:
    """Weigh each save by how many of its user's saves came later. Saves at one instant share their rank."""
    rows = row_of_entries(ticks)
    keys = (rows.astype(np.int64) << 32) - ticks.data
    ordered = np.sort(keys)
    later = (np.searchsorted(ordered, keys) + np.searchsorted(ordered, keys, side="right")) / 2
    return with_values(ticks, 1 / (1 + (later - ticks.indptr[rows]) / _HALF_WEIGHT_RANK))
