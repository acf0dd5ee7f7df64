"""Defines the lookup of the bookmarks suggested to a user."""

from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "user",
        "suggested_bookmarks",
        "Suggested bookmarks",
        "SELECT title, bookmark, reason, rank FROM suggested_bookmarks WHERE user_id = $name",
        position=45,
        order="rank",
        first_rows=5,
        headings={"reason": "Why", "rank": ""},
    ),
)
