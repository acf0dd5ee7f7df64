"""This module lists what each account did, which is every message and every other post."""

from delicious_assets.common.message_posts import posts_without_messages
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.placeholders import is_placeholder_sql


def activity(posts: Rows, messages: Rows | None) -> Query:
    """Return user_id, bookmark, tags, posted_at, month and stated_site for each message and each other post.

    `posts` merges the messages that share a link, so it would hide an account's repeats. A message counts
    under its first web address, or else under the site that its source states. A repost counts under
    neither, since its account did not choose the link.
    """
    columns = "user_id, bookmark, tags, posted_at, month, NULL::VARCHAR AS stated_site"
    if messages is None:
        return sql(f"SELECT {columns} FROM posts", posts=posts)
    return sql(
        f"""SELECT {columns} FROM posts
            UNION ALL
            SELECT user_id, coalesce(address, bookmarks[1]), tags, posted_at, month,
                if(repost_of IS NULL AND address IS NULL AND {is_placeholder_sql("links[1]")} IS NOT true,
                   sites[1], NULL)
            FROM (SELECT *, list_filter(bookmarks, lambda b: b LIKE 'http%://%')[1] AS address
                  FROM messages)""",
        posts=posts_without_messages(posts, messages),
        messages=messages,
    )
