"""Defines the step that suggests bookmarks, and its checks."""

import polars as pl

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.common.codes import CODED_TABLES, CodedPosts
from delicious_assets.common.suggestions.settings import SuggestionSettings
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.recommendations import require_shared_bookmarks
from delicious_assets.mining.recommendations.settings import RecommendationSettings


def suggested_bookmarks_are_not_yet_saved(suggested_bookmarks: Query, posts: Query) -> Rows:
    """Nobody is offered a bookmark that they have saved."""
    return sql(
        "FROM posts SEMI JOIN offers USING (user_id, bookmark)", offers=suggested_bookmarks, posts=posts
    )


def suggested_bookmarks_beat_the_most_popular(bookmark_suggestion_scores: Query) -> Rows:
    """Suggested bookmarks are not clearly better than a list of the most saved."""
    return sql(
        "FROM scores WHERE model = 'most_popular' AND NOT is_beaten", scores=bookmark_suggestion_scores
    )


@table_asset(
    group="what_to_suggest/suggestions",
    tables=["suggested_bookmarks", "bookmark_suggestion_scores", "bookmark_ranker", "bookmark_model"],
    checks=[suggested_bookmarks_are_not_yet_saved],
    warnings=[suggested_bookmarks_beat_the_most_popular],
    inputs=CODED_TABLES,
    is_split=True,
)
def recommendations(
    posts: Query,
    titles: Query,
    follows: Query,
    settings: RecommendationSettings,
    suggestions: SuggestionSettings,
    seed: int,
    **coded: Query,
) -> Tables:
    """Build the tables of each user's suggested bookmarks, and of their recall against baselines."""
    require_shared_bookmarks(coded["bookmark_codes"], coded["user_codes"])
    from delicious_assets.mining.recommendations.suggest import suggest_bookmarks

    result = suggest_bookmarks(
        posts,
        titles,
        follows,
        coded=CodedPosts(**coded),
        stored_users=suggestions.stored_users,
        settings=settings,
        seed=seed,
    )
    return {
        **tables_of(
            result,
            suggested_bookmarks="bookmarks",
            bookmark_suggestion_scores="scores",
            bookmark_model="model",
        ),
        "bookmark_ranker": pl.DataFrame(list(result.weights.items()), ["signal", "weight"], orient="row"),
    }
