"""Estimates the change in an item's share of the posts, tests it, and splits it by who caused it.

Every sum over all users is expanded into sums over the item's own users and totals that all items share. So
the work is linear in the number of (user, item) pairs.
"""

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.false_discovery import q_values

FALSE_DISCOVERY_RATE = 0.05
MIN_USERS = 5
"""An item is tested only if it has this many users, and each period has as many."""

_Z_95 = 1.96
_STRAY_POSTS, _STRAY_SHARE = 4, 0.01

# In the periods t = 1 and 2, a user has n_t of the N_t posts, and x_t of those have the item. Without the
# user, the share p_t moves by p_t a_t - e_t, where a_t = n_t / (N_t - n_t) and e_t = x_t / (N_t - n_t).
_USER_SUMS = {
    "a1": "a1",
    "a2": "a2",
    "a1_a1": "a1 * a1",
    "a1_a2": "a1 * a2",
    "a2_a2": "a2 * a2",
}
_ITEM_SUMS = {
    "e": "e2 - e1",
    "e_e": "(e2 - e1) * (e2 - e1)",
    "a1_e": "a1 * (e2 - e1)",
    "a2_e": "a2 * (e2 - e1)",
    "e1_e1": "e1 * e1",
    "e2_e2": "e2 * e2",
    "a1_e1": "a1 * e1",
    "a2_e2": "a2 * e2",
    "within": "if(n1 > 0 AND n2 > 0, (w1 + w2) / 2 * (x2 / n2 - x1 / n1), 0)",
    "reweighted": "if(n1 > 0 AND n2 > 0, (w2 - w1) * (x1 / n1 + x2 / n2) / 2, 0)",
}


def share_changes(activity: Rows, uses: Rows) -> pl.DataFrame:
    """Return each item's change in share of the posts, with the largest changes first.

    `activity` has user_id, is_newcomer, and the user's posts n1 and n2 in two periods that both have posts.
    `uses` has user_id, item, and the user's posts x1 and x2 with that item.

    `low` and `high` are 1.96 jackknife errors from `change`, leaving one user out of both periods at a time.
    They are null if a period has one user. `within`, `between`, `entry` and `exit` are Griliches and Regev's
    (1995) decomposition and add up to `change`. `turnover` is entry plus exit, and `newcomers` is their
    part of entry.
    """
    sums = _sum_by_item(activity, uses)
    p1, p2 = pl.col("x1") / pl.col("total1"), pl.col("x2") / pl.col("total2")
    mean_share = (p1 + p2) / 2
    entered, left = pl.col("entered") / pl.col("total2"), pl.col("departed") / pl.col("total1")
    estimates = sums.with_columns(
        share_before=p1,
        share_after=p2,
        change=p2 - p1,
        variance=_jackknife_variance(p1, p2),
        between=pl.col("reweighted") - mean_share * (left - entered),
        entry=pl.col("x_entered") / pl.col("total2") - mean_share * entered,
        newcomers=(pl.col("x_joined") - mean_share * pl.col("joined")) / pl.col("total2"),
        exit=mean_share * left - pl.col("x_departed") / pl.col("total1"),
    )
    margin = _Z_95 * pl.col("variance").sqrt()
    return estimates.select(
        "item",
        "change",
        (pl.col("change") - margin).alias("low"),
        (pl.col("change") + margin).alias("high"),
        _q_values(estimates).alias("q_value"),
        "within",
        "between",
        (pl.col("entry") + pl.col("exit")).alias("turnover"),
        "entry",
        "exit",
        "newcomers",
        "share_before",
        "share_after",
        posts_before="x1",
        posts_after="x2",
        users_before="item_users1",
        users_after="item_users2",
    ).sort(-pl.col("change").abs(), "item")


def is_unused(posts: pl.Expr, expected: pl.Expr) -> pl.Expr:
    """Tell whether an item with so many `posts` was not in use, given the posts `expected` if it had been.

    Sites add a new tag to a few old posts, so up to four are ignored if 100 times as many were expected.
    """
    return (posts <= _STRAY_POSTS) & (posts <= _STRAY_SHARE * expected)


def _sum_by_item(activity: Rows, uses: Rows) -> pl.DataFrame:
    """Return a row for each item with the sums over its users, and the sums over all users beside them."""
    return sql(
        f"""
        WITH totals AS (SELECT sum(n1)::BIGINT AS total1, sum(n2)::BIGINT AS total2 FROM activity),
        users AS MATERIALIZED (
            SELECT user_id, is_newcomer, n1, n2, n1 / total1 AS w1, n2 / total2 AS w2,
                1 / greatest(total1 - n1, 1) AS b1, 1 / greatest(total2 - n2, 1) AS b2,
                n1 * b1 AS a1, n2 * b2 AS a2
            FROM activity, totals),
        everyone AS (
            SELECT count(*) AS users, count(*) FILTER (n1 > 0) AS users1, count(*) FILTER (n2 > 0) AS users2,
                sum(if(n1 = 0, n2, 0))::BIGINT AS entered, sum(if(n2 = 0, n1, 0))::BIGINT AS departed,
                sum(if(is_newcomer, n2, 0))::BIGINT AS joined, {_exact_sums(_USER_SUMS)}
            FROM users),
        items AS (
            SELECT item, sum(x1)::BIGINT AS x1, sum(x2)::BIGINT AS x2, count(*) AS item_users,
                count(*) FILTER (x1 > 0) AS item_users1, count(*) FILTER (x2 > 0) AS item_users2,
                sum(if(n1 = 0, x2, 0))::BIGINT AS x_entered, sum(if(n2 = 0, x1, 0))::BIGINT AS x_departed,
                sum(if(is_newcomer, x2, 0))::BIGINT AS x_joined, {_exact_sums(_ITEM_SUMS)}
            FROM (SELECT *, x1 * b1 AS e1, x2 * b2 AS e2 FROM uses JOIN users USING (user_id))
            GROUP BY item)
        FROM items, everyone, totals""",
        activity=activity,
        uses=uses,
    ).pl()


def _exact_sums(terms: dict[str, str]) -> str:
    """Return SQL that sums each named term as a decimal, since decimals add up to the same in any order."""
    return ", ".join(f'sum(({term})::DECIMAL(38, 22))::DOUBLE AS "{name}"' for name, term in terms.items())


def _jackknife_variance(p1: pl.Expr, p2: pl.Expr) -> pl.Expr:
    """Return the jackknife variance of p2 - p1, from the sum and the sum of squares of each user's effect."""
    c = pl.col
    total = p2 * c("a2") - p1 * c("a1") - c("e")
    squares = (
        p2**2 * c("a2_a2")
        - 2 * p1 * p2 * c("a1_a2")
        + p1**2 * c("a1_a1")
        - 2 * (p2 * c("a2_e") - p1 * c("a1_e"))
        + c("e_e")
    )
    variance = (1 - 1 / c("users")) * (squares - total**2 / c("users"))
    return pl.when(c("users1") > 1, c("users2") > 1).then(variance.clip(0))


def _null_variance() -> pl.Expr:
    """Return the variance by which a change is tested, which is never below the jackknife's.

    A small period in which nobody happened to use an item shows no variance, and would make that absence look
    certain. So the two periods' variances per user are pooled, and the binomial variance is a floor.
    """
    c = pl.col
    own1, own2 = (
        (p**2 * c(f"a{t}_a{t}") - 2 * p * c(f"a{t}_e{t}") + c(f"e{t}_e{t}")).clip(0)
        for t, p in ((1, c("share_before")), (2, c("share_after")))
    )
    ratio = c("users1") / c("users2")
    pooled = c("variance") * ((own1 * ratio + own2 / ratio) / (own1 + own2)).fill_nan(1)
    share = (c("x1") + c("x2")) / (c("total1") + c("total2"))
    return pl.max_horizontal("variance", pooled, share * (1 - share) * (1 / c("total1") + 1 / c("total2")))


def _q_values(estimates: pl.DataFrame) -> pl.Series:
    """Return Benjamini-Hochberg q-values of two-sided t-tests, and null for items with too few users."""
    from scipy.special import stdtr

    t, freedom, is_tested = estimates.select(
        t=(pl.col("change").abs() / _null_variance().sqrt()).fill_nan(0),
        freedom=pl.min_horizontal("users1", "users2") - 1,
        is_tested=pl.min_horizontal("item_users", "users1", "users2") >= MIN_USERS,
    )
    tested, adjusted = is_tested.to_numpy(), np.full(len(estimates), np.nan)
    adjusted[tested] = q_values(2 * stdtr(freedom.to_numpy()[tested], -t.to_numpy()[tested]))
    return pl.Series(adjusted, nan_to_null=True)
