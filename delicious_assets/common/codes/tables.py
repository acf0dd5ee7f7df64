"""The posts in integers."""

from delicious_assets.store.schema import BOOKMARK, TAG, USER, Table, code, instant, integer

_MAY_CHANGE = "New data may change the codes."
_IN_ORDER = code("code", "From 0, in alphabetical order.")
_POST = (
    code("user_code", "As in `user_codes`.", shows="anything"),
    code("bookmark_code", "As in `bookmark_codes`."),
    instant("posted_at", "When it was saved."),
)

TABLES = (
    Table(
        "user_codes",
        f"A number for each user with a post. {_MAY_CHANGE}",
        (_IN_ORDER, USER, integer("posts", "Their posts.")),
        order="code",
        tier="internal",
    ),
    Table(
        "bookmark_codes",
        f"A number for each bookmark. {_MAY_CHANGE}",
        (
            code("code", "From 0: those with two or more savers in alphabetical order, and then the others."),
            BOOKMARK,
            integer("users", "Users who saved it."),
        ),
        order="code",
        tier="internal",
    ),
    Table(
        "tag_codes",
        f"A number for each tag. {_MAY_CHANGE}",
        (_IN_ORDER, TAG, integer("posts", "Posts that carry it.")),
        order="code",
        tier="internal",
    ),
    Table(
        "coded_posts",
        "The posts in numbers, which are far quicker to count and to join than names.",
        _POST,
        order="user_code, bookmark_code",
        tier="internal",
    ),
    Table(
        "coded_tags",
        "Every use of a tag, in numbers.",
        (*_POST, code("tag_code", "As in `tag_codes`.")),
        tier="internal",
    ),
)
