"""Describes the tables of integer codes."""

from delicious_assets.store.schema import BOOKMARK, TAG, USER, Table, code, instant, integer

_MAY_CHANGE = "New data may change the codes."
_ALPHABETICAL_CODE = code("code", "The code, counted from 0 in alphabetical order.")
_POST_COLUMNS = (
    code("user_code", "The user's code in `user_codes`.", shows="anything"),
    code("bookmark_code", "The bookmark's code in `bookmark_codes`."),
    instant("posted_at", "When it was saved."),
)

TABLES = (
    Table(
        "user_codes",
        f"An integer code for each user with a post. {_MAY_CHANGE}",
        (_ALPHABETICAL_CODE, USER, integer("posts", "The user's number of posts.")),
        order="code",
        tier="internal",
    ),
    Table(
        "bookmark_codes",
        f"An integer code for each bookmark, and for each message that stands in for one. {_MAY_CHANGE}",
        (
            code("code", "The code, from 0 in alphabetical order. Those with two or more savers come first."),
            BOOKMARK,
            integer("users", "Users who saved it."),
        ),
        order="code",
        tier="internal",
    ),
    Table(
        "tag_codes",
        f"An integer code for each tag. {_MAY_CHANGE}",
        (_ALPHABETICAL_CODE, TAG, integer("posts", "Posts that carry it.")),
        order="code",
        tier="internal",
    ),
    Table(
        "coded_posts",
        "The posts in integer codes, which are far quicker to count and to join than names.",
        _POST_COLUMNS,
        order="user_code, bookmark_code",
        tier="internal",
    ),
    Table(
        "coded_tags",
        "Every tag assignment, in integer codes.",
        (*_POST_COLUMNS, code("tag_code", "The tag's code in `tag_codes`.")),
        tier="internal",
    ),
)
