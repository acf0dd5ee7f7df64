"""Computes posts per fan along the ranking by fans (Chen et al. 2008, section 3.1)."""

import polars as pl

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.tree.features import NO_FANS_MESSAGE


@analysis(user_popularity="fans rank posts")
def posts_per_fan(user_popularity: Rows) -> pl.DataFrame:
    """Summarise posts per fan in the top ten users, the rest of the top hundred, and so on.

    Each band has its mean and median ratio, and the mean to expect if posts were shuffled among users.
    """
    # Decimals add up exactly, in any order.
    bands = sql(
        """SELECT min(rank) AS first_rank, max(rank) AS last_rank, count(*) AS users,
                  avg((posts / fans)::DECIMAL(18, 6)) AS mean_ratio, median(posts / fans) AS median_ratio,
                  avg((mean_posts / fans)::DECIMAL(18, 6)) AS shuffled_ratio,
                  count(*) FILTER (fans > posts) AS more_fans_than_posts
           FROM (SELECT *, avg(posts) OVER () AS mean_posts FROM users WHERE fans > 0 AND posts > 0)
           GROUP BY len((rank - 1)::VARCHAR) ORDER BY first_rank""",
        users=user_popularity,
    ).pl()
    if bands.is_empty():
        raise TooLittleData(NO_FANS_MESSAGE)
    return bands
