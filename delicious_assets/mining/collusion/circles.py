"""This module allows for circles: people who read the same accounts, and so pass on the same messages.

What messages carry lives for hours, so a circle's taste never shows months apart, as that for bookmarks does.
It shows in the company that an account keeps. Within a circle, a partner is one of many who sometimes post
the same item, and is as often hours away as minutes.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import spill, sql
from delicious_assets.mining.collusion.co_share_runs import SITTING
from delicious_assets.mining.collusion.co_shares import DAY, HOUR, SECOND
from delicious_assets.mining.collusion.items import Items
from delicious_assets.mining.collusion.month_index import Floats, Mask

# No circle explains so many co-shares within a minute, in so many sittings, one for every four in an hour.
_PROMPT_POSTS, _PROMPT_SITTINGS = 5, 4
# Items are no passing news if this fraction of their other posts lie this far from the account's.
_LASTING_FRACTION, _LASTING = 0.4, 7 * DAY


@dataclass(frozen=True, eq=False)
class Circles:
    """This holds, for each pair, what a common circle explains."""

    company: Floats
    """Column 0 is b's share of the other posts of a's items, and column 1 is a's share for b's items."""
    is_loose: Mask
    """This tells whether their common items are under two thirds of what either shares with anybody."""

    @classmethod
    def none(cls, pairs: int) -> "Circles":
        """Return the allowance for so many pairs that have no circle."""
        return cls(np.zeros((pairs, 2)), np.zeros(pairs, np.bool_))


def measure_circles(items: Items, pairs: pl.DataFrame, is_suspect: Mask, *, crowd: int) -> Circles:
    """Measure the suspects among `pairs` (pair, user_a, user_b), in the months when they share an item.

    Only pairs whose common items are mostly short-lived messages can have a circle. A pair that shares
    little with anybody else has none, unless it mostly shares reposts.
    """
    circles = Circles.none(len(pairs))
    if not items.has_messages:
        return circles
    suspects = pairs.filter(is_suspect).select("pair", "user_a", "user_b")
    uses = sql(
        f"""WITH accounts AS (SELECT user_a AS user_id FROM suspects UNION SELECT user_b FROM suspects),
            wanted AS (SELECT bookmark FROM items SEMI JOIN accounts USING (user_id))
            FROM (
                SELECT user_id, hash(bookmark) AS item, month, epoch_us(posted_at) AS time,
                    kind <> 'repost' AS is_own, message_id IS NOT NULL AS is_message,
                    count(*) OVER savers - 1 AS others, {_count_beyond_sql(HOUR)} AS far,
                    {_count_beyond_sql(_LASTING)} AS late
                FROM items SEMI JOIN wanted USING (bookmark) WINDOW savers AS (PARTITION BY bookmark)
                QUALIFY count(*) OVER savers BETWEEN 2 AND {crowd:d}
            ) SEMI JOIN accounts USING (user_id)""",
        items=items.rows,
        suspects=suspects,
    )
    measured = sql(
        f"""WITH monthly AS (
                SELECT user_id, month, count(*) AS items, count_if(is_own) AS own, sum(others) AS others,
                    sum(far) AS far, sum(late) AS late
                FROM uses GROUP BY ALL
            ), common AS (
                SELECT pair, user_a, user_b, a.month, count(*) AS items, count_if(a.is_own) AS own,
                    count_if(a.is_message) AS messages, count_if(abs(a.time - b.time) > {HOUR}) AS far,
                    count(DISTINCT a.time // {SITTING}) FILTER (abs(a.time - b.time) <= {60 * SECOND})
                        AS sittings,
                    count_if(abs(a.time - b.time) <= {60 * SECOND}) AS prompt
                FROM uses a JOIN uses b USING (item)
                JOIN suspects ON a.user_id = user_a AND b.user_id = user_b GROUP BY ALL
            )
            SELECT pair, {_company_sql("a")} AS of_a, {_company_sql("b")} AS of_b,
                3 * sum(common.own) < 2 * greatest(sum(a.own), sum(b.own)) AS is_loose
            FROM common JOIN monthly a ON a.user_id = user_a AND a.month = common.month
            LEFT JOIN monthly b ON b.user_id = user_b AND b.month = common.month
            GROUP BY pair
            HAVING 2 * sum(messages) > sum(common.items)
                AND (is_loose OR 2 * sum(common.own) < sum(common.items))
                AND sum(a.late + coalesce(b.late, 0))
                    < {_LASTING_FRACTION} * sum(a.others + coalesce(b.others, 0))
                AND (sum(prompt) < {_PROMPT_POSTS}
                    OR sum(sittings) < greatest({_PROMPT_SITTINGS}, sum(common.items - common.far) / 4))""",
        uses=spill(uses),
        suspects=suspects,
    ).pl()
    rows = measured["pair"].to_numpy()
    circles.company[rows], circles.is_loose[rows] = measured.select("of_a", "of_b"), measured["is_loose"]
    return circles


def _count_beyond_sql(span: int) -> str:
    """Return SQL that counts the posts of a row's item, in the window `savers`, over `span` from it."""
    near = f"savers ORDER BY time RANGE BETWEEN {span} PRECEDING AND {span} FOLLOWING"
    return f"count(*) OVER savers - count(*) OVER ({near})"


def _company_sql(side: str) -> str:
    """Return SQL for the partner's share of the other posts of one account's items.

    It is measured on posts that are over an hour from the account's, which a ring does not make. Among
    thousands of pairs, some have none of those by luck. So if the partner posts under half of the account's
    items, its share of all their posts counts too, in full once a third of those are that far away.
    """
    far, others = f"sum({side}.far)", f"sum({side}.others)"
    overall = f"sum(common.items) / {others} * least(1, 3 * {far} / {others})"
    return f"""greatest(sum(common.far) / (greatest({far}, sum(common.far)) + 1),
        if(2 * sum(common.items) < sum({side}.items), {overall}, 0))"""
