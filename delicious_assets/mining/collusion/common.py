"""What a pair's common bookmarks tell over the whole history: their gaps, and how much is taste."""

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, block_bytes, spill, sql
from delicious_assets.mining.collusion.census import SERIAL, Census
from delicious_assets.mining.collusion.co_shares import SECOND
from delicious_assets.mining.collusion.matching import AccountPairs

# Taste is measured on the bookmarks with up to so many savers in all, and the largest measure counts. It
# shows best on rare ones: a busy user saves the popular ones sooner or later whatever their taste.
_TIERS = (10, 100, 1000, 10_000)
_BOOKMARK = "(hash(bookmark) >> 1)::BIGINT"
# What DuckDB holds for each term of an ordered sum, which it cannot move to disk.
_TERM_BYTES = 64


def shared_taste(posts: Rows, census: Census, pairs: pl.DataFrame) -> pl.DataFrame:
    """Pair and taste: how many times as often as chance the two save one bookmark at unrelated times.

    `pairs` has pair, quieter and busier. Saves that are two or more calendar months apart are not done
    together, so whatever multiple of chance they reach is expected of the pair's other saves too. One is
    added to both counts, so that a single coincidence means little.
    """
    paired = AccountPairs.of(pairs)
    saves = spill(_posts_of(paired, posts, item=_BOOKMARK))
    monthly = spill(
        sql(
            f"""SELECT item, {SERIAL} AS serial, savers, sum(savers) OVER (PARTITION BY item)::BIGINT AS total
                FROM (
                    SELECT item, month, count(*) AS savers
                    FROM (SELECT {_BOOKMARK} AS item, month FROM posts) SEMI JOIN saves USING (item)
                    GROUP BY ALL)
                QUALIFY total BETWEEN 2 AND {max(_TIERS)}""",
            posts=posts,
            saves=saves,
        )
    )
    rare = sql(
        """SELECT saves.* REPLACE (total AS detail)
           FROM saves JOIN (SELECT DISTINCT item, total FROM monthly) USING (item)""",
        saves=saves,
        monthly=monthly,
    )
    counts = paired.saves_months_apart(rare, np.array(_TIERS))
    row, tier = np.nonzero(counts)
    observed = pairs[row].with_columns(tier=np.array(_TIERS)[tier], observed=counts[row, tier])
    exposure = spill(
        sql(
            f"""SELECT user_id AS quieter, tier, monthly.serial, sum(savers)::BIGINT AS others
                FROM saves JOIN accounts USING (account) JOIN monthly USING (item)
                JOIN (SELECT unnest({list(_TIERS)}) AS tier) ON total <= tier
                WHERE abs(saves.serial - monthly.serial) > 1 GROUP BY ALL""",
            saves=saves,
            accounts=paired.accounts,
            monthly=monthly,
        )
    )
    size = max(1, block_bytes() // (_TERM_BYTES * len(census.months)))
    ratios = pl.concat(
        _against_chance(observed.slice(first, size), exposure, census)
        for first in range(0, max(1, len(observed)), size)
    )
    return ratios.group_by("pair").agg(taste=pl.max("ratio").clip(1))


def median_gaps(posts: Rows, close: Rows, pairs: pl.DataFrame) -> pl.DataFrame:
    """Pair and median_gap_seconds, over all that could be evidence. `pairs` has pair, quieter and busier."""
    paired = AccountPairs.of(pairs)
    uses = sql("FROM close WHERE tag_set IS NOT NULL", close=close)
    gaps = paired.median_gaps(
        _posts_of(paired, posts, item=_BOOKMARK), _posts_of(paired, uses, item="tag_set", detail=_BOOKMARK)
    )
    return pairs.select("pair", median_gap_seconds=gaps / SECOND).drop_nans()


def _posts_of(paired: AccountPairs, posts: Rows, *, item: str, detail: str = "0") -> Query:
    return sql(
        f"""SELECT account, {item} AS item, epoch_us(posted_at) AS time, {SERIAL} AS serial,
                {detail} AS detail
            FROM posts JOIN accounts USING (user_id)""",
        posts=posts,
        accounts=paired.accounts,
    )


def _against_chance(observed: pl.DataFrame, exposure: Query, census: Census) -> pl.DataFrame:
    """Divide what each pair shares in each tier by what chance would give it."""
    return sql(
        """SELECT pair, (observed + 1)
               / (sum(others * activity.posts / months.posts ORDER BY months.serial) + 1) AS ratio
           FROM counts JOIN exposure USING (quieter, tier) JOIN months USING (serial)
           JOIN activity ON activity.user_id = busier AND activity.serial = months.serial
           GROUP BY pair, tier, observed""",
        counts=observed,
        exposure=exposure,
        activity=census.activity,
        months=census.months,
    ).pl()
