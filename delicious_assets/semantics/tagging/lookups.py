"""This lookup shows the tags that would be suggested for a bookmark."""

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.snapshot import Snapshot

_TAGS_SHOWN = 10


def _tags_for_new_user(name: str, snapshot: Snapshot, posts_by_bookmark: Query) -> pl.DataFrame:
    """Return the tag and rank of the suggestions for a new user who saves the bookmark `name`."""
    if sql("SELECT 1 FROM t WHERE len(tags) > 0 LIMIT 1", t=posts_by_bookmark).pl().is_empty():
        return pl.DataFrame(schema={"tag": pl.String, "rank": pl.Int64})
    # Every command imports this module, and few of them need SciPy and Numba.
    from delicious_assets.semantics.tagging.requests import TagSuggester

    return snapshot.suggester(TagSuggester).suggest(pl.DataFrame({"bookmark": [name]}), _TAGS_SHOWN)[
        "tag", "rank"
    ]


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
