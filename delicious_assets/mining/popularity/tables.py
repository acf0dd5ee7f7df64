"""Describes the tables of the rankings and of early saves."""

from delicious_assets.store.schema import BOOKMARK, TAG, USER, Table, instant, integer, text, texts

_ADOPTIONS = (
    integer(
        "early_adoptions",
        "The user's bookmarks that fewer than `popularity.early` others had saved before them.",
    ),
    integer(
        "early_finds",
        "The early adoptions of bookmarks that went on to have more than `popularity.early` savers.",
    ),
)

TABLES = (
    Table(
        "bookmark_popularity",
        "Bookmarks by their savers: Table 2 of Chen et al. (2008). Messages are in `message_popularity`.",
        (
            BOOKMARK,
            text("title", "Its title, where a source has one.", is_nullable=True, shows="title"),
            integer("users", "Users who saved it."),
            texts("top_tags", "Its most used tags; equally used ones in alphabetical order.", shows="tag"),
        ),
        order="users DESC, bookmark",
    ),
    Table(
        "message_popularity",
        "The messages that two or more users posted, reposted or linked to, by those users.",
        (
            text("bookmark", "`message:` and the message's id, as in `posts`.", shows="bookmark"),
            text("text", "Its text, where the study has it.", is_nullable=True, shows="title"),
            integer("users", "Users who posted, reposted or linked to it."),
            texts("top_tags", "Its most used tags; equally used ones in alphabetical order.", shows="tag"),
        ),
        order="users DESC, bookmark",
    ),
    Table(
        "tag_popularity",
        "Tags by their posts: Table 3 of Chen et al. (2008).",
        (
            TAG,
            integer("posts", "Posts that carry it."),
            integer("bookmarks", "Bookmarks that it was given to. Messages without a link do not count."),
            integer("users", "Users who used it."),
            integer("other_posts", "Its posts without those of the user who used it most."),
        ),
        key=("tag",),
        order="posts DESC, tag",
    ),
    Table(
        "early_finds",
        "The early saves of bookmarks that went on to have more than `popularity.early` savers.",
        (
            USER,
            BOOKMARK,
            integer(
                "place", "The user's place among its savers: 1 plus the number who saved it strictly earlier."
            ),
            integer("users", "The bookmark's total number of savers."),
            instant("posted_at", "When this user saved it."),
        ),
    ),
    Table("early_adoptions", "Early saves of each user who has any.", (USER, *_ADOPTIONS), key=("user_id",)),
    Table(
        "user_popularity",
        "Everyone who posts, follows or is followed, by their fans: Table 1 of Chen et al. (2008).",
        (
            USER,
            integer(
                "fans",
                "Users who follow them. After a crawl: the site's own count or, where it states none, those "
                "among the users whose follows were read in full. Null if neither is known.",
                is_nullable=True,
            ),
            integer("posts", "Their posts: bookmarks that they saved, and messages without a link."),
            *_ADOPTIONS,
            integer("rank", "Their rank by fans: 1 plus the number of users with more.", is_nullable=True),
            texts("top_tags", "Their most used tags; equally used ones in alphabetical order.", shows="tag"),
        ),
        key=("user_id",),
        order="rank, user_id",
        cites=("Chen, Scripps and Tan (2008). Link Mining for a Social Bookmarking Web Site."),
        uses_follows=True,
    ),
)
