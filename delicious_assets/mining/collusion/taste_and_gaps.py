"""This module measures, over the whole history, each pair's shared taste and the gaps between its posts."""

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, block_bytes, has_column, spill, sql
from delicious_assets.mining.collusion.census import MONTH_NUMBER_SQL, Census
from delicious_assets.mining.collusion.co_shares import SECOND
from delicious_assets.mining.collusion.items import Items
from delicious_assets.mining.collusion.merge_join import AccountPairs

# Each tier holds the bookmarks with at most this many savers in all. Taste is measured in every tier, and the
# largest measure counts. It shows best on rare bookmarks, because a busy user saves the popular ones sooner
# or later whatever their taste.
_TIERS = (10, 100, 1000, 10_000)
_BOOKMARK_HASH = "(hash(bookmark) >> 1)::BIGINT"
# DuckDB holds this many bytes for each term of an ordered sum, and cannot move them to disk.
_TERM_BYTES = 64


def shared_taste(items: Items, pairs: pl.DataFrame) -> pl.DataFrame:
    """Return pair and taste: how many times as often as chance two users save one bookmark months apart.

    `pairs` has pair, quieter and busier. Saves two or more calendar months apart are not coordinated, so
    whatever multiple of chance they reach is also expected of the pair's other saves. One is added to the
    observed and the expected count, so that a single coincidence means little. Taste is at least 1, and pairs
    without such saves are left out.

    Texts do not count, because no taste explains them.
    """
    paired, census = AccountPairs.from_frame(pairs), items.census
    posts = sql("FROM items WHERE kind <> 'text'", items=items.rows)
    saves = spill(_posts_of_paired_accounts(paired, posts, item=_BOOKMARK_HASH))
    monthly = spill(
        sql(
            f"""SELECT item, {MONTH_NUMBER_SQL} AS month_number, savers,
                    sum(savers) OVER (PARTITION BY item)::BIGINT AS total
                FROM (
                    SELECT item, month, count(*) AS savers
                    FROM (SELECT {_BOOKMARK_HASH} AS item, month FROM posts) SEMI JOIN saves USING (item)
                    GROUP BY ALL)
                QUALIFY total BETWEEN 2 AND {max(_TIERS)}""",
            posts=posts,
            saves=saves,
        )
    )
    rare_saves = sql(
        """SELECT saves.* REPLACE (total AS detail)
           FROM saves JOIN (SELECT DISTINCT item, total FROM monthly) USING (item)""",
        saves=saves,
        monthly=monthly,
    )
    counts = paired.count_saves_months_apart(rare_saves, np.array(_TIERS))
    row, tier = np.nonzero(counts)
    observed = pairs[row].with_columns(tier=np.array(_TIERS)[tier], observed=counts[row, tier])
    exposure = spill(
        sql(
            f"""SELECT user_id AS quieter, tier, monthly.month_number, sum(savers)::BIGINT AS others
                FROM saves JOIN accounts USING (account) JOIN monthly USING (item)
                JOIN (SELECT unnest({list(_TIERS)}) AS tier) ON total <= tier
                WHERE abs(saves.period - monthly.month_number) > 1 GROUP BY ALL""",
            saves=saves,
            accounts=paired.accounts,
            monthly=monthly,
        )
    )
    pairs_per_block = max(1, block_bytes() // (_TERM_BYTES * len(census.months)))
    ratios = pl.concat(
        _observed_over_expected(observed.slice(first, pairs_per_block), exposure, census)
        for first in range(0, max(1, len(observed)), pairs_per_block)
    )
    return ratios.group_by("pair").agg(taste=pl.max("ratio").clip(1))


def median_gaps(posts: Rows, close: Rows, pairs: pl.DataFrame) -> pl.DataFrame:
    """Return pair and median_gap_seconds: the median time between two users' posts of the same item.

    Only posts that could be evidence count, and pairs without any are left out. `pairs` has pair, quieter and
    busier.
    """
    paired = AccountPairs.from_frame(pairs)
    uses = sql("FROM close WHERE tag_set IS NOT NULL", close=close)
    # Copies of a text count at any distance, as if they were all in one month.
    period = f"if(kind = 'text', 0, {MONTH_NUMBER_SQL})" if has_column(posts, "kind") else MONTH_NUMBER_SQL
    gaps = paired.median_gaps(
        _posts_of_paired_accounts(paired, posts, item=_BOOKMARK_HASH, period=period),
        _posts_of_paired_accounts(paired, uses, item="tag_set", detail=_BOOKMARK_HASH),
    )
    return pairs.select("pair", median_gap_seconds=gaps / SECOND).drop_nans()


def _posts_of_paired_accounts(
    paired: AccountPairs, posts: Rows, *, item: str, period: str = MONTH_NUMBER_SQL, detail: str = "0"
) -> Query:
    """Select account, item, time, period and detail for the posts of the accounts in any pair.

    `item`, `period` and `detail` are SQL expressions.
    """
    return sql(
        f"""SELECT account, {item} AS item, epoch_us(posted_at) AS time, {period} AS period,
                {detail} AS detail
            FROM posts JOIN accounts USING (user_id)""",
        posts=posts,
        accounts=paired.accounts,
    )


def _observed_over_expected(observed: pl.DataFrame, exposure: Query, census: Census) -> pl.DataFrame:
    """Return pair and ratio for each tier: the bookmarks shared months apart over the number expected.

    `exposure` counts each month's saves of the quieter user's bookmarks. The busier user is expected to make
    the same fraction of those as of all that month's posts.
    """
    return sql(
        """SELECT pair, (observed + 1)
               / (sum(others * activity.posts / months.posts ORDER BY months.month_number) + 1) AS ratio
           FROM counts JOIN exposure USING (quieter, tier) JOIN months USING (month_number)
           JOIN activity ON activity.user_id = busier AND activity.month_number = months.month_number
           GROUP BY pair, tier, observed""",
        counts=observed,
        exposure=exposure,
        activity=census.activity,
        months=census.months,
    ).pl()
