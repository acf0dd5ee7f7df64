"""This module finds the tags that set each group of users apart from the other groups."""

import polars as pl

from delicious_assets.compute.engine import Rows, spill, sql
from delicious_assets.compute.false_discovery import q_values

FALSE_DISCOVERY_RATE = 0.01
MIN_RATIO = 1.5
MIN_USERS = 5


def distinctive_tags(uses: Rows) -> pl.DataFrame:
    """Return the tags that each group of users uses more than the others do, the most distinctive first.

    `uses` has distinct rows of (side, user_id, tag), where `side` names the group. A user counts once for a
    tag, and is compared only with users who have about as many tags, as in the Mantel-Haenszel test. So the
    result is not decided by a group's size, by its users' activity or by one user. The columns are side, tag,
    users, other_users, expected, ratio, z and q_value.
    """
    user_bands = spill(
        sql(
            "SELECT side, user_id, floor(2 * log2(count(*)))::INTEGER AS band FROM uses GROUP BY ALL",
            uses=uses,
        )
    )
    cells = spill(
        sql(
            """SELECT side, tag, band, count(*) AS users FROM uses JOIN people USING (side, user_id)
               GROUP BY ALL""",
            uses=uses,
            people=user_bands,
        )
    )
    pairs = sql(
        f"""
        WITH sides AS (SELECT side, band, count(*) AS members FROM people GROUP BY ALL),
        bands AS (SELECT band, count(*) AS everyone FROM people GROUP BY ALL),
        tags AS (SELECT tag, band, sum(users) AS used FROM cells GROUP BY ALL),
        totals AS (
            SELECT tag, sum(used)::BIGINT AS total FROM tags GROUP BY ALL HAVING total >= {MIN_USERS}
        ),
        pairs AS (
            SELECT side, tag, sum(users)::BIGINT AS users FROM cells GROUP BY ALL
            HAVING sum(users) >= {MIN_USERS}
        ),
        terms AS (
            SELECT side, tag, users, used * members / everyone AS mean,
                   mean * (1 - members / everyone) AS spread,
                   spread * (everyone - used) / greatest(everyone - 1, 1) AS variance
            FROM pairs JOIN tags USING (tag) JOIN sides USING (side, band) JOIN bands USING (band)
        ),
        -- Whole numbers add up to the same in any order.
        sums AS (
            SELECT side, tag, users,
                sum((COLUMNS(['mean', 'spread', 'variance']) * 1e9)::BIGINT) / 1e9
            FROM terms GROUP BY ALL
        )
        SELECT side, tag, users, total - users AS other_users, mean AS expected, spread, variance,
               (SELECT count(*) FROM totals) * (
                   SELECT count(*) FROM (SELECT side FROM people GROUP BY side HAVING count(*) >= {MIN_USERS})
               ) AS tests
        FROM sums s(side, tag, users, mean, spread, variance) JOIN totals USING (tag)
        WHERE users > mean AND variance > 0
        """,
        people=user_bands,
        cells=cells,
    ).pl()
    users, others, expected = pl.col("users"), pl.col("other_users"), pl.col("expected")
    scored = pairs.select(
        "side",
        "tag",
        users,
        others,
        expected,
        ratio=(users / expected) / ((others + 0.5) / (users + others - expected + 0.5)),
        z=(users - expected) / pl.col("variance").sqrt(),
        q_value=_binomial_q_values(pairs),
    )
    found = scored.filter(pl.col("q_value") <= FALSE_DISCOVERY_RATE, pl.col("ratio") >= MIN_RATIO)
    return found.sort("side", -pl.col("z"), "tag")


def _binomial_q_values(pairs: pl.DataFrame) -> pl.Series:
    """Return Benjamini-Hochberg q-values for each (side, tag) having at least as many users as it has.

    The tail is binomial, because the normal one is far too light for a rare tag or a small group. Counts are
    scaled up to allow for drawing without replacement, which matters for a tag that most users have.
    """
    from scipy.special import betainc

    users, others, expected = (pairs[name].to_numpy() for name in ("users", "other_users", "expected"))
    scale = (pairs["spread"] / pairs["variance"]).to_numpy()
    p_values = betainc((users - 1) * scale + 1, (others + 1) * scale, expected / (users + others))
    return pl.Series(q_values(p_values, tests=pairs["tests"].to_numpy().max(initial=0)))
