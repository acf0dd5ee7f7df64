"""Ranks tags in a way that one account cannot change."""

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.placeholders import is_placeholder_sql

TAG_RANKING = "counted_posts DESC, users DESC, posts DESC, tag"
TAG_RANKING_CAPTION = "Each tag is counted without its heaviest user, so one account cannot lift it."
_COUNTED_POSTS = "if(EXISTS (FROM t WHERE users >= 3), other_posts, posts)"


def count_tag_uses(uses: Rows) -> Query:
    """Count tag assignments (tag, user_id, bookmark) into the columns of `tag_popularity`."""
    return sql(
        f"""SELECT tag, posts, bookmarks, users, other_posts FROM (
                SELECT tag, count(*) AS posts,
                    count(DISTINCT bookmark) FILTER (NOT {is_placeholder_sql()}) AS bookmarks
                FROM uses GROUP BY tag
            ) JOIN (
                SELECT tag, count(*) AS users, (sum(own) - max(own))::BIGINT AS other_posts
                FROM (SELECT tag, count(*) AS own FROM uses GROUP BY tag, user_id) GROUP BY tag
            ) USING (tag)""",
        uses=uses,
    )


def robust_tag_counts(tag_popularity: Rows) -> Query:
    """Return tag and posts, leaving out each tag's heaviest user so that one account cannot lift a tag.

    Where no tag has three users there is no crowd to go by, and every post counts.
    """
    return sql(f"SELECT tag, {_COUNTED_POSTS} AS posts FROM t", t=tag_popularity)


def with_robust_counts(tag_popularity: Query) -> Query:
    """Add to each tag's totals its `counted_posts`, by which every list of the most used tags is ranked."""
    text = f"SELECT tag, {_COUNTED_POSTS} AS counted_posts, posts, users, bookmarks FROM t"
    return sql(text, t=tag_popularity)
