"""This module counts the posts of each user and each month, and gives each user an integer code."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.collusion.month_index import Integers

MONTH_NUMBER_SQL = "12 * month[:4]::BIGINT + month[6:]::BIGINT"
"""This SQL turns the column `month` (YYYY-MM) into a count of months since year 0."""


@dataclass(frozen=True, eq=False)
class Census:
    """A census holds the post counts of every user and month, and each user's integer code."""

    activity: Query
    """Each row has user_id, month, month_number and posts."""
    users: pl.DataFrame
    """The rows are sorted by user_id, and have code (the row number), user_id, posts, first and last.

    `first` and `last` are the numbers of the first and last month in which the user posted.
    """
    months: pl.DataFrame
    """The rows are in order of time, and have month, month_number, accounts and posts."""

    def user_codes(self, ids: pl.Series) -> Integers:
        """Look up the code of each user id by binary search. Every id must be in the census."""
        return self.users["user_id"].search_sorted(ids).to_numpy().astype(np.int64)


def take_census(monthly_activity: Rows) -> Census:
    """Total the rows of the monthly_activity table by user and by month."""
    activity = sql(f"SELECT *, {MONTH_NUMBER_SQL} AS month_number FROM counts", counts=monthly_activity)
    users = sql(
        """SELECT user_id, sum(posts)::BIGINT AS posts, min(month_number) AS first, max(month_number) AS last
        FROM t GROUP BY user_id""",
        t=activity,
    )
    months = sql(
        """SELECT month, month_number, count(*) AS accounts, sum(posts)::BIGINT AS posts
        FROM t GROUP BY ALL ORDER BY month""",
        t=activity,
    )
    return Census(activity, users.pl().sort("user_id").rechunk().with_row_index("code"), months.pl())
