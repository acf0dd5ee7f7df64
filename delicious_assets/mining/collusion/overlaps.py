"""The time scale of months: what pairs share in each month."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import thread_imap
from delicious_assets.compute.months import MonthCache
from delicious_assets.mining.collusion.census import Census
from delicious_assets.mining.collusion.chance import Chance
from delicious_assets.mining.collusion.counting import count_shared
from delicious_assets.mining.collusion.indexes import month_indexes
from delicious_assets.mining.collusion.months import Floats, Integers, Month
from delicious_assets.mining.collusion.settings import CollusionSettings
from delicious_assets.mining.collusion.significance import Period


@dataclass(frozen=True, eq=False)
class Overlaps:
    """What given pairs share, month by month."""

    periods: list[Period]
    totals: pl.DataFrame
    """For each pair: jaccard (summed over the months), shared_months, shared, shared_uncrowded, expected."""
    crowded_bookmarks: int


def monthly_candidates(
    monthly: Rows, census: Census, settings: CollusionSettings
) -> tuple[pl.DataFrame, int]:
    """The pairs (a, b) to score, those listed often enough to be flagged first, and how many exist."""
    totals = sql(
        f"""
        -- Whole numbers add up to the same in any order.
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


def recount(
    posts: Rows, census: Census, a: Integers, b: Integers, cache: MonthCache, *, crowd: int
) -> Overlaps:
    """A month may leave a pair out of its list, so the chosen pairs are counted again in every month."""

    def count(indexed: tuple[Month, Chance]) -> tuple[Period, Floats, Integers, Integers, int]:
        month, chance = indexed
        place = np.full(len(census.users), -1)
        place[census.codes(month.users)] = np.arange(len(month.users))
        pairs = np.flatnonzero((place[a] >= 0) & (place[b] >= 0))
        x, y = place[a[pairs]], place[b[pairs]]
        shared, uncrowded = count_shared(month, x, y, crowd=crowd)
        expected, quieter = (
            chance.expected(x, y),
            np.minimum(month.posts[x], month.posts[y]),
        )
        period = Period(
            pairs.astype(np.int32),
            uncrowded.astype(np.int32),
            np.where(month.is_swept(x, y), 0, expected),
            quieter.astype(np.int32),
        )
        either = month.posts[x] + month.posts[y] - shared
        return period, expected, shared, either, len(month.popularity) - month.uncrowded(crowd)

    shared, shared_months, uncrowded = np.zeros((3, len(a)), np.int64)
    jaccard, expected = np.zeros((2, len(a)))
    periods, crowded_bookmarks = [], 0
    for period, by_chance, both, either, crowded in thread_imap(
        count, month_indexes(posts, census.months["month"], crowd, cache)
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
