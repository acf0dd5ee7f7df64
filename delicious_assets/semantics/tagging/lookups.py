"""This lookup shows the tags that would be suggested for a bookmark."""

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.semantics.tagging.requests import suggest_tags
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.snapshot import Snapshot

_TAGS_SHOWN = 10


def _tags_for_new_user(name: str, snapshot: Snapshot, posts_by_bookmark: Query) -> pl.DataFrame:
    """Return the tag and rank of the suggestions for a new user who saves the bookmark `name`."""
    if not sql("SELECT count(*) FROM t", t=snapshot.table("tag_cues")).value():
        return pl.DataFrame(schema={"tag": pl.String, "rank": pl.Int64})
    # A literal filter lets DuckDB read only this bookmark's posts.
    filtered = {
        "posts_by_bookmark": sql(f"FROM t WHERE bookmark = {literal(name)}", t=posts_by_bookmark),
        "posts_by_user": sql("FROM t WHERE false", t=posts_by_bookmark),
    }
    wanted = pl.DataFrame({"user_id": [""], "bookmark": [name]})
    suggestions = suggest_tags(
        wanted,
        lambda table: filtered.get(table) or snapshot.table(table),
        snapshot.settings.posts,
        top=_TAGS_SHOWN,
    )
    return suggestions.select("tag", "rank")


LOOKUPS = (
    Lookup(
        "bookmark",
        "suggested_tags",
        "Suggested tags",
        _tags_for_new_user,
        position=40,
        caption="For someone new who saves it, the best first.",
        form="chips",
        order="rank",
        headings={"rank": ""},
    ),
)
