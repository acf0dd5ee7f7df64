"""Early saves of bookmarks that caught on, against each bookmark's own chance."""

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.false_discovery import q_values
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.popularity.ranking import NO_EARLIER_SAVES
from delicious_assets.mining.popularity.settings import DEFAULTS

# Sums of decimals are exact, so they do not depend on the order of the rows.
_EXACT = "DECIMAL(18, 12)"


class Trendsetters(Result):
    users: pl.DataFrame
    """user_id, posts, finds, days, early, expected, z, q_value, rank, and three columns among peers."""


@analysis(posts="user_id bookmark posted_at", earlier_saves="bookmark users")
def trendsetters(
    posts: Rows, earlier_saves: Rows | None = None, *, early: int = DEFAULTS.early
) -> Trendsetters:
    """Test whether each user is among the first `early` savers more often than a random saver would be.

    Only bookmarks with more than `early` savers count, so posting much, or posting what nobody else does,
    earns nothing. `earlier_saves` counts the users who saved a bookmark before these posts begin.
    """
    early = DEFAULTS.with_options({"early": early}).early
    finds = spill(_finds(posts, NO_EARLIER_SAVES if earlier_saves is None else earlier_saves, early))
    # The saves of one day may be one act, such as an import or a flood, so a day is one trial.
    users = sql(
        f"""WITH peers AS (
                SELECT month, band, avg(credit)::{_EXACT} AS usual FROM finds GROUP BY ALL
            ), days AS (
                SELECT user_id, day, count(*) AS finds, sum(credit) AS early, sum(chance) AS expected,
                       sum(usual) AS usual
                FROM finds JOIN peers USING (month, band) GROUP BY ALL
            ), users AS (
                SELECT user_id, sum(finds)::BIGINT AS finds, count(*) AS days, sum(early)::DOUBLE AS early,
                       sum(expected)::DOUBLE AS expected, sum(usual)::DOUBLE AS expected_among_peers,
                       avg((early / finds)::{_EXACT}) AS rate, avg((expected / finds)::{_EXACT}) AS chance,
                       avg((usual / finds)::{_EXACT}) AS usual
                FROM days GROUP BY ALL
            )
            FROM (SELECT user_id, count(*) AS posts FROM posts GROUP BY ALL) JOIN users USING (user_id)
            ORDER BY user_id""",
        finds=finds,
        posts=posts,
    ).pl()
    if users.is_empty():
        raise TooLittleData(
            f"No bookmark grew to more than {early:,} savers, so none has both early and late ones; "
            "lower popularity.early."
        )
    z, q_value = _test(users["days"], users["rate"], users["chance"])
    z_among_peers, q_among_peers = _test(users["days"], users["rate"], users["usual"])
    scored = users.select(
        *("user_id", "posts", "finds", "days", "early", "expected"),
        z=z,
        q_value=q_value,
        rank=z.rank("min", descending=True).cast(pl.Int64),
        expected_among_peers="expected_among_peers",
        z_among_peers=z_among_peers,
        q_among_peers=q_among_peers,
    )
    return Trendsetters(scored.sort("rank", "user_id"))


def _finds(posts: Rows, earlier_saves: Rows, early: int) -> Query:
    """The saves of bookmarks that had early places left, and more savers than places.

    Saves at one instant share the places that remain, so a bookmark's credits add up to its places, as its
    chances do. A band holds bookmarks of about the same chance.
    """
    return sql(
        f"""WITH contested AS (
                SELECT bookmark, savers, {early:d} - coalesce(users, 0) AS places
                FROM (SELECT bookmark, count(*) AS savers FROM posts GROUP BY ALL)
                LEFT JOIN earlier USING (bookmark) WHERE places BETWEEN 1 AND savers - 1
            ), placed AS (
                SELECT user_id, posted_at, places, places / savers AS chance,
                       rank() OVER by_time - 1 AS ahead, count(*) OVER by_time - ahead AS tied
                FROM posts JOIN contested USING (bookmark)
                WINDOW by_time AS (PARTITION BY bookmark ORDER BY posted_at)
            )
            SELECT user_id, posted_at::DATE AS day, date_trunc('month', day) AS month,
                   least(greatest((places - ahead) / tied, 0), 1)::{_EXACT} AS credit,
                   chance::{_EXACT} AS chance, floor(-2 * log2(chance))::INT AS band
            FROM placed""",
        posts=posts,
        earlier=earlier_saves,
    )


def _test(trials: pl.Series, rate: pl.Series, chance: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The signed root of the binomial deviance, and Benjamini and Hochberg's q for its being so high.

    Hoeffding's bound, p <= exp(-z² / 2), holds for any independent trials between 0 and 1. A normal tail
    would overrate a few lucky saves of much-saved bookmarks.
    """
    from scipy.special import rel_entr

    seen, due = rate.to_numpy(), chance.to_numpy().clip(1e-12, 1 - 1e-12)
    divergence = (rel_entr(seen, due) + rel_entr(1 - seen, 1 - due)).clip(min=0)
    z = (np.sign(seen - due) * np.sqrt(2 * trials.to_numpy() * divergence)).round(4) + 0.0
    return pl.Series(z), pl.Series(q_values(np.exp(-(z.clip(min=0) ** 2) / 2)))
