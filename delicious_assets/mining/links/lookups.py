"""Defines the lookups of a user's fans, follows and suggested ties."""

from typing import TYPE_CHECKING

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.mining.links.requests import TieSuggester
from delicious_assets.mining.links.settings import LinkSettings
from delicious_assets.views.lookups import Lookup

if TYPE_CHECKING:
    from delicious_assets.views.snapshot import Snapshot


def _suggested_ties(name: str, snapshot: "Snapshot", predicted_links: Query) -> pl.DataFrame:
    """Return any user's predicted ties. The parameter `predicted_links` dates the section."""
    rows = snapshot.suggester(TieSuggester).suggest(name, snapshot.settings.of(LinkSettings).suggestions)
    return rows.select(
        "candidate_id", "score", "reason", "shared_friends", "shared_bookmarks", "shared_tags", "rank"
    )


LOOKUPS = (
    Lookup(
        "user",
        "suggested_ties",
        "People they might follow",
        _suggested_ties,
        position=50,
        caption="The likeliest first, with what the two have in common.",
        order="rank",
        first_rows=5,
        headings={"candidate_id": "User", "score": "", "rank": ""},
        links={"shared_friends": "user", "shared_bookmarks": "bookmark", "shared_tags": "tag"},
    ),
    Lookup(
        "user",
        "fans",
        "Followed by",
        "SELECT fan_id, followed_at FROM follows WHERE user_id = $name",
        position=70,
        form="chips",
        order="fan_id",
        headings={"fan_id": "User", "followed_at": "Since"},
    ),
    Lookup(
        "user",
        "follows",
        "Follows",
        "SELECT user_id, followed_at FROM follows WHERE fan_id = $name",
        position=71,
        form="chips",
        order="user_id",
        headings={"followed_at": "Since"},
    ),
)
