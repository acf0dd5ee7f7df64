"""Finds the bookmark under which a link that someone typed would have been stored."""

from collections.abc import Sequence

import polars as pl

from delicious_assets.compute.engine import sql
from delicious_assets.sources import messages
from delicious_assets.sources.urls import normalize_url


def stored_bookmarks(links: Sequence[str], *, merge_urls: bool = True) -> list[str]:
    """Return each link's bookmark: `message:` and an id if it leads to a message, or else its address.

    With `merge_urls`, the address is normalized.
    """
    as_messages = sql(
        f"""SELECT CASE WHEN {messages.is_message_url("link")} THEN {messages.to_bookmark("link")} END
            FROM links ORDER BY place""",
        links=pl.DataFrame({"link": links}, schema={"link": pl.String}).with_row_index("place"),
    )
    return [
        message or (normalize_url(link) if merge_urls else link)
        for link, message in zip(links, as_messages.pl().to_series(), strict=True)
    ]
