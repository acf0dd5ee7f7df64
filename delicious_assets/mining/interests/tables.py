"""Describes the tables of similar users."""

from delicious_assets.common.baselines.columns import COMPARISON_COLUMNS
from delicious_assets.store.schema import USER, Column, Table, code, integer, number, text

TABLES = (
    Table(
        "similar_users",
        "The most similar users of each recently active user, by shared bookmarks and tags. One who shares "
        "nothing has no row. Users beyond `suggestions.stored_users` are answered on request.",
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
        row_group=8192,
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
    Table(
        "interest_profiles",
        "Each user's tf-idf vector, from which similar users are found on request.",
        (
            USER,
            Column("INTEGER[]", "features", "Their codes in `interest_features`.", shows="anything"),
            Column("FLOAT[]", "weights", "The weight of each of those features."),
        ),
        row_group=8192,
        tier="internal",
    ),
    Table(
        "interest_features",
        "The bookmarks and tags that two or more users share, which are the features of `interest_profiles`.",
        (
            code("code", "The feature's code. Bookmarks come before tags."),
            text("bookmark", "The bookmark, if it is one.", is_nullable=True, shows="bookmark"),
            text("title", "Its title, where a source has one.", is_nullable=True, shows="title"),
            text("tag", "The tag, if it is one.", is_nullable=True, shows="tag"),
            Column("FLOAT", "idf", "Its inverse document frequency among users."),
        ),
        tier="internal",
    ),
)
