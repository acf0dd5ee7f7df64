"""Describes the tables of counts by month, and by user and tag."""

from delicious_assets.store.schema import BOOKMARK, MONTH, TAG, USER, Table, integer

TABLES = (
    Table(
        "monthly_activity",
        "Each user's posts in each month in which they posted.",
        (MONTH, USER, integer("posts", "Posts first made in the month.")),
        is_monthly=True,
    ),
    Table(
        "monthly_tags",
        "Each tag's posts in each month in which it was used.",
        (MONTH, TAG, integer("posts", "The month's posts that carry the tag.")),
        is_monthly=True,
    ),
    Table(
        "monthly_bookmarks",
        "Each bookmark's new savers in each month in which it had any. Messages are left out.",
        (MONTH, BOOKMARK, integer("users", "Users who first saved it in the month.")),
        is_monthly=True,
    ),
    Table(
        "user_tags",
        "How often each user used each tag.",
        (
            USER,
            TAG,
            integer("posts", "The user's posts that carry the tag."),
            integer("rank", "1 for their most used tag. Equally used tags are in alphabetical order."),
        ),
    ),
)
