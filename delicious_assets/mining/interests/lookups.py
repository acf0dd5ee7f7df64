"""Defines the lookup of a user's most similar users."""

from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "user",
        "like_interests",
        "People with like interests",
        "SELECT other_id, score, reason, rank FROM similar_users WHERE user_id = $name",
        position=60,
        order="rank",
        first_rows=5,
        headings={"other_id": "User", "score": "Likeness", "reason": "Why", "rank": ""},
    ),
)
