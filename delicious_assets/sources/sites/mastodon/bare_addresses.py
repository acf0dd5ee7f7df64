"""Keeps a status one bookmark when older posts name it by its bare address.

Up to version 0.2, a status without a link was stored under its address, which a stored post does not tell
apart from a link. Once any crawl of the study has stored it as a message, the address is known to be one.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.sites.journal import open_journal
from delicious_assets.store.locks import LockTaken, locked


def convert_to_messages(crawls: Path) -> None:
    """In every Mastodon crawl, add the `message:` prefix to bookmarks that are a known status's address."""
    bookmarks = {folder: _read_bookmarks(folder) for folder in crawls.glob("mastodon-*/")}
    status_addresses = {
        bookmark.removeprefix(MESSAGE)
        for crawl_bookmarks in bookmarks.values()
        for bookmark in crawl_bookmarks
        if bookmark.startswith(MESSAGE)
    }

    def convert(post: dict[str, Any]) -> dict[str, Any]:
        """Return a post's fields, with the prefix added if its bookmark is a known status's address."""
        return (
            post | {"bookmark": MESSAGE + post["bookmark"]} if post["bookmark"] in status_addresses else post
        )

    for folder, crawl_bookmarks in bookmarks.items():
        if not status_addresses.isdisjoint(crawl_bookmarks):
            # A process that holds the lock is crawling, and will do this when it ends.
            with suppress(LockTaken), locked(folder / ".lock", wait=False), open_journal(folder) as journal:
                journal.rewrite_posts(convert)
                journal.save([], {})


def _read_bookmarks(folder: Path) -> set[str]:
    """Return the distinct bookmarks in a crawl's published batches."""
    bookmarks: set[str] = set()
    for path in folder.glob("posts-*.parquet"):
        with suppress(FileNotFoundError):  # Another process has just replaced it.
            bookmarks.update(pl.read_parquet(path, columns=["bookmark"], glob=False)["bookmark"].drop_nulls())
    return bookmarks
