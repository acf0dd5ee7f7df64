"""Describes the tables of sorted posts."""

from delicious_assets.store.schema import BOOKMARK, MONTH, USER, Table, instant, texts

_POST_COLUMNS = (
    USER,
    BOOKMARK,
    texts("tags", "All of the post's tags.", shows="tag"),
    instant("posted_at", "When it was saved."),
    MONTH,
)
# A lookup decodes one whole row group and checks the statistics of all, so this size balances the two.
_ROW_GROUP = 32_768

TABLES = (
    Table(
        "posts_by_user",
        "The posts, sorted by user, so that one user's are read without the rest.",
        _POST_COLUMNS,
        order="user_id, bookmark",
        row_group=_ROW_GROUP,
        tier="internal",
    ),
    Table(
        "posts_by_bookmark",
        "The same posts, sorted by bookmark.",
        _POST_COLUMNS,
        order="bookmark, user_id",
        row_group=_ROW_GROUP,
        tier="internal",
    ),
)
