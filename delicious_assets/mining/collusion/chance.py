"""The null model: what two users would share in a month if only activity and popularity mattered."""

from dataclasses import dataclass

import numpy as np

from delicious_assets.mining.collusion.months import Floats, Integers, Month

_TOLERANCE = 1e-3
_MAX_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class Chance:
    """Users with equally many posts are alike to the model, so it is kept by level of activity."""

    level: Integers
    """Each user's level."""
    overlap: Floats
    """The expected number of uncrowded bookmarks in common, levels by levels."""

    def expected(self, a: Integers, b: Integers) -> Floats:
        return self.overlap[self.level[a], self.level[b]]


def fit_chance(month: Month, *, crowd: int) -> Chance:
    """Expected overlaps, counting the bookmarks that have from 2 to `crowd` savers.

    The two users are taken to save a bookmark independently. With its savers fixed in number they in fact
    compete for it, so the expectation errs upwards, on the side of not flagging.
    """
    posts, level, users = np.unique(month.posts, return_inverse=True, return_counts=True)
    savers, bookmarks = np.unique(month.popularity, return_counts=True)
    unshared = month.posts.sum() - month.popularity.sum()
    if unshared:
        savers, bookmarks = np.append(1, savers), np.append(unshared, bookmarks)
    counted = (savers > 1) & (savers <= crowd)
    chance = saving_chances(posts, users, savers, bookmarks)[:, counted]
    # einsum, unlike BLAS, adds in the same order on any number of threads.
    return Chance(level, np.einsum("ik,jk->ij", chance * bookmarks[counted], chance))


def saving_chances(posts: Integers, users: Integers, savers: Integers, bookmarks: Integers) -> Floats:
    """The chance that a user of each level saves a bookmark of each level.

    `users[i]` users made `posts[i]` posts each, and `bookmarks[j]` bookmarks have `savers[j]` savers each.
    This is the bipartite configuration model: the odds are a user's factor times a bookmark's, chosen so
    that both margins come out right. Unlike posts * savers / total, it holds for an account that saves
    nearly everything and a link that nearly everyone saves.
    """
    odds = np.outer(posts, savers) / (posts * users).sum()
    for _ in range(_MAX_ROUNDS):
        by_user = posts / (odds / (1 + odds) * bookmarks).sum(axis=1)
        odds *= by_user[:, None]
        by_bookmark = savers / (odds / (1 + odds) * users[:, None]).sum(axis=0)
        odds *= by_bookmark
        if max(np.abs(by_user - 1).max(), np.abs(by_bookmark - 1).max()) < _TOLERANCE:
            break
    chances: Floats = odds / (1 + odds)
    return chances
