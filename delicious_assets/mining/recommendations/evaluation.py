"""Splits the posts in time, to fit the ranking weights and to measure their recall."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS, compare_with_baselines
from delicious_assets.compute.engine import Rows, has_times, sql
from delicious_assets.compute.kernels import Array, thread_map
from delicious_assets.compute.sparse import csr_from_pairs, keep_entries, top_k_positions, values_at
from delicious_assets.mining.interests.nearest import sample_users, split_into_batches
from delicious_assets.mining.interests.saves import Saves, as_ones, tick_sql
from delicious_assets.mining.recommendations.baselines import baselines
from delicious_assets.mining.recommendations.histories import coded_histories
from delicious_assets.mining.recommendations.model import fit_model
from delicious_assets.mining.recommendations.recommender import PRIOR_WEIGHTS, Recommender
from delicious_assets.mining.recommendations.settings import RecommendationSettings

_TRAINING_SHARE, _RECALL_AT = 0.9, 10
_PRIOR_STRENGTH, _NEWTON_STEPS = 10.0, 30


class TimeSplit(NamedTuple):
    """The posts before a cut in time, and what some test users saved after it."""

    cut: int
    before: Saves
    users: Array
    """The test users, who have enough posts before the cut and some after it."""
    later: csr_array
    """The test-users-by-bookmarks matrix of saves after the cut."""

    @property
    def sizes(self) -> Array:
        """Return each test user's number of posts after the cut, with bookmarks that nobody else saved."""
        return np.asarray(np.diff(self.later.indptr))


def split_in_time(saves: Saves, settings: RecommendationSettings, seed: int) -> TimeSplit | None:
    """Hold out the last tenth of the posts by time. Return None if too few users post on both sides."""
    position = int(_TRAINING_SHARE * saves.ticks.nnz)
    cut = int(np.partition(saves.ticks.data, position)[position])
    before = saves.before(cut)
    earlier, total = np.diff(before.ticks.indptr), np.diff(saves.ticks.indptr)
    users = np.flatnonzero((earlier >= settings.min_posts) & (total > earlier))
    if len(users := sample_users(users, settings.test_users, seed)) < MIN_TEST_USERS:
        return None
    ticks = saves.ticks[users]
    return TimeSplit(cut, before, users, as_ones(keep_entries(ticks, ticks.data >= cut)))


def has_undated_follows(follows: Rows | None) -> bool:
    """Tell whether any follow lacks a date, and so may have been made after any cut."""
    if follows is None:
        return False
    is_undated = "followed_at IS NULL" if has_times(follows, "followed_at") else "true"
    return not sql(f"FROM t WHERE {is_undated} LIMIT 1", t=follows).pl().is_empty()


def follows_before(follows: Rows | None, cut: int) -> Rows | None:
    """Leave out the follows that are dated at or after a cut."""
    if follows is None or not has_times(follows, "followed_at"):
        return follows
    return sql(f"FROM t WHERE {tick_sql('followed_at::TIMESTAMPTZ')} < {cut:d}", t=follows)


class Trial:
    """A recommender that knows only the posts before a cut, and its candidates for the test users."""

    def __init__(self, split: TimeSplit, follows: Rows | None, settings: RecommendationSettings) -> None:
        """Fit the model on the posts before the cut, and describe the test users as they were then."""
        model, codes = fit_model(split.before)
        self._recommender = recommender = Recommender(model, neighbours=settings.neighbours)
        self._users = coded_histories(split.before, follows, split.users, codes)
        self._later, self._sizes = split.later[:, codes.bookmarks], split.sizes
        self._batches = split_into_batches(np.arange(len(split.users)))
        self._shortlists = thread_map(
            lambda rows: recommender.candidates(self._users.take(rows)), self._batches
        )
        self._row = np.concatenate(
            [rows[s.row] for rows, s in zip(self._batches, self._shortlists, strict=True)]
        )
        self._item = np.concatenate([shortlist.item for shortlist in self._shortlists])

    def learn_weights(self, *, with_follows: bool = True) -> Array:
        """Fit the signals' weights to predict the saves after the cut."""
        signals = np.concatenate([shortlist.signals for shortlist in self._shortlists])
        signals[:, list(PRIOR_WEIGHTS).index("friends")] *= with_follows
        hits = values_at(self._later, self._row, self._item)
        return fit_weights(self._row, signals, hits / np.minimum(self._sizes, _RECALL_AT)[self._row])

    def evaluate(self, weights: Array, seed: int) -> pl.DataFrame:
        """Return the recall at 10 of the recommender and of each baseline, one row for each.

        Capped recall divides a user's hits by their later posts or by ten, whichever is less.
        """
        scores = np.concatenate([self._recommender.scores(found, weights) for found in self._shortlists])
        best, _ = top_k_positions(self._row, scores, _RECALL_AT)
        chosen = {"suggested": csr_from_pairs(self._row[best], self._item[best], self._later.shape)}
        saved = as_ones(self._users.ticks)
        tasks = baselines(self._recommender.model, saved, self._users.voters, _RECALL_AT, seed)
        chosen |= zip(tasks, thread_map(lambda task: task(), tasks.values()), strict=True)
        hits = {
            model: (as_ones(rows) * self._later).sum(axis=1, dtype=float) for model, rows in chosen.items()
        }
        capped = {model: counts / np.minimum(self._sizes, _RECALL_AT) for model, counts in hits.items()}
        return compare_with_baselines(capped, "recall_at_10").with_columns(
            plain_recall_at_10=pl.Series([(counts / self._sizes).mean() for counts in hits.values()])
        )


def fit_weights(row: Array, signals: Array, targets: Array) -> Array:
    """Fit a conditional logit of which candidates each user later saved, and return the signals' weights.

    `row` must be sorted. An L2 penalty draws the weights towards `PRIOR_WEIGHTS`. Newton's method finds them.
    """
    weights = prior = np.array(list(PRIOR_WEIGHTS.values()))
    has_hit = np.bincount(row, targets)[row] > 0
    if not has_hit.any():
        return prior
    _, starts, row = np.unique(row[has_hit], return_index=True, return_inverse=True)
    signals, targets = signals[has_hit].astype(float), targets[has_hit]
    totals = np.bincount(row, targets)
    for _ in range(_NEWTON_STEPS):
        odds = np.exp(signals @ weights)
        expected = signals * (odds * (totals / np.bincount(row, odds))[row])[:, None]
        sums = np.add.reduceat(expected, starts)
        gradient = sums.sum(axis=0) - targets @ signals + _PRIOR_STRENGTH * (weights - prior)
        hessian = (
            expected.T @ signals - sums.T @ (sums / totals[:, None]) + _PRIOR_STRENGTH * np.eye(len(prior))
        )
        step = np.linalg.solve(hessian, gradient)
        # A whole step can overshoot while the weights are far from their best.
        weights = weights - step / max(1, 2 * np.abs(step).max())
        if np.abs(step).max() < 1e-3:
            break
    return np.asarray(weights.round(3))
