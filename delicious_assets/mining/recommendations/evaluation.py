"""Cuts in time: one to fit the weights, and a later one to score them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.common.baselines.comparison import FEWEST_USERS, compared
from delicious_assets.compute.sparse import Array, drop_entries, row_of_entries, top_k_positions, values_at
from delicious_assets.mining.interests.nearest import batches, same_for_all, sampled
from delicious_assets.mining.interests.saves import Saves
from delicious_assets.mining.recommendations.recommender import (
    PRIOR,
    Recommender,
    fit_weights,
    leading,
    scored,
)
from delicious_assets.mining.recommendations.settings import RecommendationSettings

_CUT, _AT = 0.9, 10
_LEADERS = 500


@dataclass(frozen=True)
class Split:
    before: Saves
    users: Array
    """Those with enough posts before the cut, and some after."""
    later: csr_array
    """For each of them, the bookmarks saved after the cut."""
    sizes: Array
    """How many those are, with the ones that nobody else ever saved."""

    def recall(self, row: Array, item: Array) -> tuple[Array, Array]:
        """Each user's hits, over the most that ten suggestions could hold and over all their later posts."""
        hits = np.bincount(row, values_at(self.later, row, item), len(self.users))
        return hits / np.minimum(self.sizes, _AT), hits / self.sizes


def split_in_time(saves: Saves, settings: RecommendationSettings, seed: int) -> Split | None:
    """Hides the posts from the instant of the last tenth on. None if too few users post on both sides."""
    cut = saves.seconds()[int(_CUT * saves.posts_by_user.sum())]
    before, after = saves.where(f"second < {cut}"), saves.where(f"second >= {cut}")
    sizes = after.posts_by_user
    users = np.flatnonzero((before.posts_by_user >= settings.min_posts) & (sizes > 0))
    if len(users := sampled(users, settings.test_users, seed)) < FEWEST_USERS:
        return None
    return Split(before, users, after.all_saved()[users], sizes[users])


def learnt_weights(split: Split | None, settings: RecommendationSettings) -> Array:
    if split is None:
        return np.array(list(PRIOR.values()))
    row, item, signals = _candidates(Recommender(split.before, neighbours=settings.neighbours), split.users)
    return fit_weights(row, signals, values_at(split.later, row, item) / np.minimum(split.sizes, _AT)[row])


def evaluate(split: Split, weights: Array, settings: RecommendationSettings) -> pl.DataFrame:
    recommender = Recommender(split.before, neighbours=settings.neighbours)
    row, item, signals = _candidates(recommender, split.users)
    offers = {"suggested": (row, item, scored(signals, weights))}
    saved = recommender.saved[split.users]
    for model, counts in {
        "most_popular": recommender.savers,
        "recently_popular": recommender.recent_savers,
    }.items():
        unsaved = drop_entries(same_for_all(leading(counts, _LEADERS), saved.shape), saved)
        offers[model] = row_of_entries(unsaved), unsaved.indices, counts[unsaved.indices]
    recalls = {}
    for model, (row, item, scores) in offers.items():
        best, _ = top_k_positions(row, scores, _AT)
        recalls[model] = split.recall(row[best], item[best])
    return compared({model: capped for model, (capped, _) in recalls.items()}, "recall_at_10").with_columns(
        plain_recall_at_10=pl.Series([plain.mean() for _, plain in recalls.values()])
    )


def _candidates(recommender: Recommender, users: Array) -> list[Array]:
    parts = []
    for rows in batches(np.arange(len(users))):
        found = recommender.candidates(users[rows])
        parts.append((rows[found.row], found.item, found.signals))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
