"""Detection of jumps in vocabulary growth that come from one post or one user (Fig. S1)."""

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.semantics.focus.settings import DEFAULTS, NetworkSettings

_DAY_IN_MICROSECONDS = 24 * 3600 * 10**6


@analysis()
def find_growth_steps(focus_posts: Rows, *, settings: NetworkSettings = DEFAULTS) -> Query:
    """Find the single posts and bulk imports that make a tag's vocabulary growth curve jump.

    A `large_post` adds at least `step_tags` new tags, and `step_share` of the vocabulary so far. A
    `bulk_import` is one user's UTC day with at least `step_posts` posts, and `step_share` of the posts so
    far. An `oversized_post` is not in the curve at all: its `new_tags` is the jump that it would have made.
    """
    first_uses = spill(
        sql(
            """
            SELECT network, tag, min(position) AS position
            FROM (SELECT network, position, unnest(tags) AS tag FROM focus_posts WHERE NOT is_oversized)
            GROUP BY ALL
            """,
            focus_posts=focus_posts,
        )
    )
    return sql(
        f"""
        WITH growth AS (
            SELECT network, position, count(*) AS new_tags,
                   sum(count(*)) OVER (PARTITION BY network ORDER BY position)::BIGINT AS vocabulary
            FROM first_uses GROUP BY network, position
        ),
        kept AS NOT MATERIALIZED (
            SELECT network, position, user_id, bookmark, posted_at, vocabulary,
                   coalesce(new_tags, 0) AS new_tags
            FROM focus_posts LEFT JOIN growth USING (network, position) WHERE NOT is_oversized
        ),
        steps AS (
            SELECT network, 'large_post' AS kind, user_id, bookmark, posted_at,
                   position AS first_post, position AS last_post, 1 AS posts, new_tags
            FROM kept WHERE new_tags >= greatest({settings.step_tags:d}, {settings.step_share:f} * vocabulary)
            UNION ALL
            SELECT network, 'bulk_import', user_id, NULL, min(posted_at),
                   min(position), max(position), count(*), sum(new_tags)::BIGINT
            FROM kept GROUP BY network, user_id, epoch_us(posted_at) // {_DAY_IN_MICROSECONDS}
            HAVING count(*) >= greatest({settings.step_posts:d}, {settings.step_share:f} * max(position))
            UNION ALL
            SELECT network, 'oversized_post', user_id, bookmark, posted_at,
                   oversized.position, oversized.position, 1,
                   count(*) FILTER (first_uses.position IS NULL OR first_uses.position > oversized.position)
            FROM (SELECT * EXCLUDE (tags), unnest(tags) AS tag FROM focus_posts WHERE is_oversized) oversized
            LEFT JOIN first_uses USING (network, tag)
            GROUP BY network, user_id, bookmark, posted_at, oversized.position
        )
        SELECT steps.*, coalesce(growth.vocabulary, 0) AS vocabulary
        FROM steps ASOF LEFT JOIN growth
            ON steps.network = growth.network AND steps.last_post >= growth.position
        """,
        focus_posts=focus_posts,
        first_uses=first_uses,
    )
