"""Counts that add up over months, so that a new month never recounts the old ones."""

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Query, Rows, sql


@analysis(posts="month user_id")
def monthly_activity(posts: Rows) -> Query:
    """Each user's posts in each month."""
    return sql("SELECT month, user_id, count(*) AS posts FROM posts GROUP BY ALL", posts=posts)


@analysis(posts="month tags")
def monthly_tags(posts: Rows) -> Query:
    """Each tag's posts in each month."""
    return sql(
        """SELECT month, tag, count(*) AS posts
           FROM (SELECT month, unnest(tags) AS tag FROM posts) GROUP BY ALL""",
        posts=posts,
    )


@analysis(posts="month bookmark")
def monthly_bookmarks(posts: Rows) -> Query:
    """Each bookmark's new savers in each month."""
    return sql("SELECT month, bookmark, count(*) AS users FROM posts GROUP BY ALL", posts=posts)
