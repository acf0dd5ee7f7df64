"""Finds the bookmark under which a link that someone typed would have been stored."""

import re
from collections.abc import Sequence

import polars as pl

from delicious_assets.compute.engine import sql
from delicious_assets.sources import messages
from delicious_assets.sources.urls import normalize_url


def stored_bookmarks(links: Sequence[str], *, merge_urls: bool = True) -> list[str]:
    """Return each link's bookmark: `message:` and an id if it leads to a message, or else its address.

    With `merge_urls`, the address is normalized.
    """
    as_messages: dict[str, str] = {}
    # The query is slow to plan, so it runs only for links that may lead to a message. It checks them again,
    # because Python's digits and letters include those of other scripts, and DuckDB's do not.
    if found := [link for link in links if re.match(messages.MESSAGE_URL, link)]:
        text = f"SELECT link, {messages.to_bookmark('link')} FROM t WHERE {messages.is_message_url('link')}"
        as_messages = dict(sql(text, t=pl.DataFrame({"link": found})).pl().rows())
    return [as_messages.get(link) or (normalize_url(link) if merge_urls else link) for link in links]
