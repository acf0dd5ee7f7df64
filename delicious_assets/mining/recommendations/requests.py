"""Answers requests for one user's suggested bookmarks."""

from typing import TYPE_CHECKING

import polars as pl

from delicious_assets.common.suggestions.serving import UserSuggester
from delicious_assets.mining.recommendations.settings import RecommendationSettings

if TYPE_CHECKING:
    from delicious_assets.mining.recommendations.histories import HistoryEncoder
    from delicious_assets.mining.recommendations.ranking import BookmarkRanker


class BookmarkSuggester(UserSuggester):
    """Suggests bookmarks from a built study. One instance may serve several threads."""

    def suggest(self, user: str, top: int = 10) -> pl.DataFrame:
        """Return a user's best suggestions, best first, with the columns of `suggested_bookmarks`.

        The rows are the stored ones, or else the same rows computed now from the user's present posts. They
        are also computed if the user has since posted one of them. An unknown user gets what is popular now.
        """
        rows = self._stored_rows("suggested_bookmarks", user, top)
        # A withdrawal takes rows away, and blanks the reasons that may reveal it.
        is_whole = len(rows) == top == rows["rank"].max() and "" not in rows["reason"]
        if is_whole and not self._posts(user)["bookmark"].is_in(rows["bookmark"].implode()).any():
            return rows
        if (loaded := self._once("model", self._load_model)) is None:
            return rows.clear()
        from delicious_assets.mining.interests.saves import tick_sql

        encoder, ranker = loaded
        history = encoder.encode(user, self._posts(user, "tags", f"{tick_sql()} AS tick"))
        return ranker.rows(pl.Series([user]), history, top)

    def _load_model(self) -> "tuple[HistoryEncoder, BookmarkRanker] | None":
        """Load the stored model and the follows, or return None if the study has no model."""
        rows, weights = (self._table(name).pl() for name in ("bookmark_model", "bookmark_ranker"))
        if rows.is_empty() or weights.is_empty():
            return None
        from delicious_assets.mining.recommendations.histories import HistoryEncoder
        from delicious_assets.mining.recommendations.model import model_from_rows
        from delicious_assets.mining.recommendations.ranking import BookmarkRanker

        model, names = model_from_rows(rows)
        neighbours = self._settings.of(RecommendationSettings).neighbours
        ranker = BookmarkRanker(model, names, dict(weights.rows()), neighbours)
        return HistoryEncoder(names, self._table("follows")), ranker
