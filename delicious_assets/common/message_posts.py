"""Separates the posts that messages gave from those that came from a file of bookmarks."""

from delicious_assets.compute.engine import Query, Rows, sql


def posts_without_messages(posts: Rows, messages: Rows) -> Query:
    """Return the posts that no message of the same month gave, so each month depends only on itself."""
    return sql(
        """FROM posts ANTI JOIN (SELECT month, user_id, unnest(bookmarks) AS bookmark FROM messages)
           USING (month, user_id, bookmark)""",
        posts=posts,
        messages=messages,
    )
