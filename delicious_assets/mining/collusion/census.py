"""Who was active when."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.collusion.months import Integers

SERIAL = "12 * month[:4]::BIGINT + month[6:]::BIGINT"
"""SQL for a month's number, counted from year 0."""


@dataclass(frozen=True, eq=False)
class Census:
    activity: Query
    """user_id, month, serial and posts."""
    users: pl.DataFrame
    """code (the row number), user_id, posts, and the serials of the first and last month with a post."""
    months: pl.DataFrame
    """month, serial, accounts and posts, in order."""

    def codes(self, ids: pl.Series) -> Integers:
        return self.users["user_id"].search_sorted(ids).to_numpy().astype(np.int64)


def take_census(monthly_activity: Rows) -> Census:
    activity = sql(f"SELECT *, {SERIAL} AS serial FROM counts", counts=monthly_activity)
    users = sql(
        """SELECT user_id, sum(posts)::BIGINT AS posts, min(serial) AS first, max(serial) AS last
        FROM t GROUP BY user_id""",
        t=activity,
    )
    months = sql(
        """SELECT month, serial, count(*) AS accounts, sum(posts)::BIGINT AS posts
        FROM t GROUP BY ALL ORDER BY month""",
        t=activity,
    )
    return Census(activity, users.pl().sort("user_id").rechunk().with_row_index("code"), months.pl())
