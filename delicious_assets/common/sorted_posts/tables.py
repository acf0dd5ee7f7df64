"""The catalogue entries of the sorted posts."""

from delicious_assets.store.schema import BOOKMARK, USER, Table, instant, texts

_POST = (
    USER,
    BOOKMARK,
    texts("tags", "All of the post's tags.", shows="tag"),
    instant("posted_at", "When it was saved."),
)

TABLES = (
    Table(
        "posts_by_user",
        "The posts, sorted by user, so that one user's are read without the rest.",
        _POST,
        order="user_id, bookmark",
        tier="internal",
    ),
    Table(
        "posts_by_bookmark",
        "The same posts, sorted by bookmark.",
        _POST,
        order="bookmark, user_id",
        tier="internal",
    ),
)
