"""Suggests bookmarks that a user may want to save next."""

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData


def require_shared_bookmarks(bookmark_codes: Rows, user_codes: Rows) -> None:
    """Raise `TooLittleData` unless some user can be offered a bookmark. It loads no numerical library."""
    fewest_savers, users = (
        sql(
            "SELECT min(users), (SELECT count(*) FROM users) FROM bookmarks WHERE users > 1",
            bookmarks=bookmark_codes,
            users=user_codes,
        )
        .pl()
        .row(0)
    )
    if fewest_savers is None:
        raise TooLittleData("No bookmark was saved by two users.")
    if fewest_savers == users:
        raise TooLittleData("Every user has saved every bookmark that two users have.")
