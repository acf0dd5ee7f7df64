"""Detection of networks that describe one account rather than a community."""

from delicious_assets.compute.engine import Query, Rows, sql


def dominant_users(focus_posts: Rows) -> Query:
    """Find the users who made over half of a network's posts, or are the only user of over half of its tags.

    The input comes from `select_focus_posts`. Returns network, user_id, post_share and tag_share.
    """
    return sql(
        """WITH kept AS NOT MATERIALIZED (FROM focus_posts WHERE NOT is_oversized),
           by_posts AS (
               SELECT network, user_id, count(*) / sum(count(*)) OVER (PARTITION BY network) AS post_share
               FROM kept GROUP BY network, user_id
           ), sole_users AS (
               SELECT network, if(min(user_id) = max(user_id), min(user_id), NULL) AS user_id
               FROM (SELECT network, user_id, unnest(tags) AS tag FROM kept) GROUP BY network, tag
           ), by_tags AS (
               SELECT network, user_id, count(*) / sum(count(*)) OVER (PARTITION BY network) AS tag_share
               FROM sole_users GROUP BY network, user_id
           )
           SELECT network, user_id, post_share, coalesce(tag_share, 0) AS tag_share
           FROM by_posts LEFT JOIN by_tags USING (network, user_id)
           WHERE greatest(post_share, tag_share) > 0.5""",
        focus_posts=focus_posts,
    )
