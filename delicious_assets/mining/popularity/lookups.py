"""Declares the counts that head the explorer's user and tag pages, and its full rankings."""

from delicious_assets.common.tag_ranking import TAG_RANKING, TAG_RANKING_CAPTION, with_robust_counts
from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "user",
        "popularity",
        "Popularity",
        """SELECT posts, fans, rank, early_adoptions, early_finds, top_tags FROM user_popularity
           WHERE user_id = $name""",
        position=0,
        form="totals",
        headings={"rank": "", "top_tags": ""},
    ),
    Lookup(
        "tag",
        "popularity",
        "Popularity",
        "SELECT posts, bookmarks, users FROM tag_popularity WHERE tag = $name LIMIT 1",
        position=0,
        form="totals",
    ),
    Lookup(
        "user",
        "early_finds",
        "Early finds",
        "SELECT bookmark, place, users, posted_at FROM early_finds WHERE user_id = $name",
        position=40,
        caption="Bookmarks that caught on, of which they were among the first savers.",
        order="users DESC, bookmark",
        headings={"users": "Savers"},
    ),
    Lookup(
        "study",
        "bookmarks",
        "Most saved bookmarks",
        "SELECT bookmark, users, top_tags FROM bookmark_popularity",
        position=40,
        headings={"users": "Savers", "top_tags": "Tags"},
    ),
    Lookup(
        "study",
        "tags",
        "Most used tags",
        with_robust_counts,
        position=41,
        caption=TAG_RANKING_CAPTION,
        order=TAG_RANKING,
        form="chips",
    ),
    Lookup(
        "study",
        "users",
        "Most active users",
        "SELECT user_id, posts, fans, early_finds, top_tags FROM user_popularity",
        position=42,
        form="chips",
        order="posts DESC, user_id",
        headings={"top_tags": "Tags"},
    ),
)
