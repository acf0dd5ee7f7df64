"""Defines the step that finds similar users, and its checks."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.common.codes import CODED_TABLES, CodedPosts
from delicious_assets.common.coverage import FollowCoverage
from delicious_assets.common.suggestions.settings import SuggestionSettings
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.interests import require_shared_interests
from delicious_assets.mining.interests.settings import InterestSettings


def similar_users_are_others_who_share_something(similar_users: Query) -> Rows:
    """Nobody is their own neighbour, each pair shares something, and its score is above 0 and at most 1."""
    return sql(
        """FROM pairs
           WHERE user_id = other_id OR bookmarks_in_common + tags_in_common = 0 OR score <= 0 OR score > 1""",
        pairs=similar_users,
    )


def similar_users_beat_others_as_active(similar_user_scores: Query) -> Rows:
    """On hidden posts, the people suggested to a user match no better than those suggested to another."""
    return sql(
        "FROM scores WHERE test = 'hidden_half' AND model = 'as_active' AND NOT is_beaten",
        scores=similar_user_scores,
    )


@table_asset(
    group="what_to_suggest/suggestions",
    tables=["similar_users", "similar_user_scores", "interest_profiles", "interest_features"],
    checks=[similar_users_are_others_who_share_something],
    warnings=[similar_users_beat_others_as_active],
    inputs=CODED_TABLES,
)
def interests(
    posts: Query,
    follows: Query,
    accounts: Query,
    titles: Query,
    settings: InterestSettings,
    suggestions: SuggestionSettings,
    seed: int,
    **coded: Query,
) -> Tables:
    """Build the tables of each user's most similar users, and of how they compare with baselines."""
    require_shared_interests(coded["bookmark_codes"], coded["coded_tags"])
    from delicious_assets.mining.interests.similar import similar_users

    result = similar_users(
        posts,
        FollowCoverage(follows, accounts).keep_complete_users(follows, "fan_id"),
        titles,
        coded=CodedPosts(**coded),
        stored_users=suggestions.stored_users,
        settings=settings,
        seed=seed,
    )
    return tables_of(
        result,
        similar_users="pairs",
        similar_user_scores="scores",
        interest_profiles="profiles",
        interest_features="features",
    )
