"""Builds the report's section on which part of the sources was studied."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows
from delicious_assets.views.words import count_phrase, shortened


@finding("")
def narrowed(scope_summary: Query) -> Iterator[str]:
    """Yield a sentence on which posts the scope keeps, and how many posts and follows it leaves out."""
    rules = scope_summary.pl().sort("position")
    posts, follows = (int(rules[f"{noun}s_left_out"].sum()) for noun in ("post", "follow"))
    others = f" and {count_phrase(follows, 'follow')}" if follows else ""
    keeps = shortened(", ".join(rules["keeps"]), 400)
    yield f"Its scope is the posts {keeps}, which leaves out {count_phrase(posts, 'post')}{others}."


@listing(
    "The scope",
    "Each rule applies to what those above it kept. Earliness counts the saves before the window.",
)
def scope_rules(scope_summary: Query) -> pl.DataFrame:
    """List each rule of the scope with the posts and follows that it left out."""
    return top_rows(
        """SELECT keeps AS "Keeps the posts", posts_left_out AS "Posts left out",
            follows_left_out AS "Follows left out" FROM t ORDER BY position""",
        t=scope_summary,
    )


SECTION = ReportSection("data", position=12, findings=(narrowed,), exhibits=(scope_rules,))
