"""This module collects the posts that are the evidence for each ring."""

import polars as pl

from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.mining.collusion.co_shares import DAY, HOUR, SECOND
from delicious_assets.mining.collusion.month_ends import MONTH_END_DAYS


def ring_evidence(posts: Rows, close: Rows, members: pl.DataFrame) -> Query:
    """Return the rows of collusion_evidence: each post that is part of one of a ring's waves.

    A wave is a series of posts of one bookmark, or of one rare set of tags, by two or more members. A
    bookmark's wave continues while each post is in the same month as the previous one or within 14 days of
    it. A tag set's wave continues while each post is within an hour of the previous one. There is one row per
    post, not per pair of posts, so that a large ring's evidence does not grow quadratically.
    """
    saves = sql(
        """SELECT ring, user_id, bookmark, posted_at, month, bookmark AS item
        FROM posts JOIN members USING (user_id)""",
        posts=posts,
        members=members,
    )
    by_bookmark = _posts_in_waves(saves, f"month = lag(month) OVER item OR gap <= {MONTH_END_DAYS * DAY}")
    uses = sql(
        """SELECT ring, user_id, bookmark, posted_at, month, tag_set AS item
        FROM close JOIN members USING (user_id) WHERE tag_set IS NOT NULL""",
        close=close,
        members=members,
    )
    return sql(
        """
        WITH wave_posts AS MATERIALIZED (
            SELECT * EXCLUDE (item), 'bookmark' AS shared FROM by_bookmark
            UNION ALL SELECT * EXCLUDE (item), 'tags'
            FROM by_tags ANTI JOIN by_bookmark USING (ring, user_id, bookmark)
        ), saves AS (
            SELECT month, bookmark, count(*) AS savers
            FROM posts SEMI JOIN wave_posts USING (month, bookmark)
            GROUP BY ALL
        ), waves AS (
            SELECT ring, shared, first_post, sum(savers)::BIGINT AS savers,
                row_number() OVER (PARTITION BY ring ORDER BY first_post) AS wave
            FROM (SELECT DISTINCT ring, shared, first_post, month, bookmark FROM wave_posts)
            JOIN saves USING (month, bookmark)
            GROUP BY ring, shared, first_post
        )
        SELECT * EXCLUDE (first_post) FROM wave_posts JOIN waves USING (ring, shared, first_post)
        """,
        posts=posts,
        by_bookmark=by_bookmark,
        by_tags=_posts_in_waves(uses, f"gap <= {HOUR}"),
    )


def _posts_in_waves(posts: Rows, continues_wave: str) -> Query:
    """Split each ring's posts of an item into waves, and return those in waves of two or more members.

    `continues_wave` is an SQL condition on `gap`, the microseconds since the item's previous post. The rows
    gain first_post (which identifies the wave), members, place and gap_seconds.
    """
    in_order = "item AS (PARTITION BY ring, item ORDER BY posted_at, user_id, bookmark)"
    found = sql(
        f"""
        WITH gaps AS (
            SELECT *, epoch_us(posted_at) - lag(epoch_us(posted_at)) OVER item AS gap,
                NOT coalesce({continues_wave}, false) AS starts_wave
            FROM posts WINDOW {in_order}
        ), numbered AS (
            SELECT *, count_if(starts_wave) OVER item AS run FROM gaps WINDOW {in_order}
        )
        SELECT ring, user_id, bookmark, posted_at, month, item,
            min({{time: epoch_us(posted_at), user_id: user_id, bookmark: bookmark}}) OVER wave AS first_post,
            count(DISTINCT user_id) OVER wave AS members,
            rank() OVER (wave ORDER BY posted_at) AS place,
            (epoch_us(posted_at) - min(epoch_us(posted_at)) OVER wave) / {SECOND} AS gap_seconds
        FROM numbered WINDOW wave AS (PARTITION BY ring, item, run)
        QUALIFY members > 1
        """,
        posts=posts,
    )
    return spill(found)
