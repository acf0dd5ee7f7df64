"""Counts posts within each month, so that a new month never recounts the old ones."""

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.placeholders import is_placeholder_sql


@analysis(posts="month user_id")
def monthly_activity(posts: Rows) -> Query:
    """Count each user's posts in each month. The columns are month, user_id and posts."""
    return sql("SELECT month, user_id, count(*) AS posts FROM posts GROUP BY ALL", posts=posts)


@analysis(posts="month tags")
def monthly_tags(posts: Rows) -> Query:
    """Count each tag's posts in each month. The columns are month, tag and posts."""
    return sql(
        """SELECT month, tag, count(*) AS posts
           FROM (SELECT month, unnest(tags) AS tag FROM posts) GROUP BY ALL""",
        posts=posts,
    )


@analysis(posts="month bookmark")
def monthly_bookmarks(posts: Rows) -> Query:
    """Count each bookmark's new savers in each month. The columns are month, bookmark and users.

    Messages without a link are no bookmarks, and are left out.
    """
    return sql(
        f"SELECT month, bookmark, count(*) AS users FROM posts WHERE NOT {is_placeholder_sql()} GROUP BY ALL",
        posts=posts,
    )
