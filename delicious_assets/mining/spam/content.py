"""How an account tags: always the same, or far too much."""

from delicious_assets.compute.engine import Query, Rows, sql

_FEWEST_STUFFED = 10


def copied_tags(posts: Rows, judged: Rows, *, fewest: int) -> Query:
    """user_id, tags and copied_posts, where several tags each have the `needed` number of its posts."""
    return sql(
        f"""WITH use AS (
                SELECT user_id, tag, count(*) AS posts
                FROM (SELECT user_id, unnest(tags::VARCHAR[]) AS tag FROM posts) GROUP BY ALL
            )
            SELECT user_id, list(tag ORDER BY use.posts DESC, tag) AS tags, min(use.posts) AS copied_posts
            FROM use JOIN judged USING (user_id) WHERE use.posts >= needed
            GROUP BY ALL HAVING count(*) >= {fewest:d}""",
        posts=posts,
        judged=judged,
    )


def stuffed_posts(posts: Rows, judged: Rows, *, tags: int) -> Query:
    """user_id, stuffed_posts and most_tags, where so many tags are the rule, or one post has far more.

    `posts` has each one's user_id and `size`, in tags.
    """
    return sql(
        f"""SELECT user_id, count(*) AS stuffed_posts, max(size) AS most_tags
            FROM posts JOIN judged USING (user_id) WHERE size >= {tags:d}
            GROUP BY user_id, judged.posts
            HAVING stuffed_posts >= greatest({_FEWEST_STUFFED}, judged.posts / 2)
                OR most_tags > {5 * tags:d}""",
        posts=posts,
        judged=judged,
    )
