"""Evaluates similar users on data that the search did not see: follows, and half of the bookmarks."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS, compare_with_baselines
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.sparse import (
    Array,
    csr_from_pairs,
    drop_entries,
    overlap,
    row_of_entries,
    top_k_per_row,
)
from delicious_assets.mining.interests.nearest import (
    NeighbourIndex,
    interest_profiles,
    repeat_row,
    sample_users,
    split_into_batches,
)
from delicious_assets.mining.interests.saves import Saves
from delicious_assets.mining.interests.settings import InterestSettings

OVERSAMPLE = 5
"""The users who are scored exactly for each one listed, where the index is truncated."""


def evaluate_neighbours(
    saves: Saves, full_index: NeighbourIndex, follows: Rows | None, settings: InterestSettings, seed: int
) -> pl.DataFrame | None:
    """Return the rows of the table `similar_user_scores`, or None if too few users can be evaluated."""

    def add_test(test: str, seen: Saves, index: NeighbourIndex, left: csr_array, right: csr_array) -> None:
        """Append to `tests` each model's mean dot product of `left[user]` and `right[chosen user]`."""
        users = np.flatnonzero((np.diff(left.indptr) > 0) & (np.diff(index.profiles.indptr) > 0))
        users = sample_users(users, settings.test_users, seed)
        if len(users) < MIN_TEST_USERS:
            return
        scores = {}
        for model, chosen in _neighbours_by_model(seen, index, users, settings, seed):
            rows = row_of_entries(chosen)
            agreement = overlap(left, users[rows], right, chosen.indices).product
            scores[model] = np.bincount(rows, agreement, len(users)) / settings.neighbours
        tests.append(compare_with_baselines(scores, "score").select(pl.lit(test).alias("test"), pl.all()))

    tests: list[pl.DataFrame] = []
    everyone = np.arange(len(saves.users))
    if follows is not None:
        identity = csr_from_pairs(everyone, everyone, (len(everyone), len(everyone)))
        add_test("follows", saves, full_index, _follow_matrix(follows, saves.users), identity)
    seen = saves.where("item % 2 = 0")
    hidden = interest_profiles(saves.where("item % 2 <> 0"), settings.tag_weight)
    index = NeighbourIndex(interest_profiles(seen, settings.tag_weight), steps=settings.search_steps)
    add_test("hidden_half", seen, index, hidden, hidden)
    return pl.concat(tests) if tests else None


def _neighbours_by_model(
    saves: Saves, profile_index: NeighbourIndex, users: Array, settings: InterestSettings, seed: int
) -> Iterator[tuple[str, csr_array]]:
    """Yield the name of the method and of each baseline, with a matrix of whom it chooses for each user."""
    k, shape = settings.neighbours, (len(users), len(saves.users))
    rng, posts = np.random.default_rng(seed), saves.post_counts

    def search_all(index: NeighbourIndex) -> csr_array:
        """Return all the users' nearest neighbours in this index."""
        return vstack(
            [index.search(batch, k, oversample=OVERSAMPLE) for batch in split_into_batches(users)],
            format="csr",
        )

    def top_others(chosen: csr_array) -> csr_array:
        """Keep each user's top `k` choices, apart from the user themselves."""
        return top_k_per_row(drop_entries(chosen, csr_from_pairs(np.arange(len(users)), users, shape)), k)

    yield "nearest", (own := search_all(profile_index))
    yield "most_shared", search_all(NeighbourIndex(saves.shared_save_matrix(), steps=settings.search_steps))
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


def _follow_matrix(follows: Rows, users: pl.Series) -> csr_array:
    """Return the fans-by-users matrix of the follows among these users."""
    pairs = sql(
        """SELECT fans.code AS fan, users.code AS followed
           FROM follows JOIN users fans ON fan_id = fans.name JOIN users ON user_id = users.name""",
        follows=follows,
        users=users.to_frame("name").with_row_index("code"),
    ).pl()
    return csr_from_pairs(pairs["fan"].to_numpy(), pairs["followed"].to_numpy(), (len(users), len(users)))
