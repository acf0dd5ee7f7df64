"""Answers requests for one user's suggested bookmarks."""

from collections.abc import Callable

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.settings.model import Settings


class BookmarkSuggester:
    """Suggests bookmarks from a built study. One instance may serve several threads."""

    def __init__(self, table: Callable[[str], Query], settings: Settings) -> None:
        self._table, self._settings = table, settings

    def suggest(self, user: str, top: int = 10) -> pl.DataFrame:
        """Return a user's best suggestions, best first, with the columns of `suggested_bookmarks`."""
        text = f"FROM t WHERE user_id = {literal(user)} AND rank <= {top:d} ORDER BY rank"
        return sql(text, t=self._table("suggested_bookmarks")).pl()
