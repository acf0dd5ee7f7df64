"""What a pair's common bookmarks tell over the whole history: their gaps, and how much is taste."""

import polars as pl

from delicious_assets.engine import Query, Rows, spill, sql
from delicious_assets.mining.collusion.census import SERIAL, Census
from delicious_assets.mining.collusion.co_shares import DAY, HOUR, SECOND
from delicious_assets.mining.collusion.seams import SEAM_DAYS

# Taste is measured on the bookmarks with up to so many savers in all, and the largest measure counts. It
# shows best on rare ones: a busy user saves the popular ones sooner or later whatever their taste.
_TIERS = (10, 100, 1000, 10_000)
_MEMBERS = "members AS (SELECT quieter AS user_id FROM pairs UNION SELECT busier FROM pairs)"


def shared_taste(posts: Rows, census: Census, pairs: pl.DataFrame) -> pl.DataFrame:
    """Pair and taste: how many times as often as chance the two save one bookmark at unrelated times.

    `pairs` has pair, quieter and busier. Saves that are two or more calendar months apart are not done
    together, so whatever multiple of chance they reach is expected of the pair's other saves too. One is
    added to both counts, so that a single coincidence means little.
    """
    return sql(
        f"""
        WITH {_MEMBERS}, saves AS MATERIALIZED (
            SELECT user_id, hash(bookmark) AS item, {SERIAL} AS serial
            FROM posts SEMI JOIN members USING (user_id)
        ), monthly AS MATERIALIZED (
            SELECT item, {SERIAL} AS serial, savers, sum(savers) OVER (PARTITION BY item) AS total
            FROM (
                SELECT item, month, count(*) AS savers
                FROM (SELECT hash(bookmark) AS item, month FROM posts) SEMI JOIN saves USING (item)
                GROUP BY ALL)
            QUALIFY total BETWEEN 2 AND {max(_TIERS)}
        ), tiers AS (
            SELECT unnest({list(_TIERS)}) AS tier
        ), rare AS MATERIALIZED (
            FROM saves JOIN (SELECT DISTINCT item, total FROM monthly) USING (item)
        ), observed AS (
            SELECT pair, tier, count(*) AS observed
            FROM pairs JOIN rare x ON x.user_id = quieter
            JOIN rare y ON y.user_id = busier AND y.item = x.item
            JOIN tiers ON x.total <= tier
            WHERE abs(x.serial - y.serial) > 1 GROUP BY ALL
        ), exposure AS (
            SELECT user_id AS quieter, tier, monthly.serial, sum(savers) AS others
            FROM saves JOIN monthly USING (item) JOIN tiers ON total <= tier
            WHERE abs(saves.serial - monthly.serial) > 1 GROUP BY ALL
        ), expected AS (
            SELECT pair, tier, sum(others * activity.posts / months.posts ORDER BY months.serial) AS expected
            FROM pairs JOIN exposure USING (quieter) JOIN months USING (serial)
            JOIN activity ON activity.user_id = busier AND activity.serial = months.serial
            GROUP BY pair, tier
        )
        SELECT pair, greatest(max((observed + 1) / (expected + 1)), 1) AS taste
        FROM observed JOIN expected USING (pair, tier) GROUP BY pair
        """,
        posts=posts,
        pairs=pairs,
        activity=census.activity,
        months=census.months,
    ).pl()


def median_gaps(posts: Rows, close: Rows, pairs: pl.DataFrame) -> pl.DataFrame:
    """Pair and median_gap_seconds, over all that could be evidence. `pairs` has pair, quieter and busier."""
    uses = sql("FROM close WHERE tag_set IS NOT NULL", close=close)
    return sql(
        f"""SELECT pair, quantile_disc(gap, 0.5) / {SECOND} AS median_gap_seconds FROM (
                FROM by_bookmark WHERE is_one_month OR gap <= {SEAM_DAYS * DAY}
                UNION ALL FROM by_tags WHERE NOT is_same AND gap <= {HOUR}
            ) GROUP BY pair""",
        by_bookmark=_in_common(posts, "hash(bookmark)", pairs),
        by_tags=_in_common(uses, "tag_set", pairs),
    ).pl()


def _in_common(posts: Rows, item: str, pairs: pl.DataFrame) -> Query:
    """Each two posts of one item by a pair. Left to itself, DuckDB would pair all savers of an item first."""
    own = sql(
        f"""WITH {_MEMBERS}
            SELECT hash(user_id::VARCHAR) AS owner, {item} AS item, hash(bookmark) AS saved,
                hash(month) AS month, epoch_us(posted_at) AS time
            FROM posts SEMI JOIN members USING (user_id)""",
        posts=posts,
        pairs=pairs,
    )
    return sql(
        """WITH x AS MATERIALIZED (
               SELECT pair, hash(busier::VARCHAR) AS partner, own.*
               FROM own JOIN pairs ON owner = hash(quieter::VARCHAR)
           )
           SELECT pair, abs(x.time - y.time) AS gap, x.saved = y.saved AS is_same,
               x.month = y.month AS is_one_month
           FROM own y JOIN x ON y.owner = partner AND y.item = x.item""",
        own=spill(own),
        pairs=pairs,
    )
