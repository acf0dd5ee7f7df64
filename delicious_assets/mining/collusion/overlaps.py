"""This module counts the bookmarks that pairs of users share in each calendar month."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import thread_imap
from delicious_assets.compute.months import MonthCache
from delicious_assets.mining.collusion.census import Census
from delicious_assets.mining.collusion.counting import count_shared
from delicious_assets.mining.collusion.index_cache import month_indexes
from delicious_assets.mining.collusion.month_index import Floats, Integers, MonthIndex
from delicious_assets.mining.collusion.null_model import NullModel
from delicious_assets.mining.collusion.settings import CollusionSettings
from delicious_assets.mining.collusion.significance import Period


@dataclass(frozen=True, eq=False)
class Overlaps:
    """This holds the common bookmarks of given pairs, both month by month and in total."""

    periods: list[Period]
    totals: pl.DataFrame
    """Each pair has jaccard (summed over months), shared_months, shared, shared_uncrowded and expected."""
    crowded_bookmarks: int


def monthly_candidates(
    monthly: Rows, census: Census, settings: CollusionSettings
) -> tuple[pl.DataFrame, int]:
    """Choose up to `max_pairs` pairs (a, b) from monthly_jaccard, and return them with the uncut count.

    Pairs that are listed in at least `min_months` months are preferred, and then those with the highest total
    surprise.
    """
    totals = sql(
        f"""
        -- Surprise is summed as integers, so that the order of the rows cannot change the total.
        SELECT x.code::BIGINT AS a, y.code::BIGINT AS b, count(*) >= {settings.min_months:d} AS is_often,
            sum((1000 * surprise)::BIGINT)::BIGINT AS total
        FROM monthly JOIN users x ON x.user_id = user_a JOIN users y ON y.user_id = user_b
        GROUP BY a, b
        """,
        monthly=monthly,
        users=census.users.select("user_id", "code"),
    )
    chosen, count = sql("FROM totals LIMIT 0", totals=totals).pl(), 0
    for batch in totals.batches():
        chosen, count = pl.concat([chosen, batch]), count + len(batch)
        if len(chosen) > settings.max_pairs:
            by = ["is_often", "total", "a", "b"]
            chosen = chosen.top_k(settings.max_pairs, by=by, reverse=[False, False, True, True])
    return chosen.select("a", "b"), count


def count_monthly_overlaps(
    posts: Rows, census: Census, a: Integers, b: Integers, cache: MonthCache, *, crowd: int
) -> Overlaps:
    """Count the bookmarks that each pair (a, b) shares in every month, and what chance would give.

    The monthly_jaccard table cannot supply this, because a month may leave a pair out of its list.
    """

    def count_in_month(
        indexed: tuple[MonthIndex, NullModel],
    ) -> tuple[Period, Floats, Integers, Integers, int]:
        """Return one month's (period, expected, shared, union size, number of crowded bookmarks).

        The arrays cover the pairs whose users both posted in that month.
        """
        month, model = indexed
        code_in_month = np.full(len(census.users), -1)
        code_in_month[census.user_codes(month.users)] = np.arange(len(month.users))
        pairs = np.flatnonzero((code_in_month[a] >= 0) & (code_in_month[b] >= 0))
        x, y = code_in_month[a[pairs]], code_in_month[b[pairs]]
        shared, uncrowded = count_shared(month, x, y, crowd=crowd)
        expected, quieter = (
            model.expected(x, y),
            np.minimum(month.posts[x], month.posts[y]),
        )
        period = Period(
            pairs.astype(np.int32),
            uncrowded.astype(np.int32),
            np.where(month.has_aggregator(x, y), 0, expected),
            quieter.astype(np.int32),
        )
        either = month.posts[x] + month.posts[y] - shared
        return period, expected, shared, either, len(month.popularity) - month.count_uncrowded(crowd)

    shared, shared_months, uncrowded = np.zeros((3, len(a)), np.int64)
    jaccard, expected = np.zeros((2, len(a)))
    periods, crowded_bookmarks = [], 0
    for period, by_chance, both, either, crowded in thread_imap(
        count_in_month, month_indexes(posts, census.months["month"], crowd, cache)
    ):
        shared[period.pairs] += both
        shared_months[period.pairs] += both > 0
        jaccard[period.pairs] += both / either
        uncrowded[period.pairs] += period.shared
        expected[period.pairs] += by_chance
        periods.append(period)
        crowded_bookmarks += crowded
    totals = {
        "jaccard": jaccard,
        "shared_months": shared_months,
        "shared": shared,
        "shared_uncrowded": uncrowded,
        "expected": expected,
    }
    return Overlaps(periods, pl.DataFrame(totals), crowded_bookmarks)
