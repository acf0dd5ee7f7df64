"""Counts the size of a study, for the top of the report and of the explorer."""

from delicious_assets.compute.engine import Query, sql


def totals(
    user_popularity: Query, bookmark_popularity: Query, tag_popularity: Query, follows: Query
) -> dict[str, int]:
    """Count the study's posts, users with a post, bookmarks, tags and follows, keyed by singular noun."""
    counts = sql(
        """SELECT coalesce(sum(posts), 0)::BIGINT AS post, count(*) FILTER (posts > 0) AS "user",
            (SELECT count(*) FROM bookmarks) AS bookmark, (SELECT count(*) FROM tags) AS tag,
            (SELECT count(*) FROM follows) AS follow
        FROM users""",
        users=user_popularity,
        bookmarks=bookmark_popularity,
        tags=tag_popularity,
        follows=follows,
    )
    return counts.pl().row(0, named=True)
