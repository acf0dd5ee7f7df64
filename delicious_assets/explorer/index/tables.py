"""The explorer's indexes."""

from delicious_assets.store.schema import BOOKMARK, MONTH, TAG, USER, Table, instant, integer, text

NEIGHBOURS = 40
_FEW_ROWS = 8192
_POSTED_AT = instant("posted_at", "When it was saved.")

TABLES = (
    Table(
        "study_totals",
        "The size of the study and the time that it spans, in one row.",
        (
            integer("posts", "Its posts."),
            integer("users", "Users with a post."),
            integer("bookmarks", "Distinct bookmarks."),
            integer("tags", "Distinct tags."),
            integer("follows", "Its follows."),
            instant("first_post_at", "The earliest post.", is_nullable=True),
            instant("last_post_at", "The latest.", is_nullable=True),
            text("time_zone", "The zone of the study's months."),
        ),
        tier="internal",
    ),
    Table(
        "search_index",
        "Every user, tag and bookmark, with the text that the explorer's search looks in.",
        (
            text("kind", "`user`, `tag` or `bookmark`."),
            text("name", "As in `posts`.", shows="any_name"),
            integer("posts", "Its posts."),
            text("text", "Its name, or its title and address, in lower case and without accents."),
        ),
        order="kind DESC, posts DESC, name",
        tier="internal",
    ),
    Table(
        "bookmark_index",
        "Every bookmark's title and savers, stored by bookmark, so that a few are read without the rest.",
        (
            BOOKMARK,
            text("title", "Its title, where a source has one.", is_nullable=True, shows="title"),
            text("url", "Its address, where that differs from its id.", is_nullable=True, shows="title"),
            integer("users", "Users who saved it."),
        ),
        order="bookmark",
        row_group=_FEW_ROWS,
        tier="internal",
    ),
    Table(
        "posts_by_tag",
        "Every use of a tag, stored by tag, so that one tag's are read without the rest.",
        (TAG, USER, BOOKMARK, _POSTED_AT),
        order="tag",
        tier="internal",
    ),
    Table(
        "tag_neighbours",
        f"For each tag, the {NEIGHBOURS} tags that share most posts with it. Oversized posts are left out.",
        (
            TAG,
            text("neighbour", "A tag that is used with it.", shows="tag"),
            integer("posts", "The posts that hold both."),
            integer("neighbour_posts", "All posts of the neighbour."),
        ),
        order="tag, posts DESC, neighbour",
        row_group=_FEW_ROWS,
        tier="internal",
    ),
    Table(
        "tag_months",
        "How each tag's use and its company grew, month by month, stored by tag.",
        (
            TAG,
            MONTH,
            integer("posts", "The month's posts that carry the tag."),
            integer("new_neighbours", "Tags that first shared a post with it then, oversized posts aside."),
        ),
        order="tag, month",
        tier="internal",
    ),
)
