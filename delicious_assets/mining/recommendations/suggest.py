"""Suggests bookmarks to each user, with a reason for each."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS
from delicious_assets.common.codes import CodedPosts, code_posts
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows
from delicious_assets.compute.sparse import Array, overlap, top_k_positions
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.interests.reasons import (
    ITEMS_PER_REASON,
    build_user_rows,
    join_clauses,
    join_quoted_names,
)
from delicious_assets.mining.interests.saves import Saves, read_saves
from delicious_assets.mining.recommendations.evaluation import (
    evaluate_suggestions,
    learn_weights,
    split_in_time,
)
from delicious_assets.mining.recommendations.recommender import PRIOR_WEIGHTS, Recommender, weighted_scores
from delicious_assets.mining.recommendations.settings import DEFAULTS, RecommendationSettings


class SuggestedBookmarks(Result):
    """Each user's suggested bookmarks, the fitted weights, and the recall against baselines."""

    bookmarks: Query
    """The rows of the table `suggested_bookmarks`."""
    weights: dict[str, float]
    """Each signal's exponent in the score."""
    scores: pl.DataFrame | None
    """The rows of the table `bookmark_suggestion_scores`, or None if too few users can be evaluated."""


@analysis(posts="user_id bookmark tags posted_at", titles="bookmark title")
def suggest_bookmarks(
    posts: Rows,
    titles: Rows | None = None,
    *,
    coded: CodedPosts | None = None,
    settings: RecommendationSettings = DEFAULTS,
    seed: int = 0,
) -> SuggestedBookmarks:
    """Rank what similar users saved, and what is being saved now, by weights fitted on earlier posts.

    The last tenth of the posts evaluates the weights, and has no part in fitting them. Pass `coded` to avoid
    encoding the posts again.
    """
    saves = read_saves(
        coded or code_posts(posts), titles, max_assignments=settings.max_assignments, seed=seed
    )
    if not saves.bookmarks:
        raise TooLittleData("No bookmark was saved by two users.")
    weights, scores = _fit_and_evaluate(saves, settings, seed)
    exponents = dict(zip(PRIOR_WEIGHTS, weights.tolist(), strict=True))
    scores_note = None
    if scores is None:
        scores_note = (
            f"Fewer than {MIN_TEST_USERS} users have a post in the last tenth of all posts, and "
            f"{settings.min_posts} before it. See recommendations.min_posts."
        )
    elif scores["users"][0] == settings.test_users:
        scores_note = f"Measured on a random sample of {settings.test_users:,} users."
    recommender = Recommender(saves, neighbours=settings.neighbours)
    if (np.diff(recommender.saved.indptr) == len(saves.bookmarks)).all():
        raise TooLittleData("Every user has saved every bookmark that two users have.")
    return SuggestedBookmarks(
        _suggestion_rows(saves, recommender, weights, settings.suggestions),
        exponents,
        scores,
        notes=collect_notes(bookmarks=f"{saves.note} {recommender.index.note}".strip(), scores=scores_note),
    )


def _fit_and_evaluate(
    saves: Saves, settings: RecommendationSettings, seed: int
) -> tuple[Array, pl.DataFrame | None]:
    """Return weights fitted on an earlier split in time, and their scores on the last split, or None."""
    test = split_in_time(saves, settings, seed)
    weights = learn_weights(test and split_in_time(test.before, settings, seed), settings)
    return weights, evaluate_suggestions(test, weights, settings) if test else None


def _suggestion_rows(saves: Saves, recommender: Recommender, weights: Array, k: int) -> Query:
    """Return the rows of the table `suggested_bookmarks`, with at most `k` for each user."""
    savers = csr_array(recommender.saved.T)

    def rank_candidates(users: Array) -> pl.DataFrame:
        """Return these users' top candidates with their softmax scores and supporting facts, in codes."""
        shortlist = recommender.candidates(users)
        odds = np.exp(weighted_scores(shortlist.signals, weights))
        best, rank = top_k_positions(shortlist.row, odds, k)
        row, item = shortlist.row[best], shortlist.item[best]
        return pl.DataFrame(
            {
                "user": users[row],
                "item": item,
                "score": odds[best] / np.bincount(shortlist.row, odds)[row],
                "rank": rank,
                "savers": savers.indptr[item + 1] - savers.indptr[item],
                "neighbours": overlap(shortlist.neighbours, row, savers, item).size,
                "own_bookmark": overlap(
                    shortlist.votes, row, recommender.item_neighbours, item, top_columns=1
                ).top_columns,
                "tags": overlap(
                    shortlist.tag_profiles, row, recommender.tags, item, top_columns=ITEMS_PER_REASON
                ).top_columns,
            }
        )

    def decode(rows: pl.DataFrame) -> pl.DataFrame:
        """Replace codes with user ids, bookmarks and titles, and add each reason as a sentence."""
        savers_clause = pl.format("saved by {} users", "savers") + (
            pl.when(pl.col("neighbours") > 0)
            .then(pl.format(", {} of them with like interests", "neighbours"))
            .otherwise(pl.lit(", and among the most saved of late"))
        )
        tags_clause = pl.format(
            "tagged {}, like their own bookmarks", join_quoted_names(rows["tags"], saves.tags)
        )
        related_clause = pl.when(pl.col("own_bookmark").arr.first() >= 0).then(
            "goes with their " + join_quoted_names(rows["own_bookmark"], saves.bookmarks)
        )
        return rows.select(
            saves.users.gather(rows["user"]),
            *saves.bookmarks.look_up(rows["item"]).select(bookmark="name", title="title"),
            pl.col("score").round_sig_figs(6),
            "rank",
            reason=join_clauses(
                related_clause, savers_clause, pl.when(pl.col("tags").arr.first() >= 0).then(tags_clause)
            ),
        )

    return build_user_rows(len(saves.users), k, rank_candidates, decode)
