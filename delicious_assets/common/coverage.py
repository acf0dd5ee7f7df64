"""Tracks whose follows were crawled in full, so that "not crawled" is never read as "not following".

A crawl says so in the table `accounts`. Without a crawl, follows count as whole and nothing is left out.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from delicious_assets.compute.analysis import Result
from delicious_assets.compute.engine import Query, Rows, sql

R = TypeVar("R", bound=Result)

ACCOUNT_COLUMNS = "user_id fans has_whole_list"


@dataclass(frozen=True)
class FollowCoverage:
    """Restricts follows and other rows to the users whose follow lists are complete."""

    follows: Rows
    accounts: Rows | None

    @cached_property
    def crawled_accounts(self) -> Rows | None:
        """Return the rows of `accounts` that a crawl recorded, or None if there are none."""
        if self.accounts is None:
            return None
        crawled = sql("FROM t WHERE has_whole_list IS NOT NULL", t=self.accounts)
        return None if sql("FROM t LIMIT 1", t=crawled).pl().is_empty() else crawled

    def complete_users(self) -> Query | None:
        """Return the user_id of each user whose follow lists are complete, or None if everyone's are.

        Users who appear in the follows but not in `accounts` came from a file, and count as complete.
        """
        if self.crawled_accounts is None:
            return None
        return sql(
            """SELECT user_id FROM accounts WHERE has_whole_list
               UNION (SELECT unnest([fan_id, user_id]) FROM follows EXCEPT SELECT user_id FROM accounts)""",
            accounts=self.crawled_accounts,
            follows=self.follows,
        )

    def keep_complete_users(self, rows: Rows, column: str = "user_id") -> Rows:
        """Keep the rows whose `column` names a user with complete follow lists."""
        if (whole := self.complete_users()) is None:
            return rows
        return sql(f"FROM rows WHERE {column} IN (FROM whole)", rows=rows, whole=whole)

    def graph(self) -> Rows:
        """Return the follows between users with complete lists, among whom a missing edge means no follow."""
        return self.keep_complete_users(self.keep_complete_users(self.follows, "fan_id"))

    def fans(self) -> Query | None:
        """Return user_id and fans for users whose fan count is known, or None if there was no crawl.

        Counts that a site states are preferred. Counts within the crawl are far smaller, so crawled users get
        those only if the site states none at all.
        """
        if (whole := self.complete_users()) is None or self.crawled_accounts is None:
            return None
        return sql(
            """WITH stated AS (SELECT user_id, fans FROM accounts WHERE fans IS NOT NULL)
               FROM stated UNION ALL
               SELECT user_id, count(fan_id) FROM whole LEFT JOIN graph USING (user_id)
               WHERE user_id NOT IN (SELECT user_id FROM accounts) OR NOT EXISTS (FROM stated)
               GROUP BY ALL""",
            accounts=self.crawled_accounts,
            whole=whole,
            graph=self.graph(),
        )

    def note(self, posts: Rows) -> str | None:
        """Return a sentence on how many of the posts' users have complete lists, or None without a crawl."""
        if self.crawled_accounts is None:
            return None
        complete, users = (_count_users(rows) for rows in (self.keep_complete_users(posts), posts))
        return f"Only users whose follows were crawled in full are judged: {_format_share(complete, users)}."


def fans_note(user_popularity: Rows) -> str | None:
    """Return a sentence on how many posting users have a known fan count, or None if all do."""
    counts = sql("SELECT count(fans), count(*) FROM t WHERE posts > 0", t=user_popularity)
    known, users = counts.pl().row(0)
    return (
        f"Only users whose fans are known are judged: {_format_share(known, users)}."
        if known < users
        else None
    )


def with_note(result: R, field: str, note: str | None) -> R:
    """Return the result with `note`, if there is one, put before any note that `field` already has."""
    combined = " ".join(filter(None, [note, result.notes.get(field)]))
    return replace(result, notes={**result.notes, field: combined}) if note else result


def _count_users(rows: Rows) -> int:
    """Count the distinct values of user_id."""
    return int(sql("SELECT count(DISTINCT user_id) FROM t", t=rows).value())


def _format_share(part: int, users: int) -> str:
    """Format a part of the users, as in "30 of 120 (25.0%)"."""
    return f"{part:,} of {users:,} ({part / max(users, 1):.1%})"
