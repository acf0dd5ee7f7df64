"""The tags that would be suggested for a bookmark."""

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.semantics.tagging.requests import suggest_tags
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.snapshot import Snapshot

_SUGGESTED = 10


def _suggested(name: str, snapshot: Snapshot, posts_by_bookmark: Query) -> pl.DataFrame:
    if not sql("SELECT count(*) FROM t", t=snapshot.table("tag_cues")).value():
        return pl.DataFrame(schema={"tag": pl.String, "rank": pl.Int64})
    # Said outright, so that only this bookmark's posts are read.
    narrowed = {
        "posts_by_bookmark": sql(f"FROM t WHERE bookmark = {literal(name)}", t=posts_by_bookmark),
        "posts_by_user": sql("FROM t WHERE false", t=posts_by_bookmark),
    }
    wanted = pl.DataFrame({"user_id": [""], "bookmark": [name]})
    found = suggest_tags(
        wanted,
        lambda table: narrowed.get(table) or snapshot.table(table),
        snapshot.settings.posts,
        top=_SUGGESTED,
    )
    return found.select("tag", "rank")


LOOKUPS = (
    Lookup(
        "bookmark",
        "suggested_tags",
        "Suggested tags",
        _suggested,
        position=40,
        caption="For someone new who saves it, the best first.",
        form="chips",
        order="rank",
        headings={"rank": ""},
    ),
)
