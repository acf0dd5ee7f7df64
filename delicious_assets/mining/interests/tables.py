"""Describes the tables of similar users."""

from delicious_assets.common.baselines.columns import COMPARISON_COLUMNS
from delicious_assets.store.schema import USER, Table, integer, number, text

TABLES = (
    Table(
        "similar_users",
        "Each user's most similar users, by shared bookmarks and tags. One who shares nothing has no row.",
        (
            USER,
            text("other_id", "A similar user, whom they may or may not follow.", shows="user"),
            number("score", "The weighted mean of two tf-idf cosines, of bookmarks and of tags; at most 1."),
            integer("rank", "1 for the most similar. Equal scores are in alphabetical order."),
            integer("bookmarks_in_common", "Bookmarks that both saved."),
            integer("tags_in_common", "Tags that both used."),
            text("reason", "The shared bookmarks and tags that add most to the score.", shows="prose"),
        ),
        key=("user_id", "other_id"),
        order="user_id, rank",
    ),
    Table(
        "similar_user_scores",
        "How alike the nearest users are on data that the search did not see, compared with baselines.",
        (
            text(
                "test",
                "'follows': the share of a user's nearest whom they follow. 'hidden_half': with the nearest "
                "found from half of the bookmarks, their similarity on the other half.",
            ),
            text(
                "model",
                "'nearest', or the baselines 'most_shared' (bookmarks), 'most_active', 'as_active' "
                "(the nearest of another user with as many posts) and 'random'.",
            ),
            number("score", "The mean over users."),
            *COMPARISON_COLUMNS,
        ),
        key=("test", "model"),
        order="test, score DESC, model",
        uses_follows=True,
    ),
)
