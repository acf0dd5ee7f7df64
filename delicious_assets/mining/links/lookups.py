"""Defines the lookups of a user's fans, follows and suggested ties."""

from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "user",
        "suggested_ties",
        "People they might follow",
        """SELECT candidate_id, score, shared_friends, shared_bookmarks, shared_tags, rank
           FROM predicted_links WHERE user_id = $name""",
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
