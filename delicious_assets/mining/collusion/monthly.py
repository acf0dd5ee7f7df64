"""Each month's Jaccard similarities, for the pairs whose overlap that month is hardest to explain."""

import polars as pl

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Rows
from delicious_assets.compute.kernels import thread_imap
from delicious_assets.compute.months import MonthCache, months_of, no_cache
from delicious_assets.mining.collusion.chance import Chance
from delicious_assets.mining.collusion.counting import count_shared, strongest_pairs
from delicious_assets.mining.collusion.indexes import month_indexes
from delicious_assets.mining.collusion.months import Floats, Integers, Month
from delicious_assets.mining.collusion.settings import DEFAULTS, CollusionSettings

_SCHEMA = {
    **dict.fromkeys(["month", "user_a", "user_b"], pl.String),
    **dict.fromkeys(["shared", "either"], pl.Int64),
    **dict.fromkeys(["jaccard", "surprise"], pl.Float64),
}


@analysis(posts="user_id bookmark month")
def monthly_jaccard(
    posts: Rows, *, cache: MonthCache = no_cache, settings: CollusionSettings = DEFAULTS
) -> pl.DataFrame:
    """The rows of the monthly_jaccard table, from posts with user_id, bookmark and month.

    Pairs are found through an index of (month, bookmark), never by trying all of them. A pair needs
    `min_shared` bookmarks in common that at most `crowd` users saved that month, so a viral link costs
    nothing; the counts of a pair that is listed take in every bookmark. Each month keeps its
    `pairs_per_month` most surprising pairs, and its rows depend on its own posts alone.
    """

    def overlaps(indexed: tuple[Month, Chance]) -> pl.DataFrame:
        month, chance = indexed
        a, b, surprise = listed_pairs(month, chance, settings)
        shared, _ = count_shared(month, a, b, crowd=settings.crowd)
        either = month.posts[a] + month.posts[b] - shared
        columns = {
            "month": pl.repeat(month.name, len(a), eager=True),
            "user_a": month.users.gather(a),
            "user_b": month.users.gather(b),
            "shared": shared,
            "either": either,
            "jaccard": shared / either,
            "surprise": surprise,
        }
        return pl.DataFrame(columns)

    indexes = month_indexes(posts, months_of(posts), settings.crowd, cache)
    return pl.concat([pl.DataFrame(schema=_SCHEMA), *thread_imap(overlaps, indexes)])


def listed_pairs(
    month: Month, chance: Chance, settings: CollusionSettings
) -> tuple[Integers, Integers, Floats]:
    return strongest_pairs(
        month, chance, crowd=settings.crowd, min_shared=settings.min_shared, limit=settings.pairs_per_month
    )
