"""Each user's suggested bookmarks, with the reason for each."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.common.baselines.comparison import FEWEST_USERS
from delicious_assets.common.codes import Coded, code_posts
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows
from delicious_assets.compute.sparse import Array, overlap, top_k_positions
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.interests.reasons import NAMED, in_words, listed, sentence
from delicious_assets.mining.interests.saves import Saves, read_saves
from delicious_assets.mining.recommendations.evaluation import evaluate, learnt_weights, split_in_time
from delicious_assets.mining.recommendations.recommender import PRIOR, Recommender, scored
from delicious_assets.mining.recommendations.settings import DEFAULTS, RecommendationSettings


class SuggestedBookmarks(Result):
    bookmarks: Query
    """As the table `suggested_bookmarks`."""
    weights: dict[str, float]
    """Each signal's exponent in the score."""
    scores: pl.DataFrame | None
    """As `bookmark_suggestion_scores`."""


@analysis(posts="user_id bookmark tags posted_at", titles="bookmark title")
def suggest_bookmarks(
    posts: Rows,
    titles: Rows | None = None,
    *,
    coded: Coded | None = None,
    settings: RecommendationSettings = DEFAULTS,
    seed: int = 0,
) -> SuggestedBookmarks:
    """Rank what similar users saved, and what is being saved now, by weights fitted on earlier posts.

    The last tenth of the posts scores the weights, and has no part in fitting them. `coded` spares
    coding the posts.
    """
    saves = read_saves(
        coded or code_posts(posts), titles, max_assignments=settings.max_assignments, seed=seed
    )
    if not saves.bookmarks:
        raise TooLittleData("No bookmark was saved by two users.")
    weights, scores = _fitted(saves, settings, seed)
    exponents = dict(zip(PRIOR, weights.tolist(), strict=True))
    about_scores = None
    if scores is None:
        about_scores = (
            f"Fewer than {FEWEST_USERS} users have a post in the last tenth of all posts, and "
            f"{settings.min_posts} before it. See recommendations.min_posts."
        )
    elif scores["users"][0] == settings.test_users:
        about_scores = f"Measured on a random sample of {settings.test_users:,} users."
    recommender = Recommender(saves, neighbours=settings.neighbours)
    if (np.diff(recommender.saved.indptr) == len(saves.bookmarks)).all():
        raise TooLittleData("Every user has saved every bookmark that two users have.")
    return SuggestedBookmarks(
        _offers(saves, recommender, weights, settings.suggestions),
        exponents,
        scores,
        notes=collect_notes(
            bookmarks=f"{saves.note} {recommender.nearest.note}".strip(), scores=about_scores
        ),
    )


def _fitted(saves: Saves, settings: RecommendationSettings, seed: int) -> tuple[Array, pl.DataFrame | None]:
    test = split_in_time(saves, settings, seed)
    weights = learnt_weights(test and split_in_time(test.before, settings, seed), settings)
    return weights, evaluate(test, weights, settings) if test else None


def _offers(saves: Saves, recommender: Recommender, weights: Array, most: int) -> Query:
    savers = csr_array(recommender.saved.T)

    def coded(users: Array) -> pl.DataFrame:
        found = recommender.candidates(users)
        odds = np.exp(scored(found.signals, weights))
        best, rank = top_k_positions(found.row, odds, most)
        row, item = found.row[best], found.item[best]
        return pl.DataFrame(
            {
                "user": users[row],
                "item": item,
                "score": odds[best] / np.bincount(found.row, odds)[row],
                "rank": rank,
                "savers": savers.indptr[item + 1] - savers.indptr[item],
                "neighbours": overlap(found.neighbours, row, savers, item).size,
                "kin": overlap(found.votes, row, recommender.kin, item, leaders=1).leaders,
                "tags": overlap(found.tastes, row, recommender.tags, item, leaders=NAMED).leaders,
            }
        )

    def worded(rows: pl.DataFrame) -> pl.DataFrame:
        saved = pl.format("saved by {} users", "savers") + (
            pl.when(pl.col("neighbours") > 0)
            .then(pl.format(", {} of them with like interests", "neighbours"))
            .otherwise(pl.lit(", and among the most saved of late"))
        )
        fits = pl.format("tagged {}, like their own bookmarks", listed(rows["tags"], saves.tags))
        kin = pl.when(pl.col("kin").arr.first() >= 0).then(
            "goes with their " + listed(rows["kin"], saves.bookmarks)
        )
        return rows.select(
            saves.users.gather(rows["user"]),
            *saves.bookmarks.of(rows["item"]).select(bookmark="name", title="title"),
            pl.col("score").round_sig_figs(6),
            "rank",
            reason=sentence(kin, saved, pl.when(pl.col("tags").arr.first() >= 0).then(fits)),
        )

    return in_words(len(saves.users), most, coded, worded)
