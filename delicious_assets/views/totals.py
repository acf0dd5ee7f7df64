"""The size of a study, which heads its report."""

from delicious_assets.compute.engine import Query, sql


def totals(
    user_popularity: Query, bookmark_popularity: Query, tag_popularity: Query, follows: Query
) -> dict[str, int]:
    """The study's size, by the noun for each thing counted."""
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
