"""The null model gives the bookmarks that two users would share if only activity and popularity mattered."""

from dataclasses import dataclass

import numpy as np

from delicious_assets.mining.collusion.month_index import Floats, Integers, MonthIndex

_TOLERANCE = 1e-3
_MAX_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class NullModel:
    """The null model holds the number of bookmarks that any two users would share by chance in a month.

    Users with equally many posts are alike to the model, so it is stored by level of activity.
    """

    level: Integers
    """Each user's level is the position of their post count among the month's distinct post counts."""
    expected_overlap: Floats
    """Cell (i, j) is the expected number of uncrowded bookmarks that users of levels i and j share."""

    def expected(self, a: Integers, b: Integers) -> Floats:
        """Return the number of uncrowded bookmarks that each pair (a, b) would share by chance."""
        return self.expected_overlap[self.level[a], self.level[b]]


def fit_null_model(month: MonthIndex, *, crowd: int) -> NullModel:
    """Fit one month's expected overlaps, counting only the bookmarks with 2 to `crowd` savers.

    The model assumes that two users save a bookmark independently. Because its number of savers is fixed,
    they in fact compete for it, so the expectation is slightly too high, which errs towards not flagging.
    """
    posts, level, users = np.unique(month.posts, return_inverse=True, return_counts=True)
    savers, bookmarks = np.unique(month.popularity, return_counts=True)
    unshared = month.posts.sum() - month.popularity.sum()
    if unshared:
        savers, bookmarks = np.append(1, savers), np.append(unshared, bookmarks)
    is_counted = (savers > 1) & (savers <= crowd)
    probability = saving_probabilities(posts, users, savers, bookmarks)[:, is_counted]
    # einsum, unlike BLAS, adds in the same order on any number of threads.
    return NullModel(level, np.einsum("ik,jk->ij", probability * bookmarks[is_counted], probability))


def saving_probabilities(posts: Integers, users: Integers, savers: Integers, bookmarks: Integers) -> Floats:
    """Return the probability that a user saves a bookmark, by the user's activity and its popularity.

    Row i is for the `users[i]` users who made `posts[i]` posts each, and column j is for the `bookmarks[j]`
    bookmarks that have `savers[j]` savers each. This is the bipartite configuration model: the odds are a
    user's factor times a bookmark's factor, and both are rescaled in turn until the row and column totals
    match. Unlike posts * savers / total, it stays valid for an account that saves nearly everything and for a
    link that nearly everyone saves.
    """
    odds = np.outer(posts, savers) / (posts * users).sum()
    for _ in range(_MAX_ROUNDS):
        user_factor = posts / (odds / (1 + odds) * bookmarks).sum(axis=1)
        odds *= user_factor[:, None]
        bookmark_factor = savers / (odds / (1 + odds) * users[:, None]).sum(axis=0)
        odds *= bookmark_factor
        if max(np.abs(user_factor - 1).max(), np.abs(bookmark_factor - 1).max()) < _TOLERANCE:
            break
    probabilities: Floats = odds / (1 + odds)
    return probabilities
