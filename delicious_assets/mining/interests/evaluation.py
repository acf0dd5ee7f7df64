"""Whether the nearest users are alike in what the search never saw: follows, and half of the bookmarks."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from delicious_assets.common.baselines.comparison import FEWEST_USERS, compared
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
    Neighbours,
    batches,
    interest_profiles,
    same_for_all,
    sampled,
)
from delicious_assets.mining.interests.saves import Saves
from delicious_assets.mining.interests.settings import InterestSettings

SPARE = 5
"""Users measured in full for each one listed, where the index is cut."""


def evaluate(
    saves: Saves, nearest: Neighbours, follows: Rows | None, settings: InterestSettings, seed: int
) -> pl.DataFrame | None:
    """None if too few users can be judged."""

    def judged(test: str, seen: Saves, index: Neighbours, left: csr_array, right: csr_array) -> None:
        users = np.flatnonzero((np.diff(left.indptr) > 0) & (np.diff(index.profiles.indptr) > 0))
        users = sampled(users, settings.test_users, seed)
        if len(users) < FEWEST_USERS:
            return
        scores = {}
        for model, chosen in _choices(seen, index, users, settings, seed):
            rows = row_of_entries(chosen)
            agreement = overlap(left, users[rows], right, chosen.indices).product
            scores[model] = np.bincount(rows, agreement, len(users)) / settings.neighbours
        tests.append(compared(scores, "score").select(pl.lit(test).alias("test"), pl.all()))

    tests: list[pl.DataFrame] = []
    everyone = np.arange(len(saves.users))
    if follows is not None:
        itself = csr_from_pairs(everyone, everyone, (len(everyone), len(everyone)))
        judged("follows", saves, nearest, _followed(follows, saves.users), itself)
    seen = saves.where("item % 2 = 0")
    hidden = interest_profiles(saves.where("item % 2 <> 0"), settings.tag_weight)
    index = Neighbours(interest_profiles(seen, settings.tag_weight), steps=settings.search_steps)
    judged("hidden_half", seen, index, hidden, hidden)
    return pl.concat(tests) if tests else None


def _choices(
    saves: Saves, nearest: Neighbours, users: Array, settings: InterestSettings, seed: int
) -> Iterator[tuple[str, csr_array]]:
    most, shape = settings.neighbours, (len(users), len(saves.users))
    random, posts = np.random.default_rng(seed), saves.posts_by_user

    def found(index: Neighbours) -> csr_array:
        return vstack([index.of(batch, most, spare=SPARE) for batch in batches(users)], format="csr")

    def others(chosen: csr_array) -> csr_array:
        return top_k_per_row(drop_entries(chosen, csr_from_pairs(np.arange(len(users)), users, shape)), most)

    yield "nearest", (own := found(nearest))
    yield "most_shared", found(Neighbours(saves.saved(), steps=settings.search_steps))
    by_activity = np.lexsort((random.random(len(posts)), -posts))
    yield "most_active", others(same_for_all(by_activity[: most + 1], shape, posts[by_activity[: most + 1]]))
    yield "as_active", _traded(own, users, np.lexsort((random.random(len(users)), -posts[users])))
    active = np.flatnonzero(posts)
    drawn = np.array([random.choice(active, min(most + 1, len(active)), replace=False) for _ in users])
    rows = np.repeat(np.arange(len(users)), drawn.shape[1])
    yield "random", others(csr_from_pairs(rows, drawn.ravel(), shape, 1 + random.random(drawn.size)))


def _traded(nearest: csr_array, users: Array, by_activity: Array) -> csr_array:
    """Each user with the nearest of the next in activity, who takes theirs in turn.

    Busy users resemble everyone. After a trade each is chosen as often as before, so that cancels out.
    """
    places = np.arange(len(users)) ^ 1
    if len(users) % 2:
        places[-3:] = np.roll(np.arange(len(users))[-3:], 1)
    partner = by_activity[places][np.argsort(by_activity)]
    taken = nearest[partner]
    rows = row_of_entries(taken)
    return csr_from_pairs(
        rows, np.where(taken.indices == users[rows], users[partner][rows], taken.indices), taken.shape
    )


def _followed(follows: Rows, users: pl.Series) -> csr_array:
    pairs = sql(
        """SELECT fans.code AS fan, users.code AS followed
           FROM follows JOIN users fans ON fan_id = fans.name JOIN users ON user_id = users.name""",
        follows=follows,
        users=users.to_frame("name").with_row_index("code"),
    ).pl()
    return csr_from_pairs(pairs["fan"].to_numpy(), pairs["followed"].to_numpy(), (len(users), len(users)))
