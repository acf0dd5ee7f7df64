"""Picks the users whose suggestions are stored."""

from typing import NamedTuple

import polars as pl

from delicious_assets.compute.engine import Rows, sql


class StoredUsers(NamedTuple):
    """The users whose rows are stored, and what the table's note says about the others."""

    users: pl.Series
    """Their names or codes, sorted."""
    note: str
    """It is empty if nobody is left out."""


def most_recently_active(activity: Rows, limit: int, *, user: str = "user_id") -> StoredUsers:
    """Return the `limit` users with the latest `posted_at`, from rows of the users who can get suggestions.

    `user` is the column of names or codes. A null time counts as the oldest, and ties go to the first name.
    """
    latest = sql(
        f"""SELECT "{user}" FROM activity GROUP BY "{user}"
            ORDER BY max(posted_at) DESC NULLS LAST, "{user}" """,
        activity=activity,
    ).pl()[user]
    note = (
        f"Rows are stored for the {limit:,} most recently active of {len(latest):,} users. Anyone else's are "
        "computed on request, by `delicious suggest` and the explorer (suggestions.stored_users)."
    )
    return StoredUsers(latest.head(limit).sort(), note if len(latest) > limit else "")
