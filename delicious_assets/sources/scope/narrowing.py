"""Applies a scope's rules to posts and follows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, literal, spill, sql
from delicious_assets.settings.scope import ScopeSettings, parse_instant
from delicious_assets.sources import tags


@dataclass(frozen=True)
class Scope:
    """Filters posts and follows by the scope settings, with the excluded users already resolved."""

    settings: ScopeSettings
    zone: str
    excluded: pl.DataFrame
    """Its one column, user_id, names the excluded users as the posts do."""
    unknown_users: tuple[str, ...] = ()
    """These names in `exclude_users` match no user."""

    def with_excluding_rule(self, posts: Rows) -> Query:
        """Add the column `rule` to posts: the first rule that leaves a post out, or null.

        The k-core is not considered.
        """
        return sql(
            f"SELECT *, CASE {self._when_clauses()} END AS rule FROM posts",
            posts=posts,
            excluded=self.excluded,
        )

    def filter_before_core(self, posts: Rows) -> Query:
        """Return the posts that pass every rule apart from the k-core."""
        return sql(
            "SELECT * EXCLUDE (rule) FROM posts WHERE rule IS NULL", posts=self.with_excluding_rule(posts)
        )

    def follows(self, follows: Rows) -> Query:
        """Drop the follows that involve an excluded user, or that date from the window's end or later.

        A follow from before the window is kept, because it still holds in the window.
        """
        return sql(
            f"""FROM follows WHERE fan_id NOT IN (FROM excluded) AND user_id NOT IN (FROM excluded)
                AND NOT coalesce(followed_at >= {self._timestamp_sql(self.settings.until)}, false)""",
            follows=follows,
            excluded=self.excluded,
        )

    def earlier_saves(self, posts: Rows, kept: Rows) -> Query:
        """Count, for each bookmark of the `kept` posts, the users who saved it before the window."""
        return sql(
            f"""SELECT bookmark, count(*) AS users FROM posts SEMI JOIN kept USING (bookmark)
                WHERE posted_at < {self._timestamp_sql(self.settings.since)}
                AND user_id NOT IN (FROM excluded) GROUP BY ALL""",
            posts=posts,
            kept=kept,
            excluded=self.excluded,
        )

    def wanted_tags(self) -> list[str]:
        """Return the tags of `scope.tags`, normalised as the posts' tags are."""
        typed = pl.DataFrame({"tag": [tag.strip() for tag in self.settings.tags]}, schema={"tag": pl.String})
        return sql(f"SELECT {tags.cleaned('tag')} FROM typed", typed=typed).pl().to_series().to_list()

    def _when_clauses(self) -> str:
        """Return the WHEN clauses of an SQL CASE that names the first rule to leave a post out."""
        has_tag = " OR ".join(f"list_contains(tags, {literal(tag)})" for tag in self.wanted_tags()) or "true"
        leaves_out = {
            "since": f"posted_at < {self._timestamp_sql(self.settings.since)}",
            "until": f"posted_at >= {self._timestamp_sql(self.settings.until)}",
            "exclude_users": "user_id IN (FROM excluded)",
            "tags": f"NOT ({has_tag})",
        }
        return " ".join(f"WHEN {test} THEN '{rule}'" for rule, test in leaves_out.items())

    def _timestamp_sql(self, text: str | None) -> str:
        """Return a bound of the window as an SQL timestamp, which is NULL if the bound is unset."""
        return f"{literal(parse_instant(text, self.zone).isoformat()) if text else 'NULL'}::TIMESTAMPTZ"


def k_core(posts: Rows, k: int) -> tuple[Query, Query]:
    """Return the users (user_id) and the bookmarks (bookmark) of the k-core, in time linear in the posts."""
    import igraph

    # Most bookmarks are too rare for any core, and need never reach memory.
    users, bookmarks = (
        spill(
            sql(
                f"""SELECT {column}, (row_number() OVER () - 1)::INTEGER AS node
                    FROM posts GROUP BY {column} HAVING count(*) >= {k:d}""",
                posts=posts,
            )
        )
        for column in ("user_id", "bookmark")
    )
    user_count, bookmark_count = (
        sql("SELECT count(*) FROM nodes", nodes=nodes).value() for nodes in (users, bookmarks)
    )
    edges = sql(
        f"""SELECT users.node AS a, bookmarks.node + {user_count:d} AS b
            FROM posts JOIN users USING (user_id) JOIN bookmarks USING (bookmark)""",
        posts=posts,
        users=users,
        bookmarks=bookmarks,
    )
    coreness = np.array(igraph.Graph(n=user_count + bookmark_count, edges=edges.pl().to_numpy()).coreness())

    def in_core(nodes: Query, node_coreness: np.ndarray) -> Query:
        """Return the users or bookmarks among `nodes` whose coreness is at least k."""
        kept = pl.DataFrame({"node": np.flatnonzero(node_coreness >= k)})
        return sql("SELECT * EXCLUDE (node) FROM nodes SEMI JOIN kept USING (node)", nodes=nodes, kept=kept)

    return in_core(users, coreness[:user_count]), in_core(bookmarks, coreness[user_count:])
