"""Steps in a growth curve that come from one post or one user (Fig. S1)."""

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.semantics.focus.settings import DEFAULTS, NetworkSettings

_DAY_IN_MICROSECONDS = 24 * 3600 * 10**6


@analysis()
def growth_steps(around: Rows, *, settings: NetworkSettings = DEFAULTS) -> Query:
    """Find them in the rows of `posts_around`.

    A `large_post` adds `min_tags` new tags, and `min_share` of the vocabulary so far. A `bulk_import` is one
    user's UTC day with `min_posts` posts, and `min_share` of the posts so far. An `oversized_post` is not in
    the curve at all: its `new_tags` is the step that it would have made.
    """
    first_uses = spill(
        sql(
            """
            SELECT network, tag, min(position) AS position
            FROM (SELECT network, position, unnest(tags) AS tag FROM around WHERE NOT is_oversized)
            GROUP BY ALL
            """,
            around=around,
        )
    )
    return sql(
        f"""
        WITH news AS (
            SELECT network, position, count(*) AS new_tags,
                   sum(count(*)) OVER (PARTITION BY network ORDER BY position)::BIGINT AS vocabulary
            FROM first_uses GROUP BY network, position
        ),
        kept AS NOT MATERIALIZED (
            SELECT network, position, user_id, bookmark, posted_at, vocabulary,
                   coalesce(new_tags, 0) AS new_tags
            FROM around LEFT JOIN news USING (network, position) WHERE NOT is_oversized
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
            SELECT network, 'oversized_post', user_id, bookmark, posted_at, o.position, o.position, 1,
                   count(*) FILTER (f.position IS NULL OR f.position > o.position)
            FROM (SELECT * EXCLUDE (tags), unnest(tags) AS tag FROM around WHERE is_oversized) o
            LEFT JOIN first_uses f USING (network, tag)
            GROUP BY network, user_id, bookmark, posted_at, o.position
        )
        SELECT steps.*, coalesce(news.vocabulary, 0) AS vocabulary
        FROM steps ASOF LEFT JOIN news ON steps.network = news.network AND steps.last_post >= news.position
        """,
        around=around,
        first_uses=first_uses,
    )
