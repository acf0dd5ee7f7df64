"""Whose follows are known in full, so that "not crawled" is never taken for "not following".

A crawl says so in the table `accounts`. Without rows there, follows count as whole and nothing is left out.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from delicious_assets.compute.analysis import Result
from delicious_assets.compute.engine import Query, Rows, sql

R = TypeVar("R", bound=Result)

ACCOUNT_COLUMNS = "user_id fans has_whole_list"


@dataclass(frozen=True)
class Coverage:
    follows: Rows
    accounts: Rows | None

    @cached_property
    def record(self) -> Rows | None:
        """The accounts, if there are any."""
        is_empty = self.accounts is None or sql("FROM t LIMIT 1", t=self.accounts).pl().is_empty()
        return None if is_empty else self.accounts

    def whole(self) -> Query | None:
        """The users (user_id) whose lists are whole, those of a file of follows too. None for everyone."""
        if self.record is None:
            return None
        return sql(
            """SELECT user_id FROM accounts WHERE has_whole_list
               UNION (SELECT unnest([fan_id, user_id]) FROM follows EXCEPT SELECT user_id FROM accounts)""",
            accounts=self.record,
            follows=self.follows,
        )

    def only(self, rows: Rows, column: str = "user_id") -> Rows:
        """The rows of those users."""
        if (whole := self.whole()) is None:
            return rows
        return sql(f"FROM rows WHERE {column} IN (FROM whole)", rows=rows, whole=whole)

    def graph(self) -> Rows:
        """The follows among those users: any two of them who are not in it do not follow each other."""
        return self.only(self.only(self.follows, "fan_id"))

    def fans(self) -> Query | None:
        """user_id and fans of the users whose fans are known. None if they are simply the follows.

        A count within a crawl is not set beside a site's own, which is far larger.
        """
        if (whole := self.whole()) is None or self.record is None:
            return None
        return sql(
            """WITH stated AS (SELECT user_id, fans FROM accounts WHERE fans IS NOT NULL)
               FROM stated UNION ALL
               SELECT user_id, count(fan_id) FROM whole LEFT JOIN graph USING (user_id)
               WHERE user_id NOT IN (SELECT user_id FROM accounts) OR NOT EXISTS (FROM stated)
               GROUP BY ALL""",
            accounts=self.record,
            whole=whole,
            graph=self.graph(),
        )

    def note(self, posts: Rows) -> str | None:
        """The share of the users in `posts` that is judged."""
        if self.record is None:
            return None
        judged, users = (_users(rows) for rows in (self.only(posts), posts))
        return f"Only users whose follows were crawled in full are judged: {_share(judged, users)}."


def fans_note(user_popularity: Rows) -> str | None:
    """What an analysis of fans leaves out."""
    counts = sql("SELECT count(fans), count(*) FROM t WHERE posts > 0", t=user_popularity)
    known, users = counts.pl().row(0)
    return f"Only users whose fans are known are judged: {_share(known, users)}." if known < users else None


def with_note(result: R, field: str, note: str | None) -> R:
    said = " ".join(filter(None, [note, result.notes.get(field)]))
    return replace(result, notes={**result.notes, field: said}) if note else result


def _users(rows: Rows) -> int:
    return int(sql("SELECT count(DISTINCT user_id) FROM t", t=rows).value())


def _share(some: int, users: int) -> str:
    return f"{some:,} of {users:,} ({some / max(users, 1):.1%})"
