"""Keeping a status one bookmark when some posts name it by its bare address.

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
    """In every Mastodon crawl under `crawls`, give the posts of a known status's address its message."""
    bookmarks = {folder: _bookmarks(folder) for folder in crawls.glob("mastodon-*/")}
    known = {
        bookmark.removeprefix(MESSAGE)
        for found in bookmarks.values()
        for bookmark in found
        if bookmark.startswith(MESSAGE)
    }

    def convert(post: dict[str, Any]) -> dict[str, Any]:
        return post | {"bookmark": MESSAGE + post["bookmark"]} if post["bookmark"] in known else post

    for folder, found in bookmarks.items():
        if not known.isdisjoint(found):
            # A process that holds the lock is crawling, and will do this when it ends.
            with suppress(LockTaken), locked(folder / ".lock", wait=False), open_journal(folder) as journal:
                journal.rewrite_posts(convert)
                journal.save([], {})


def _bookmarks(folder: Path) -> set[str]:
    found: set[str] = set()
    for path in folder.glob("posts-*.parquet"):
        with suppress(FileNotFoundError):  # Another process has just replaced it.
            found.update(pl.read_parquet(path, columns=["bookmark"], glob=False)["bookmark"].drop_nulls())
    return found
