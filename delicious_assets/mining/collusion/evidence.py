"""The posts behind each ring."""

import polars as pl

from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.mining.collusion.co_shares import DAY, HOUR, SECOND
from delicious_assets.mining.collusion.seams import SEAM_DAYS


def ring_evidence(posts: Rows, close: Rows, members: pl.DataFrame) -> Query:
    """Every post in a wave: posts of one bookmark, or of one rare set of tags, by two or more of a ring.

    A wave of a bookmark goes on while each post is in the month of the last or within a fortnight of it, and
    a wave of tags while it is within an hour. One row a post, not a pair of posts, so a large ring's
    evidence stays in proportion.
    """
    saves = sql(
        """SELECT ring, user_id, bookmark, posted_at, month, bookmark AS item
        FROM posts JOIN members USING (user_id)""",
        posts=posts,
        members=members,
    )
    by_bookmark = _waves(saves, f"month = lag(month) OVER item OR gap <= {SEAM_DAYS * DAY}")
    uses = sql(
        """SELECT ring, user_id, bookmark, posted_at, month, tag_set AS item
        FROM close JOIN members USING (user_id) WHERE tag_set IS NOT NULL""",
        close=close,
        members=members,
    )
    return sql(
        """
        WITH together AS MATERIALIZED (
            SELECT * EXCLUDE (item), 'bookmark' AS shared FROM by_bookmark
            UNION ALL SELECT * EXCLUDE (item), 'tags'
            FROM by_tags ANTI JOIN by_bookmark USING (ring, user_id, bookmark)
        ), saves AS (
            SELECT month, bookmark, count(*) AS savers
            FROM posts SEMI JOIN together USING (month, bookmark)
            GROUP BY ALL
        ), waves AS (
            SELECT ring, shared, opener, sum(savers)::BIGINT AS savers,
                row_number() OVER (PARTITION BY ring ORDER BY opener) AS wave
            FROM (SELECT DISTINCT ring, shared, opener, month, bookmark FROM together)
            JOIN saves USING (month, bookmark)
            GROUP BY ring, shared, opener
        )
        SELECT * EXCLUDE (opener) FROM together JOIN waves USING (ring, shared, opener)
        """,
        posts=posts,
        by_bookmark=by_bookmark,
        by_tags=_waves(uses, f"gap <= {HOUR}"),
    )


def _waves(posts: Rows, goes_on: str) -> Query:
    """The posts that lie in waves, each with its wave's `opener`. `goes_on` is SQL on a post's `gap`."""
    in_order = "item AS (PARTITION BY ring, item ORDER BY posted_at, user_id, bookmark)"
    found = sql(
        f"""
        WITH gaps AS (
            SELECT *, epoch_us(posted_at) - lag(epoch_us(posted_at)) OVER item AS gap,
                NOT coalesce({goes_on}, false) AS is_opener
            FROM posts WINDOW {in_order}
        ), numbered AS (
            SELECT *, count_if(is_opener) OVER item AS run FROM gaps WINDOW {in_order}
        )
        SELECT ring, user_id, bookmark, posted_at, month, item,
            min({{time: epoch_us(posted_at), user_id: user_id, bookmark: bookmark}}) OVER wave AS opener,
            count(DISTINCT user_id) OVER wave AS members,
            rank() OVER (wave ORDER BY posted_at) AS place,
            (epoch_us(posted_at) - min(epoch_us(posted_at)) OVER wave) / {SECOND} AS gap_seconds
        FROM numbered WINDOW wave AS (PARTITION BY ring, item, run)
        QUALIFY members > 1
        """,
        posts=posts,
    )
    return spill(found)
