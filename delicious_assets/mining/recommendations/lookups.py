"""Defines the lookup of the bookmarks suggested to a user."""

from typing import TYPE_CHECKING

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.mining.recommendations.requests import BookmarkSuggester
from delicious_assets.mining.recommendations.settings import RecommendationSettings
from delicious_assets.views.lookups import Lookup

if TYPE_CHECKING:
    from delicious_assets.views.snapshot import Snapshot


def _suggested_bookmarks(name: str, snapshot: "Snapshot", suggested_bookmarks: Query) -> pl.DataFrame:
    """Return any user's suggested bookmarks. The parameter `suggested_bookmarks` dates the section."""
    top = snapshot.settings.of(RecommendationSettings).suggestions
    return (
        snapshot.suggester(BookmarkSuggester).suggest(name, top).select("title", "bookmark", "reason", "rank")
    )


LOOKUPS = (
    Lookup(
        "user",
        "suggested_bookmarks",
        "Suggested bookmarks",
        _suggested_bookmarks,
        position=45,
        order="rank",
        first_rows=5,
        headings={"reason": "Why", "rank": ""},
    ),
)
