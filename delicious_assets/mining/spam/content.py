"""This module finds accounts that put the same tags on nearly every post, or far too many tags."""

from delicious_assets.compute.engine import Query, Rows, sql

_MIN_STUFFED_POSTS = 10


def find_copied_tags(posts: Rows, thresholds: Rows, *, min_tags: int) -> Query:
    """Find the accounts with `min_tags` or more tags that are each on at least `needed` of their posts.

    The columns are user_id, tags, and copied_posts, which counts the posts with the least used of those tags.
    """
    return sql(
        f"""WITH tag_counts AS (
                SELECT user_id, tag, count(*) AS posts
                FROM (SELECT user_id, unnest(tags::VARCHAR[]) AS tag FROM posts) GROUP BY ALL
            )
            SELECT user_id, list(tag ORDER BY tag_counts.posts DESC, tag) AS tags,
                min(tag_counts.posts) AS copied_posts
            FROM tag_counts JOIN thresholds USING (user_id) WHERE tag_counts.posts >= needed
            GROUP BY ALL HAVING count(*) >= {min_tags:d}""",
        posts=posts,
        thresholds=thresholds,
    )


def find_tag_stuffing(posts: Rows, thresholds: Rows, *, min_tags: int) -> Query:
    """Find the accounts that put `min_tags` or more tags on half their posts, or far more on one post.

    `posts` has each post's user_id and `size`, its number of tags. The result has user_id, stuffed_posts and
    most_tags.
    """
    return sql(
        f"""SELECT user_id, count(*) AS stuffed_posts, max(size) AS most_tags
            FROM posts JOIN thresholds USING (user_id) WHERE size >= {min_tags:d}
            GROUP BY user_id, thresholds.posts
            HAVING stuffed_posts >= greatest({_MIN_STUFFED_POSTS}, thresholds.posts / 2)
                OR most_tags > {5 * min_tags:d}""",
        posts=posts,
        thresholds=thresholds,
    )
