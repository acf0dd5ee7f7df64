"""Each month's Jaccard similarities, for the pairs whose overlap that month is hardest to explain."""

import polars as pl

from delicious_assets.engine import Query, Rows, sql
from delicious_assets.mining.collusion.chance import fit_chance
from delicious_assets.mining.collusion.counting import count_shared, strongest_pairs
from delicious_assets.mining.collusion.months import Month, map_months, user_histories

_CODED = {
    "month": pl.String,
    "a": pl.Int32,
    "b": pl.Int32,
    "shared": pl.Int64,
    "either": pl.Int64,
    "surprise": pl.Float64,
}


def monthly_jaccard(
    posts: Rows, *, crowd: int = 300, min_shared: int = 1, pairs_per_month: int = 50_000
) -> Query:
    """month, user_a, user_b, shared, either, jaccard and surprise, from user_id, bookmark and month.

    Pairs are found through an index of (month, bookmark), never by trying all of them. A pair needs
    `min_shared` bookmarks in common that at most `crowd` users saved that month, so a viral link costs
    nothing; the counts of a pair that is listed take in every bookmark. Each month keeps its
    `pairs_per_month` most surprising pairs, and its rows depend on its own posts alone.
    """

    def overlaps(month: Month) -> pl.DataFrame:
        chance = fit_chance(month, crowd=crowd)
        a, b, surprise = strongest_pairs(
            month, chance, crowd=crowd, min_shared=min_shared, limit=pairs_per_month
        )
        shared, _ = count_shared(month, a, b, crowd=crowd)
        either = month.posts[a] + month.posts[b] - shared
        columns = [[month.name] * len(a), month.users[a], month.users[b], shared, either, surprise]
        return pl.DataFrame(dict(zip(_CODED, columns, strict=True)), _CODED)

    users = user_histories(posts)
    return sql(
        """
        SELECT month, x.user_id AS user_a, y.user_id AS user_b, shared, either,
            shared / either AS jaccard, surprise
        FROM pairs JOIN users x ON x.code = a JOIN users y ON y.code = b
        """,
        pairs=pl.concat([pl.DataFrame(schema=_CODED), *map_months(overlaps, posts, users)]),
        users=users,
    )
