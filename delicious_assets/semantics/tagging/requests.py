"""Tags for users and bookmarks as someone types them, from a study's tables."""

from collections.abc import Callable
from typing import Any

import polars as pl

from delicious_assets.compute.analysis import checked_rows
from delicious_assets.compute.engine import Query, collect, sql
from delicious_assets.errors import InputError
from delicious_assets.semantics.tagging.evidence import TagHistory, tagged
from delicious_assets.semantics.tagging.suggest import candidates, suggested
from delicious_assets.settings.reading import PostSettings
from delicious_assets.sources import urls
from delicious_assets.sources.tags import trimmed


def suggest_tags(
    wanted: Any, rows: Callable[[str], Query], settings: PostSettings, *, top: int
) -> pl.DataFrame:
    """user_id, bookmark, tag, rank; the first two as they were given. `rows` gives a table by its name."""
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}.")
    given = collect(checked_rows("The frame", wanted, "user_id bookmark")).select("user_id", "bookmark")
    given = given.unique(maintain_order=True)
    evidence = TagHistory(tagged(rows("posts_by_user")), tagged(rows("posts_by_bookmark")), rows("tag_cues"))
    if sql("FROM cues LIMIT 1", cues=evidence.cues).pl().is_empty():
        raise InputError("No post of this study has a tag, so there is none to suggest.")
    weights = rows("tag_ranker").pl()
    ranks = pl.concat(
        [
            pl.DataFrame(schema={"request": pl.Int32, "tag": pl.String, "rank": pl.Int64}),
            *(suggested(found, weights, top) for found in candidates(as_posted(given, settings), evidence)),
        ]
    )
    return given[ranks["request"]].hstack(ranks.drop("request"))


def as_posted(given: pl.DataFrame, settings: PostSettings) -> pl.DataFrame:
    """Cleaned as posts are. What is missing becomes empty, as no user or bookmark is."""
    # Whole numbers become floats in a pandas column that has a gap.
    text = given.with_columns(pl.selectors.float().cast(pl.Int64, strict=False)).cast(pl.String)
    cleaned = sql(
        f"""SELECT coalesce({trimmed("user_id")}, '') AS user_id,
                coalesce({trimmed("bookmark")}, '') AS bookmark
            FROM given ORDER BY place""",
        given=text.with_row_index("place"),
    ).pl()
    if not settings.merge_urls:
        return cleaned
    return cleaned.with_columns(pl.col("bookmark").map_elements(urls.merged, pl.String))
