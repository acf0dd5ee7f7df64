"""Bookmarks for each fan, down the ranking: Chen et al. 2008, section 3.1."""

import polars as pl

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.tree.features import NO_FANS


@analysis(user_popularity="fans rank posts")
def posts_per_fan(user_popularity: Rows) -> pl.DataFrame:
    """The ratio in the top ten, the rest of the top hundred and so on, and its mean with posts shuffled."""
    # Decimals add up exactly, in any order.
    bands = sql(
        """SELECT min(rank) AS first_rank, max(rank) AS last_rank, count(*) AS users,
                  avg((posts / fans)::DECIMAL(18, 6)) AS mean_ratio, median(posts / fans) AS median_ratio,
                  avg((usual / fans)::DECIMAL(18, 6)) AS shuffled_ratio,
                  count(*) FILTER (fans > posts) AS more_fans_than_posts
           FROM (SELECT *, avg(posts) OVER () AS usual FROM users WHERE fans > 0 AND posts > 0)
           GROUP BY len((rank - 1)::VARCHAR) ORDER BY first_rank""",
        users=user_popularity,
    ).pl()
    if bands.is_empty():
        raise TooLittleData(NO_FANS)
    return bands
