"""Evaluates similar users on data that the search did not see: follows, and half of the bookmarks."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS, compare_with_baselines
from delicious_assets.compute.kernels import Array
from delicious_assets.compute.sparse import (
    csr_from_pairs,
    drop_entries,
    overlap,
    row_of_entries,
    top_k_per_row,
)
from delicious_assets.mining.interests.nearest import (
    OVERSAMPLE,
    NeighbourIndex,
    repeat_row,
    sample_users,
    split_into_batches,
)
from delicious_assets.mining.interests.profiles import InterestCounts, interest_profiles
from delicious_assets.mining.interests.settings import InterestSettings


def score_on_follows(
    counts: InterestCounts, index: NeighbourIndex, follows: csr_array, settings: InterestSettings, seed: int
) -> pl.DataFrame | None:
    """Return the share of each model's chosen users whom the user follows, or None if too few follow."""
    everyone = np.arange(follows.shape[0])
    identity = csr_from_pairs(everyone, everyone, follows.shape)
    return _score("follows", counts, index, (follows, identity), settings, seed)


def score_on_hidden_half(
    seen: InterestCounts, hidden: InterestCounts, settings: InterestSettings, seed: int
) -> pl.DataFrame | None:
    """Return how alike each model's chosen users are on the hidden bookmarks, or None if too few have any."""
    seen_rows, hidden_rows = (interest_profiles(half, settings.tag_weight).rows for half in (seen, hidden))
    index = NeighbourIndex(seen_rows, steps=settings.search_steps)
    return _score("hidden_half", seen, index, (hidden_rows, hidden_rows), settings, seed)


def _score(
    test: str,
    counts: InterestCounts,
    index: NeighbourIndex,
    truth: tuple[csr_array, csr_array],
    settings: InterestSettings,
    seed: int,
) -> pl.DataFrame | None:
    """Return rows of `similar_user_scores` with each model's mean agreement, or None if users are too few.

    The agreement is the dot product of the user's row in one matrix of `truth` and the chosen's in the other.
    """
    left, right = truth
    users = np.flatnonzero((np.diff(left.indptr) > 0) & (np.diff(index.profiles.indptr) > 0))
    users = sample_users(users, settings.test_users, seed)
    if len(users) < MIN_TEST_USERS:
        return None
    scores = {}
    for model, chosen in _neighbours_by_model(counts, index, users, settings, seed):
        rows = row_of_entries(chosen)
        agreement = overlap(left, users[rows], right, chosen.indices).product
        scores[model] = np.bincount(rows, agreement, len(users)) / settings.neighbours
    return compare_with_baselines(scores, "score").select(pl.lit(test).alias("test"), pl.all())


def _neighbours_by_model(
    counts: InterestCounts, profile_index: NeighbourIndex, users: Array, settings: InterestSettings, seed: int
) -> Iterator[tuple[str, csr_array]]:
    """Yield the name of the method and of each baseline, with a matrix of whom it chooses for each user."""
    k, shape = settings.neighbours, (len(users), len(counts.posts))
    rng, posts = np.random.default_rng(seed), counts.posts

    def search_all(index: NeighbourIndex) -> csr_array:
        """Return all the users' nearest neighbours in this index."""
        found = [
            index.search(index.profiles[batch], batch, k, candidates=OVERSAMPLE * k)
            for batch in split_into_batches(users)
        ]
        return vstack(found, format="csr")

    def top_others(chosen: csr_array) -> csr_array:
        """Keep each user's top `k` choices, apart from the user themselves."""
        return top_k_per_row(drop_entries(chosen, csr_from_pairs(np.arange(len(users)), users, shape)), k)

    yield "nearest", (own := search_all(profile_index))
    yield "most_shared", search_all(NeighbourIndex(counts.bookmarks, steps=settings.search_steps))
    by_activity = np.lexsort((rng.random(len(posts)), -posts))
    yield "most_active", top_others(repeat_row(by_activity[: k + 1], shape, posts[by_activity[: k + 1]]))
    yield "as_active", _swap_neighbours(own, users, np.lexsort((rng.random(len(users)), -posts[users])))
    active = np.flatnonzero(posts)
    drawn = np.array([rng.choice(active, min(k + 1, len(active)), replace=False) for _ in users])
    rows = np.repeat(np.arange(len(users)), drawn.shape[1])
    yield "random", top_others(csr_from_pairs(rows, drawn.ravel(), shape, 1 + rng.random(drawn.size)))


def _swap_neighbours(nearest: csr_array, users: Array, by_activity: Array) -> csr_array:
    """Swap the neighbour lists of users who are next to each other in order of activity.

    Busy users resemble everyone. After the swap each is chosen as often as before, so that effect cancels
    out. A user who would become their own neighbour gets their partner instead.
    """
    swap_order = np.arange(len(users)) ^ 1
    if len(users) % 2:
        swap_order[-3:] = np.roll(np.arange(len(users))[-3:], 1)
    partner = by_activity[swap_order][np.argsort(by_activity)]
    swapped = nearest[partner]
    rows = row_of_entries(swapped)
    return csr_from_pairs(
        rows, np.where(swapped.indices == users[rows], users[partner][rows], swapped.indices), swapped.shape
    )
