"""Candidate bookmarks for some users, and the six signals that rank them."""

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
from delicious_assets.mining.interests.nearest import Neighbours, batches, interest_profiles, same_for_all
from delicious_assets.mining.interests.saves import Saves
from delicious_assets.mining.interests.settings import DEFAULTS as INTERESTS

PRIOR = {"neighbours": 0.6, "kin": 0.5, "tags": 0.4, "savers": -0.4, "recent_savers": 0.5, "latest_savers": 0}
"""Each signal's exponent in the score, until a study's own posts say otherwise."""

# Half-lives are shares of all posts, not spans of time, so they suit any pace and any clock.
_VOTES, _RECENT, _LATEST = 0.3, 0.1, 0.02
_VOTES_A_USER, _TAGS_A_BOOKMARK = 200, 50
_VOTED, _TRENDING = 80, 30
_KIN, _WITH_KIN, _KIN_STEPS = 50, 50_000, 20_000
_UNSEEN_SAVERS = 0.3


@dataclass(frozen=True)
class Shortlist:
    row: Array
    """The user's position among those asked for."""
    item: Array
    signals: Array
    """Logarithms, in the order of `PRIOR`."""
    neighbours: csr_array
    votes: csr_array
    """For each user, what they saved, the recent weighing more."""
    tastes: csr_array
    """For each user, the tags of what they saved."""


class Recommender:
    def __init__(self, saves: Saves, *, neighbours: int) -> None:
        # The index takes most room to build, so it comes first.
        self.nearest = Neighbours(
            interest_profiles(saves, INTERESTS.tag_weight), steps=INTERESTS.search_steps
        )
        self.saved = saves.saved(places_in_time(saves))
        """Users by bookmarks."""

        def faded(half_life: float) -> csr_array:
            return with_values(self.saved, 0.5 ** ((1 - self.saved.data) / half_life))

        self.savers = column_sizes(self.saved).astype(np.float32)
        self.recent_savers, self._latest_savers = (faded(life).sum(axis=0) for life in (_RECENT, _LATEST))
        self._votes = top_k_per_row(faded(_VOTES), _VOTES_A_USER)
        self.kin = _kin(with_values(self._votes, np.ones_like(self._votes.data)))
        self.tags = top_k_per_row(saves.tag_profiles("item"), _TAGS_A_BOOKMARK)
        self._own_tags = saves.tag_profiles()
        self._most = neighbours
        self._trending = np.sort(leading(self._latest_savers, _TRENDING))
        self._trending_votes = self._votes[:, self._trending]

    def candidates(self, users: Array) -> Shortlist:
        """What their neighbours saved most, and what everyone is saving now; never what they have saved."""
        neighbours, saved = self.nearest.of(users, self._most), self.saved[users]
        say = neighbours.power(2)
        voted = top_k_of_product(say, self._votes, _VOTED, barred=saved)
        trending = drop_entries(same_for_all(self._trending, saved.shape), saved)
        proposed = voted + trending
        proposed.sort_indices()
        row, item = row_of_entries(proposed), proposed.indices
        votes = voted.maximum(self._for_trending(say))
        own = self._votes[users]
        tastes = own @ self.tags + self._own_tags[users]

        def of_best(values: Array, floor: float = 0.02) -> Array:
            best = np.full(len(users), 1e-12)
            np.maximum.at(best, row, values)
            return np.asarray(values / best[row] + floor)

        signals = [
            of_best(values_at(votes, row, item)),
            of_best(overlap(own, row, self.kin, item).product, floor=0.1),
            of_best(overlap(tastes, row, self.tags, item).product),
            self.savers[item],
            self.recent_savers[item] + _UNSEEN_SAVERS,
            self._latest_savers[item] + _UNSEEN_SAVERS,
        ]
        return Shortlist(row, item, np.log(np.column_stack(signals)), neighbours, own, tastes)

    def _for_trending(self, say: csr_array) -> csr_array:
        """The neighbours' votes for what is trending, which need not be among the most voted."""
        votes = say @ self._trending_votes
        votes.sort_indices()
        shape = say.shape[0], self._votes.shape[1]
        return csr_array((votes.data, self._trending[votes.indices], votes.indptr), shape=shape)


def places_in_time(saves: Saves) -> Callable[[Array], Array]:
    """From seconds to the share of all posts that came before. Those at one instant share their middle."""
    everyones = saves.seconds()

    def places(seconds: Array) -> Array:
        sort_in_place(keys := seconds.astype(np.uint64) << 32 | np.arange(len(seconds), dtype=np.uint64))
        return _both_ends(keys, everyones) / (2 * len(everyones))

    return places


@kernel()
def _both_ends(keys: Array, everyones: Array) -> Array:
    """For sorted keys `second << 32 | position`: the posts before that second, plus those up to its end."""
    sums, left, right = np.empty(len(keys), np.float32), 0, 0
    for key in keys:
        second = key >> np.uint64(32)
        while left < len(everyones) and everyones[left] < second:
            left += 1
        while right < len(everyones) and everyones[right] <= second:
            right += 1
        sums[np.uint32(key)] = np.float32(left) + np.float32(right)
    return sums


def _kin(saved: csr_array) -> csr_array:
    """For each much saved bookmark, those that count it among the ones most often saved with them."""
    savers = saved.sum(axis=0)
    items = np.sort(leading(savers, _WITH_KIN))
    # A user who saves everything says little about any two things.
    profiles = csr_array(divide_rows(saved[:, items], np.diff(saved.indptr) ** 0.25).T)
    nearest = Neighbours(divide_rows(profiles, savers[items] ** 0.4), steps=_KIN_STEPS)
    found = vstack([nearest.of(rows, _KIN) for rows in batches(np.arange(len(items)))], format="coo")
    return csr_from_pairs(items[found.col], items[found.row], (len(savers), len(savers)), found.data)


def leading(counts: Array, most: int) -> Array:
    order = np.argsort(-counts, kind="stable")[:most]
    return order[counts[order] > 0]


def fit_weights(row: Array, signals: Array, targets: Array) -> Array:
    """A conditional logit of which candidates each user went on to save, drawn towards the prior."""
    from scipy.optimize import minimize

    prior, total = np.array(list(PRIOR.values())), np.bincount(row, targets)

    def loss(weights: Array) -> tuple[float, Array]:
        scores, away = scored(signals, weights), weights - prior
        scores -= scores.max(initial=0)
        chances = np.exp(scores) / np.bincount(row, np.exp(scores))[row]
        gradient = ((chances * total[row] - targets)[:, None] * signals).sum(axis=0)
        return (away**2).sum() / 2 - (targets * np.log(chances)).sum(), gradient + away

    return np.asarray(minimize(loss, prior, jac=True, method="L-BFGS-B").x).round(3)


def scored(signals: Array, weights: Array) -> Array:
    """Not by BLAS, whose sums depend on its threads."""
    return np.asarray((signals * weights).sum(axis=1))
