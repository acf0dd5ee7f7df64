"""Describes the tables that are read from the sources."""

from delicious_assets.store.schema import MONTH, Column, Table, flag, instant, integer, text, texts

_SOURCE = text("source", "The file's name; its content's id when `posts.pseudonymize` is set.")

TABLES = (
    Table(
        "sources",
        "Every file of the study: the format chosen and what became of its rows. Copies count once.",
        (
            _SOURCE,
            text("format", "The format recognised, or 'skipped' or 'unreadable'."),
            text("encoding", "The file's text encoding. Empty for Parquet and workbooks.", is_nullable=True),
            texts("roles", "Which column took which role, as `user=submitter`."),
            texts("ignored_columns", "The columns that took no role."),
            text("first_post", "Its earliest post as it was read, or else a follow.", is_nullable=True),
            integer("rows_read", "Rows of posts and of follows in the file."),
            integer("rows_used", "Rows that reached `posts` or `follows`."),
            integer("rows_rejected", "Rows listed in `rejected_rows`."),
            integer("rows_private", "Rows left out because their post is marked private, in any source."),
            integer("private_tags", "Private tags left out of posts that were used."),
            text("problem", "Why the file, or part of an archive, was not used.", is_nullable=True),
            text("time_zone", "The zone of the study's months."),
            text("sha256", "The file's SHA-256; for a set of files, that of their hashes in order."),
            text("reading", "The cache key of the result of parsing this content with these settings."),
        ),
        key=("source",),
        order="source",
        tier="data",
    ),
    Table(
        "posts",
        "One row for each user and bookmark: the earliest time and the union of the tags over all sources.",
        (
            text("user_id", "Who saved the bookmark."),
            text("bookmark", "What was saved: a URL, the source's own id, or `message:` and a message's id."),
            texts(
                "tags",
                "The post's tags: trimmed, NFC-normalised, lower-cased and sorted. Empty for an untagged "
                "post.",
            ),
            instant("posted_at", "When it was first saved."),
            MONTH,
        ),
        key=("user_id", "bookmark"),
        is_monthly=True,
        tier="data",
    ),
    Table(
        "messages",
        "One row for each message, repeats included. Empty if the sources hold only bookmarks.",
        (
            text("message_id", "The source's id for it, or else a hash of its user, time and text."),
            text("user_id", "Who posted it."),
            instant("posted_at", "When it was posted."),
            MONTH,
            text(
                "text",
                "What it says. Empty under pseudonyms, or if `posts.keep_text` is false.",
                is_nullable=True,
            ),
            texts("links", "Its links, written as bookmarks. A repost has those of its original."),
            texts("sites", "The registered domains of its links, or the sites that the source states."),
            texts("tags", "Its tags, cleaned as those of `posts` are."),
            texts("media", "The ids or hashes of its images."),
            text("repost_of", "The id of the message that it reposts.", is_nullable=True),
            text("reply_to", "The id of the message that it replies to.", is_nullable=True),
            texts("mentions", "The accounts that it mentions, in lower case and without `@`."),
            texts("bookmarks", "The bookmarks of the posts that it gives its user."),
            Column(
                "UINTEGER[]",
                "fingerprint",
                "Hashes in which near-identical texts largely agree. Empty for a repost or a short text.",
                is_nullable=True,
            ),
        ),
        key=("user_id", "message_id"),
        is_monthly=True,
        tier="data",
    ),
    Table(
        "follows",
        "Who is a fan of whom: directed, without duplicates or self-follows.",
        (
            text("fan_id", "Who follows."),
            text("user_id", "Who is followed."),
            instant("followed_at", "Since when, where the source says.", is_nullable=True),
        ),
        key=("fan_id", "user_id"),
        order="fan_id, user_id",
        tier="data",
        uses_follows=True,
    ),
    Table(
        "accounts",
        "Users' handles, and what a crawl knows of each user that it met. Empty if the sources have neither.",
        (
            text("user_id", "Someone who has a handle, or who posts, follows or is followed in a crawl."),
            text(
                "handle", "The name under which they are shown, if their user_id is an id.", is_nullable=True
            ),
            integer("fans", "Their followers, as the site itself counts them.", is_nullable=True),
            flag(
                "has_whole_list",
                "Whether everyone whom they follow was read. Empty if no crawl met them.",
                is_nullable=True,
            ),
        ),
        key=("user_id",),
        order="user_id",
        tier="data",
    ),
    Table(
        "titles",
        "Names and addresses of bookmarks, where the sources have them.",
        (
            text("bookmark", "The bookmark, as in `posts`."),
            text(
                "title",
                "The page's title, the item's name or the start of a message's text.",
                is_nullable=True,
            ),
            text("url", "An address that opens it, as a source wrote it.", is_nullable=True),
        ),
        key=("bookmark",),
        tier="data",
    ),
    Table(
        "rejected_rows",
        "Rows that could not be used, and why.",
        (
            _SOURCE,
            integer("row", "The row's number in its file.", is_nullable=True),
            text("reason", "What was wrong with it."),
            text("member", "The file within a set or an archive.", is_nullable=True),
        ),
        order="source, member, row, reason",
        tier="diagnostic",
    ),
)
