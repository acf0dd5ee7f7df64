"""Finds each user's most similar users, by the bookmarks and tags that they share."""

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData

NOTHING_SHARED = "No two users share a bookmark or a tag."


def require_shared_interests(bookmark_codes: Rows, coded_tags: Rows) -> None:
    """Raise `TooLittleData` unless two users share a bookmark or a tag. It loads no numerical library."""
    shared_bookmark = sql("FROM t WHERE users > 1 LIMIT 1", t=bookmark_codes)
    shared_tag = sql(
        "SELECT tag_code FROM t GROUP BY ALL HAVING min(user_code) < max(user_code)", t=coded_tags
    )
    if shared_bookmark.pl().is_empty() and shared_tag.pl().is_empty():
        raise TooLittleData(NOTHING_SHARED)
