"""This module tests whether users are among a bookmark's first savers more often than chance predicts."""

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
    """This result scores how early each user is to the bookmarks that caught on."""

    users: pl.DataFrame
    """Each user who saved such a bookmark has one row, and the earliest come first.

    The columns are user_id, posts, finds, days, early, expected, z, q_value, rank, expected_among_peers,
    z_among_peers and q_among_peers.
    """


@analysis(posts="user_id bookmark posted_at", earlier_saves="bookmark users")
def trendsetters(
    posts: Rows, earlier_saves: Rows | None = None, *, early: int = DEFAULTS.early
) -> Trendsetters:
    """Test whether each user is among the first `early` savers more often than a random saver would be.

    Only bookmarks with more than `early` savers count, so posting much, or posting what nobody else does,
    earns nothing. `earlier_saves` counts the users who saved a bookmark before these posts begin.
    """
    early = DEFAULTS.with_options({"early": early}).early
    finds = spill(
        _saves_with_early_credit(posts, NO_EARLIER_SAVES if earlier_saves is None else earlier_saves, early)
    )
    # The saves of one day may be one act, such as an import or a flood, so a day is one trial.
    users = sql(
        f"""WITH peers AS (
                SELECT month, chance_band, avg(credit)::{_EXACT} AS peer_rate FROM finds GROUP BY ALL
            ), days AS (
                SELECT user_id, day, count(*) AS finds, sum(credit) AS early, sum(chance) AS expected,
                       sum(peer_rate) AS peer_rate
                FROM finds JOIN peers USING (month, chance_band) GROUP BY ALL
            ), users AS (
                SELECT user_id, sum(finds)::BIGINT AS finds, count(*) AS days, sum(early)::DOUBLE AS early,
                       sum(expected)::DOUBLE AS expected, sum(peer_rate)::DOUBLE AS expected_among_peers,
                       avg((early / finds)::{_EXACT}) AS rate, avg((expected / finds)::{_EXACT}) AS chance,
                       avg((peer_rate / finds)::{_EXACT}) AS peer_rate
                FROM days GROUP BY ALL
            )
            FROM (SELECT user_id, count(*) AS posts FROM posts GROUP BY ALL) JOIN users USING (user_id)
            ORDER BY user_id""",
        finds=finds,
        posts=posts,
    ).pl()
    if users.is_empty():
        raise TooLittleData(
            f"No bookmark grew to more than {early:,} savers, so none has both early and late ones. "
            "Lower the setting popularity.early."
        )
    z, q_value = _test_rate_above_chance(users["days"], users["rate"], users["chance"])
    z_among_peers, q_among_peers = _test_rate_above_chance(users["days"], users["rate"], users["peer_rate"])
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


def _saves_with_early_credit(posts: Rows, earlier_saves: Rows, early: int) -> Query:
    """Return the saves of bookmarks that caught on, each with its credit and its chance of being early.

    The columns are user_id, day, month, credit, chance and chance_band. A bookmark counts if it had early
    places left when the posts begin, and more savers than places. Credit is 1 for an early save and 0 for a
    late one. Saves at one instant share the remaining places, so a bookmark's credits add up to its places,
    as its chances do. A band groups the bookmarks with about the same chance.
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
                   chance::{_EXACT} AS chance, floor(-2 * log2(chance))::INT AS chance_band
            FROM placed""",
        posts=posts,
        earlier=earlier_saves,
    )


def _test_rate_above_chance(
    trials: pl.Series, rate: pl.Series, chance: pl.Series
) -> tuple[pl.Series, pl.Series]:
    """Test whether each `rate` over `trials` is above `chance`, and return (z, Benjamini-Hochberg q).

    z is the signed root of the binomial deviance. The p-value is Hoeffding's bound, exp(-z² / 2), which holds
    for any independent trials between 0 and 1. A normal tail would overrate a few lucky saves of much-saved
    bookmarks.
    """
    from scipy.special import rel_entr

    observed, expected = rate.to_numpy(), chance.to_numpy().clip(1e-12, 1 - 1e-12)
    divergence = (rel_entr(observed, expected) + rel_entr(1 - observed, 1 - expected)).clip(min=0)
    z = (np.sign(observed - expected) * np.sqrt(2 * trials.to_numpy() * divergence)).round(4) + 0.0
    return pl.Series(z), pl.Series(q_values(np.exp(-(z.clip(min=0) ** 2) / 2)))
