"""This module computes each month's Jaccard similarities, for the pairs that most exceed chance."""

import polars as pl

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import thread_imap
from delicious_assets.compute.months import MonthCache, months_of, no_cache
from delicious_assets.mining.collusion.counting import count_shared, most_surprising_pairs
from delicious_assets.mining.collusion.index_cache import month_indexes
from delicious_assets.mining.collusion.month_index import Floats, Integers, MonthIndex
from delicious_assets.mining.collusion.null_model import NullModel
from delicious_assets.mining.collusion.settings import DEFAULTS, CollusionSettings

_SCHEMA = {
    **dict.fromkeys(["month", "user_a", "user_b"], pl.String),
    **dict.fromkeys(["shared", "either"], pl.Int64),
    **dict.fromkeys(["jaccard", "surprise"], pl.Float64),
}
# A tiny study in which nobody shares a bookmark is spared the index and its libraries.
_HAS_NO_PAIR = """SELECT count(*) < 100 AND count(*) = count(DISTINCT (month, bookmark))
    FROM (FROM posts LIMIT 100)"""


@analysis(posts="user_id bookmark month")
def monthly_jaccard(
    posts: Rows, *, cache: MonthCache = no_cache, settings: CollusionSettings = DEFAULTS
) -> pl.DataFrame:
    """Return the Jaccard similarity of users' bookmarks in each month, for the most surprising pairs.

    `posts` has user_id, bookmark and month. The result has month, user_a, user_b, shared, either, jaccard and
    surprise. Pairs are found through an inverted index, never by trying all of them. A pair needs
    `min_shared` common bookmarks that at most `crowd` users saved that month, so a viral link costs no time;
    once a pair is listed, its counts include every bookmark. Each month keeps its `pairs_per_month` most
    surprising pairs, and its rows depend only on its own posts.
    """

    def rows_for_month(indexed: tuple[MonthIndex, NullModel]) -> pl.DataFrame:
        """Return one month's listed pairs with their overlap, Jaccard similarity and surprise."""
        month, model = indexed
        a, b, surprise = listed_pairs(month, model, settings)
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

    if sql(_HAS_NO_PAIR, posts=posts).value():
        return pl.DataFrame(schema=_SCHEMA)
    indexes = month_indexes(posts, months_of(posts), settings.crowd, cache)
    return pl.concat([pl.DataFrame(schema=_SCHEMA), *thread_imap(rows_for_month, indexes)])


def listed_pairs(
    month: MonthIndex, model: NullModel, settings: CollusionSettings
) -> tuple[Integers, Integers, Floats]:
    """Return (a, b, surprise) for a month's most surprising pairs, within the limits of the settings."""
    return most_surprising_pairs(
        month, model, crowd=settings.crowd, min_shared=settings.min_shared, limit=settings.pairs_per_month
    )
