"""Suggests bookmarks to each user, with a reason for each."""

from dataclasses import field

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS
from delicious_assets.common.codes import CodedPosts, code_posts
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows
from delicious_assets.compute.kernels import Array
from delicious_assets.mining.interests.reasons import build_user_rows
from delicious_assets.mining.interests.saves import Saves, choose_stored_users, read_saves
from delicious_assets.mining.recommendations import require_shared_bookmarks
from delicious_assets.mining.recommendations.evaluation import (
    Trial,
    follows_before,
    has_undated_follows,
    split_in_time,
)
from delicious_assets.mining.recommendations.histories import coded_histories
from delicious_assets.mining.recommendations.model import fit_model, model_to_rows, name_model
from delicious_assets.mining.recommendations.ranking import BookmarkRanker
from delicious_assets.mining.recommendations.recommender import PRIOR_WEIGHTS
from delicious_assets.mining.recommendations.settings import DEFAULTS, RecommendationSettings


class SuggestedBookmarks(Result):
    """Each user's suggested bookmarks, the fitted weights, and the recall against baselines."""

    bookmarks: Query
    """The rows of the table `suggested_bookmarks`."""
    weights: dict[str, float]
    """Each signal's weight in the logarithm of the score."""
    scores: pl.DataFrame | None
    """The rows of the table `bookmark_suggestion_scores`, or None if too few users can be evaluated."""
    model: pl.DataFrame = field(repr=False)
    """The rows of the table `bookmark_model`."""


@analysis(posts="user_id bookmark tags posted_at", titles="bookmark title", follows="fan_id user_id")
def suggest_bookmarks(
    posts: Rows,
    titles: Rows | None = None,
    follows: Rows | None = None,
    *,
    coded: CodedPosts | None = None,
    stored_users: int | None = None,
    settings: RecommendationSettings = DEFAULTS,
    seed: int = 0,
) -> SuggestedBookmarks:
    """Rank what similar users saved, what fits a user's tags and what is popular now, by fitted weights.

    The last tenth of the posts evaluates the weights, and has no part in fitting them. With `stored_users`,
    only so many of the most recently active users get rows. Pass `coded` to avoid encoding the posts again.
    """
    coded = coded or code_posts(posts)
    require_shared_bookmarks(coded.bookmark_codes, coded.user_codes)
    saves = read_saves(coded, max_assignments=settings.max_assignments, seed=seed)
    with threadpool_limits(1, "blas"):
        weights, scores, scores_note = _fit_and_evaluate(saves, coded, follows, settings, seed)
        model, codes = fit_model(saves)
    named_weights = dict(zip(PRIOR_WEIGHTS, weights.tolist(), strict=True))
    names = name_model(codes, coded, saves.users, titles)
    ranker = BookmarkRanker(model, names, named_weights, settings.neighbours)

    def find_rows(users: Array) -> pl.DataFrame:
        """Return the rows of the users with these codes."""
        histories = coded_histories(saves, follows, users, codes)
        return ranker.rows(saves.users.gather(users), histories, settings.suggestions)

    stored = choose_stored_users(coded, len(saves.users), stored_users)
    note = " ".join(filter(None, [stored.note, saves.note, ranker.recommender.index.note]))
    return SuggestedBookmarks(
        build_user_rows(stored.users.to_numpy(), settings.suggestions, find_rows),
        named_weights,
        scores,
        model_to_rows(model, names),
        notes=collect_notes(bookmarks=note, scores=scores_note),
    )


def _fit_and_evaluate(
    saves: Saves, coded: CodedPosts, follows: Rows | None, settings: RecommendationSettings, seed: int
) -> tuple[Array, pl.DataFrame | None, str]:
    """Return weights fitted on an earlier split in time, their scores on the last split, and a note."""
    weights = test_weights = np.array(list(PRIOR_WEIGHTS.values()))
    if (test := split_in_time(saves, settings, seed)) is None:
        # Without an order in time, the weights learn to predict a random tenth of the posts.
        tick = f"(hash(hash(user_code, bookmark_code, {seed:d})) % 1000000 + 1)::INTEGER"
        shuffled = read_saves(coded, max_assignments=settings.max_assignments, seed=seed, tick=tick)
        if split := split_in_time(shuffled, settings, seed):
            weights = Trial(split, follows, settings).learn_weights()
        note = (
            f"Fewer than {MIN_TEST_USERS} users have a post in the last tenth of all posts, and "
            f"{settings.min_posts} before it. See recommendations.min_posts."
        )
        return weights, None, note
    is_undated = has_undated_follows(follows)
    if split := split_in_time(test.before, settings, seed):
        trial = Trial(split, follows_before(follows, split.cut), settings)
        weights = trial.learn_weights()
        test_weights = trial.learn_weights(with_follows=False) if is_undated else weights
    trial = Trial(test, None if is_undated else follows_before(follows, test.cut), settings)
    notes = {
        f"Measured on a random sample of {settings.test_users:,} users.": len(test.users)
        == settings.test_users,
        "Measured without follows, since those with no date may have been made after the cut.": is_undated,
    }
    return (
        weights,
        trial.evaluate(test_weights, seed),
        " ".join(note for note, holds in notes.items() if holds),
    )
