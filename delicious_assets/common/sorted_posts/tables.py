"""Describes the tables of sorted posts."""

from delicious_assets.store.schema import BOOKMARK, MONTH, USER, Table, instant, texts

_POST_COLUMNS = (
    USER,
    BOOKMARK,
    texts("tags", "All of the post's tags.", shows="tag"),
    instant("posted_at", "When it was saved."),
    MONTH,
)

TABLES = (
    Table(
        "posts_by_user",
        "The posts, sorted by user, so that one user's are read without the rest.",
        _POST_COLUMNS,
        order="user_id, bookmark",
        tier="internal",
    ),
    Table(
        "posts_by_bookmark",
        "The same posts, sorted by bookmark.",
        _POST_COLUMNS,
        order="bookmark, user_id",
        tier="internal",
    ),
)
