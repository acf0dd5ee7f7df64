"""Declares the explorer's index tables."""

from delicious_assets.store.schema import BOOKMARK, MONTH, TAG, USER, Table, instant, integer, text

NEIGHBOURS = 40
_SMALL_ROW_GROUP = 8192
_POSTED_AT = instant("posted_at", "When the post was saved.")

TABLES = (
    Table(
        "study_totals",
        "The size of the study and the time that it spans, in one row.",
        (
            integer("posts", "The number of posts."),
            integer("users", "The number of users with a post."),
            integer("bookmarks", "The number of distinct bookmarks."),
            integer("tags", "The number of distinct tags."),
            integer("follows", "The number of follows."),
            instant("first_post_at", "The time of the earliest post.", is_nullable=True),
            instant("last_post_at", "The time of the latest post.", is_nullable=True),
        ),
        tier="internal",
    ),
    Table(
        "search_index",
        "Every user, tag and bookmark, with the text that the explorer's search looks in.",
        (
            text("kind", "`user`, `tag` or `bookmark`."),
            text("name", "The user's id, the tag or the bookmark, as in `posts`.", shows="any_name"),
            integer("posts", "The number of its posts."),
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
            integer("users", "The number of users who saved it."),
        ),
        order="bookmark",
        row_group=_SMALL_ROW_GROUP,
        tier="internal",
    ),
    Table(
        "posts_by_tag",
        "Every use of a tag, stored by tag, so that one tag's are read without the rest.",
        (TAG, USER, BOOKMARK, _POSTED_AT, MONTH),
        order="tag",
        tier="internal",
    ),
    Table(
        "tag_neighbours",
        f"For each tag, the {NEIGHBOURS} tags that share most posts with it. Oversized posts are left out.",
        (
            TAG,
            text("neighbour", "A tag that is used with it.", shows="tag"),
            integer("posts", "The number of posts that have both tags."),
            integer("neighbour_posts", "The number of posts that have the neighbour."),
        ),
        order="tag",
        row_group=_SMALL_ROW_GROUP,
        tier="internal",
    ),
    Table(
        "tag_months",
        "Each tag's posts and newly co-occurring tags in each month, stored by tag.",
        (
            TAG,
            MONTH,
            integer("posts", "The number of the month's posts that have the tag."),
            integer(
                "new_neighbours",
                "The number of tags first used with it in this month. Oversized posts are left out.",
            ),
        ),
        order="tag",
        tier="internal",
    ),
)
