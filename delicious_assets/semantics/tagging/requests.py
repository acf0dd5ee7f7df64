"""This module suggests tags from a built study, for users and bookmarks as someone typed them."""

from collections.abc import Callable
from typing import Any

import polars as pl

from delicious_assets.compute.analysis import check_input_rows
from delicious_assets.compute.engine import Query, collect, sql
from delicious_assets.errors import InputError
from delicious_assets.semantics.tagging.evidence import TagHistory, posts_with_tags
from delicious_assets.semantics.tagging.suggest import candidate_batches, rank_candidates
from delicious_assets.settings.model import Settings
from delicious_assets.settings.reading import PostSettings
from delicious_assets.sources.tags import trimmed
from delicious_assets.sources.typed_links import stored_bookmarks


class TagSuggester:
    """Suggests tags from a study's tables. `table` returns a table's rows by name."""

    def __init__(self, table: Callable[[str], Query], settings: Settings) -> None:
        self._table, self._settings = table, settings

    def suggest(self, posts: Any, top: int = 10) -> pl.DataFrame:
        """Suggest the `top` tags for each distinct row of a frame with any of user_id, bookmark and title.

        The result has those of the three columns that were given, and tag, rank, score and reason.
        """
        given = collect(check_input_rows("The frame", posts, ""))
        columns = [name for name in ("user_id", "bookmark", "title") if name in given.columns]
        if not columns:
            raise InputError("The frame needs one of the columns user_id, bookmark and title.")
        given = given.select(columns).unique(maintain_order=True)
        blank = {name: pl.lit(None, pl.String) for name in ("user_id", "bookmark") if name not in columns}
        given = given.with_columns(**blank)
        found = suggest_tags(given, self._table, self._settings.posts, top=top)
        rows = given.join(found, on=["user_id", "bookmark"], nulls_equal=True, maintain_order="left_right")
        return rows.drop(blank).with_columns(score=pl.lit(None, pl.Float64), reason=pl.lit(None, pl.String))


def suggest_tags(
    wanted: Any, read_table: Callable[[str], Query], settings: PostSettings, *, top: int
) -> pl.DataFrame:
    """Return user_id, bookmark, tag and rank of the `top` tags for each wanted (user_id, bookmark) pair.

    The user and the bookmark come back as they were given. `read_table` returns a study's table by name.
    """
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}.")
    given = collect(check_input_rows("The frame", wanted, "user_id bookmark")).select("user_id", "bookmark")
    given = given.unique(maintain_order=True)
    history = TagHistory(
        posts_with_tags(read_table("posts_by_user")),
        posts_with_tags(read_table("posts_by_bookmark")),
        read_table("tag_cues"),
    )
    if sql("FROM cues LIMIT 1", cues=history.cues).pl().is_empty():
        raise InputError("No post of this study has a tag, so there is none to suggest.")
    weights = read_table("tag_ranker").pl()
    ranks = pl.concat(
        [
            pl.DataFrame(schema={"request": pl.Int32, "tag": pl.String, "rank": pl.Int64}),
            *(
                rank_candidates(batch, weights, top)
                for batch in candidate_batches(clean_requests(given, settings), history)
            ),
        ]
    )
    return given[ranks["request"]].hstack(ranks.drop("request"))


def clean_requests(given: pl.DataFrame, settings: PostSettings) -> pl.DataFrame:
    """Clean user_id and bookmark in the way that posts are cleaned, so that they match the stored ones.

    A missing value becomes the empty string, which matches no user or bookmark.
    """
    # Whole numbers become floats in a pandas column that has a gap.
    text = given.with_columns(pl.selectors.float().cast(pl.Int64, strict=False)).cast(pl.String)
    cleaned = sql(
        f"""SELECT coalesce({trimmed("user_id")}, '') AS user_id,
                coalesce({trimmed("bookmark")}, '') AS bookmark
            FROM given ORDER BY place""",
        given=text.with_row_index("place"),
    ).pl()
    bookmarks = stored_bookmarks(cleaned["bookmark"].to_list(), merge_urls=settings.merge_urls)
    return cleaned.with_columns(bookmark=pl.Series(bookmarks, dtype=pl.String))
