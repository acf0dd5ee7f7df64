"""Splits the posts in time, to fit the ranking weights and to measure their recall."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS, compare_with_baselines
from delicious_assets.compute.sparse import Array, drop_entries, row_of_entries, top_k_positions, values_at
from delicious_assets.mining.interests.nearest import repeat_row, sample_users, split_into_batches
from delicious_assets.mining.interests.saves import Saves
from delicious_assets.mining.recommendations.recommender import (
    PRIOR_WEIGHTS,
    Recommender,
    fit_weights,
    top_indices,
    weighted_scores,
)
from delicious_assets.mining.recommendations.settings import RecommendationSettings

_TRAINING_SHARE, _RECALL_AT = 0.9, 10
_BASELINE_CANDIDATES = 500


@dataclass(frozen=True)
class TimeSplit:
    """The posts before a cut in time, and what some test users saved after it."""

    before: Saves
    users: Array
    """The test users, who have enough posts before the cut and some after it."""
    later: csr_array
    """The test-users-by-bookmarks matrix of saves after the cut."""
    sizes: Array
    """Each test user's number of posts after the cut, including bookmarks that nobody else saved."""

    def recall(self, row: Array, item: Array) -> tuple[Array, Array]:
        """Return each user's capped recall and plain recall for the suggestions (row, item).

        Capped recall divides the hits by the user's later posts or by ten, whichever is less.
        """
        hits = np.bincount(row, values_at(self.later, row, item), len(self.users))
        return hits / np.minimum(self.sizes, _RECALL_AT), hits / self.sizes


def split_in_time(saves: Saves, settings: RecommendationSettings, seed: int) -> TimeSplit | None:
    """Hold out the last tenth of the posts by time. Return None if too few users post on both sides."""
    cut = saves.sorted_times()[int(_TRAINING_SHARE * saves.post_counts.sum())]
    before, after = saves.where(f"second < {cut}"), saves.where(f"second >= {cut}")
    sizes = after.post_counts
    users = np.flatnonzero((before.post_counts >= settings.min_posts) & (sizes > 0))
    if len(users := sample_users(users, settings.test_users, seed)) < MIN_TEST_USERS:
        return None
    return TimeSplit(before, users, after.save_matrix()[users], sizes[users])


def learn_weights(split: TimeSplit | None, settings: RecommendationSettings) -> Array:
    """Fit the signals' weights to predict the saves after the cut, or return the prior without a split."""
    if split is None:
        return np.array(list(PRIOR_WEIGHTS.values()))
    row, item, signals = _collect_candidates(
        Recommender(split.before, neighbours=settings.neighbours), split.users
    )
    return fit_weights(
        row, signals, values_at(split.later, row, item) / np.minimum(split.sizes, _RECALL_AT)[row]
    )


def evaluate_suggestions(split: TimeSplit, weights: Array, settings: RecommendationSettings) -> pl.DataFrame:
    """Return the recall at 10 of the recommender and of two popularity baselines, one row for each."""
    recommender = Recommender(split.before, neighbours=settings.neighbours)
    row, item, signals = _collect_candidates(recommender, split.users)
    candidates = {"suggested": (row, item, weighted_scores(signals, weights))}
    saved = recommender.saved[split.users]
    for model, counts in {
        "most_popular": recommender.savers,
        "recently_popular": recommender.recent_savers,
    }.items():
        unsaved = drop_entries(repeat_row(top_indices(counts, _BASELINE_CANDIDATES), saved.shape), saved)
        candidates[model] = row_of_entries(unsaved), unsaved.indices, counts[unsaved.indices]
    recalls = {}
    for model, (row, item, scores) in candidates.items():
        best, _ = top_k_positions(row, scores, _RECALL_AT)
        recalls[model] = split.recall(row[best], item[best])
    return compare_with_baselines(
        {model: capped for model, (capped, _) in recalls.items()}, "recall_at_10"
    ).with_columns(plain_recall_at_10=pl.Series([plain.mean() for _, plain in recalls.values()]))


def _collect_candidates(recommender: Recommender, users: Array) -> list[Array]:
    """Return the user position, bookmark and signals of all these users' candidates, as three arrays."""
    parts = []
    for rows in split_into_batches(np.arange(len(users))):
        shortlist = recommender.candidates(users[rows])
        parts.append((rows[shortlist.row], shortlist.item, shortlist.signals))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
