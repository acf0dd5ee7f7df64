"""Describes the tables of suggested bookmarks."""

from delicious_assets.common.baselines.columns import COMPARISON_COLUMNS
from delicious_assets.store.schema import USER, Table, integer, number, text

TABLES = (
    Table(
        "suggested_bookmarks",
        "For each user, bookmarks that they have not saved and at least two others have.",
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
    ),
    Table(
        "bookmark_suggestion_scores",
        "How well ten suggestions from the first nine tenths of the posts predict the last tenth.",
        (
            text("model", "'suggested', or the baselines 'most_popular' and 'recently_popular'."),
            number("plain_recall_at_10", "The mean share of a user's later posts that were suggested."),
            number("recall_at_10", "The same share, counting at most ten later posts for each user."),
            *COMPARISON_COLUMNS,
        ),
        key=("model",),
        order="recall_at_10 DESC, model",
    ),
)
