"""Defines the lookup of a user's most similar users."""

from typing import TYPE_CHECKING

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.mining.interests.requests import PeopleSuggester
from delicious_assets.mining.interests.settings import InterestSettings
from delicious_assets.views.lookups import Lookup

if TYPE_CHECKING:
    from delicious_assets.views.snapshot import Snapshot


def _similar_users(name: str, snapshot: "Snapshot", similar_users: Query) -> pl.DataFrame:
    """Return any user's most similar users. The parameter `similar_users` dates the section."""
    top = snapshot.settings.of(InterestSettings).neighbours
    rows = snapshot.suggester(PeopleSuggester).suggest(name, top)
    # The active people who are offered to someone who shares nothing do not have like interests.
    return rows.filter(pl.col("score") > 0).select("other_id", "score", "reason", "rank")


LOOKUPS = (
    Lookup(
        "user",
        "like_interests",
        "People with like interests",
        _similar_users,
        position=60,
        order="rank",
        first_rows=5,
        headings={"other_id": "User", "score": "Likeness", "reason": "Why", "rank": ""},
    ),
)
