"""A scope's rules, applied to posts and follows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, literal, spill, sql
from delicious_assets.settings.scope import ScopeSettings, instant_of
from delicious_assets.sources import tags


@dataclass(frozen=True)
class Scope:
    settings: ScopeSettings
    zone: str
    excluded: pl.DataFrame
    """user_id, as posts have it."""
    unknown_users: tuple[str, ...] = ()
    """The names in `exclude_users` that stand for no user."""

    def rule(self, posts: Rows) -> Query:
        """The posts, each with the `rule` before the core that leaves it out, or null."""
        return sql(
            f"SELECT *, CASE {self._cases()} END AS rule FROM posts", posts=posts, excluded=self.excluded
        )

    def before_core(self, posts: Rows) -> Query:
        return sql("SELECT * EXCLUDE (rule) FROM ruled WHERE rule IS NULL", ruled=self.rule(posts))

    def follows(self, follows: Rows) -> Query:
        """One that was made before the window still holds in it."""
        return sql(
            f"""FROM follows WHERE fan_id NOT IN (FROM excluded) AND user_id NOT IN (FROM excluded)
                AND NOT coalesce(followed_at >= {self._instant(self.settings.until)}, false)""",
            follows=follows,
            excluded=self.excluded,
        )

    def earlier_saves(self, posts: Rows, kept: Rows) -> Query:
        """The savers before the window of each bookmark that is kept."""
        return sql(
            f"""SELECT bookmark, count(*) AS users FROM posts SEMI JOIN kept USING (bookmark)
                WHERE posted_at < {self._instant(self.settings.since)} AND user_id NOT IN (FROM excluded)
                GROUP BY ALL""",
            posts=posts,
            kept=kept,
            excluded=self.excluded,
        )

    def wanted_tags(self) -> list[str]:
        """As posts hold them."""
        typed = pl.DataFrame({"tag": [tag.strip() for tag in self.settings.tags]}, schema={"tag": pl.String})
        return sql(f"SELECT {tags.cleaned('tag')} FROM typed", typed=typed).pl().to_series().to_list()

    def _cases(self) -> str:
        has_tag = " OR ".join(f"list_contains(tags, {literal(tag)})" for tag in self.wanted_tags()) or "true"
        leaves_out = {
            "since": f"posted_at < {self._instant(self.settings.since)}",
            "until": f"posted_at >= {self._instant(self.settings.until)}",
            "exclude_users": "user_id IN (FROM excluded)",
            "tags": f"NOT ({has_tag})",
        }
        return " ".join(f"WHEN {test} THEN '{rule}'" for rule, test in leaves_out.items())

    def _instant(self, text: str | None) -> str:
        return f"{literal(instant_of(text, self.zone).isoformat()) if text else 'NULL'}::TIMESTAMPTZ"


def k_core(posts: Rows, k: int) -> tuple[Query, Query]:
    """The users (user_id) and the bookmarks (bookmark) of the k-core. Time is linear in the posts."""
    import igraph

    # Most bookmarks are too rare for any core, and need never reach memory.
    users, bookmarks = (
        spill(
            sql(
                f"""SELECT {end}, (row_number() OVER () - 1)::INTEGER AS node
                    FROM posts GROUP BY {end} HAVING count(*) >= {k:d}""",
                posts=posts,
            )
        )
        for end in ("user_id", "bookmark")
    )
    size, others = (sql("SELECT count(*) FROM nodes", nodes=nodes).value() for nodes in (users, bookmarks))
    edges = sql(
        f"""SELECT users.node AS a, bookmarks.node + {size:d} AS b
            FROM posts JOIN users USING (user_id) JOIN bookmarks USING (bookmark)""",
        posts=posts,
        users=users,
        bookmarks=bookmarks,
    )
    coreness = np.array(igraph.Graph(n=size + others, edges=edges.pl().to_numpy()).coreness())

    def inside(nodes: Query, own: np.ndarray) -> Query:
        kept = pl.DataFrame({"node": np.flatnonzero(own >= k)})
        return sql("SELECT * EXCLUDE (node) FROM nodes SEMI JOIN kept USING (node)", nodes=nodes, kept=kept)

    return inside(users, coreness[:size]), inside(bookmarks, coreness[size:])
