"""Bookmark suggestions."""

from delicious_assets.common.baselines.columns import COMPARISON
from delicious_assets.store.schema import USER, Table, integer, number, text

TABLES = (
    Table(
        "suggested_bookmarks",
        "For each user, bookmarks that they have not saved and at least two others have.",
        (
            USER,
            text("bookmark", "What is suggested.", shows="bookmark"),
            text("title", "Its title, where a source has one.", is_nullable=True, shows="title"),
            number("score", "Its chance of being saved, relative to all of this user's candidates."),
            integer("rank", "1 for the best."),
            text(
                "reason",
                "Which of the user's bookmarks it goes with, who saved it, and the tags that fit.",
                shows="prose",
            ),
        ),
        key=("user_id", "bookmark"),
        order="user_id, rank",
    ),
    Table(
        "bookmark_suggestion_scores",
        "Ten suggestions from the first nine tenths of the posts, against what users saved in the last.",
        (
            text("model", "'suggested', or the baselines 'most_popular' and 'recently_popular'."),
            number("plain_recall_at_10", "The mean of a user's hits over their later posts."),
            number("recall_at_10", "The mean of a user's hits over their later posts, counting ten at most."),
            *COMPARISON,
        ),
        key=("model",),
        order="recall_at_10 DESC, model",
    ),
)
