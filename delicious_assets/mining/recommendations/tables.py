"""Describes the tables of suggested bookmarks."""

from delicious_assets.common.baselines.columns import COMPARISON_COLUMNS
from delicious_assets.store.schema import BOOKMARK, USER, Column, Table, code, integer, number, text, texts

TABLES = (
    Table(
        "suggested_bookmarks",
        "For each recently active user, bookmarks that they have not saved and at least two others have. "
        "Users beyond `suggestions.stored_users` are answered on request.",
        (
            USER,
            text("bookmark", "The suggested bookmark.", shows="bookmark"),
            text("title", "Its title, where a source has one.", is_nullable=True, shows="title"),
            number("score", "Its chance of being saved, relative to all of this user's candidates."),
            integer("rank", "1 for the user's best suggestion."),
            text(
                "reason",
                "Which of the user's bookmarks it goes with, who saved it, and the tags that fit.",
                shows="prose",
            ),
        ),
        key=("user_id", "bookmark"),
        order="user_id, rank",
        row_group=8192,
    ),
    Table(
        "bookmark_suggestion_scores",
        "How well ten suggestions from the first nine tenths of the posts predict the last tenth.",
        (
            text(
                "model",
                "'suggested', or the baselines 'ease', 'ials', 'most_popular' and 'recently_popular'.",
            ),
            number("plain_recall_at_10", "The mean share of a user's later posts that were suggested."),
            number("recall_at_10", "The same share, counting at most ten later posts for each user."),
            *COMPARISON_COLUMNS,
        ),
        key=("model",),
        order="recall_at_10 DESC, model",
    ),
    Table(
        "bookmark_ranker",
        "The fitted weight of each signal in the score of a suggested bookmark.",
        (text("signal", "The signal."), number("weight", "Its weight in the logarithm of the score.")),
        key=("signal",),
        order="signal",
        tier="internal",
    ),
    Table(
        "bookmark_model",
        "What is known of each bookmark that can be suggested, from which requests are answered.",
        (
            BOOKMARK,
            text("title", "Its title, where a source has one.", is_nullable=True, shows="title"),
            integer("savers", "The number of users who saved it."),
            Column("FLOAT", "recent_savers", "The same number, with earlier saves counting less."),
            Column("FLOAT", "latest_savers", "The same number, with only the latest saves counting much."),
            texts("voters", "The users who have it among their latest saves.", shows="user"),
            texts("tags", "The tags that describe it best.", shows="tag"),
            Column("FLOAT[]", "tag_weights", "The tf-idf weight of each of those tags."),
            code("ease_column", "Its position in `ease_weights`, if EASE covers it.", is_nullable=True),
            Column(
                "FLOAT[]", "ease_weights", "Its vote for each bookmark that EASE covers.", is_nullable=True
            ),
        ),
        row_group=8192,
        tier="internal",
    ),
)
