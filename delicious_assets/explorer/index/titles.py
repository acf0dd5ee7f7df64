"""Finds the titles of the few bookmarks that a page shows."""

from collections.abc import Iterable

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.compute.placeholders import is_placeholder
from delicious_assets.views.snapshot import Snapshot
from delicious_assets.views.table_view import Titles

# Past this many bookmarks, one pass over the index is quicker than picking them out.
_MAX_LITERAL_IDS = 1000


def find_titles(snapshot: Snapshot, bookmarks: Iterable[str]) -> Titles:
    """Map bookmarks to their title and to their URL, if that differs from their id.

    `titles` is not sorted, so it is read only for the bookmarks that are newer than the index.
    """
    wanted = set(bookmarks)
    found = _read_titles(snapshot.if_built("bookmark_index"), wanted)
    if snapshot.is_current("bookmark_index"):
        return found
    # Editing a message withdraws its old text, which leaves the index without any.
    settled = {name for name, (title, _) in found.items() if title or not is_placeholder(name)}
    return {**found, **_read_titles(snapshot.if_built("titles"), wanted - settled)}


def _read_titles(table: Query | None, bookmarks: set[str]) -> Titles:
    """Map those of the bookmarks that are in a table to their title and URL."""
    if table is None or not bookmarks:
        return {}
    wanted = sorted(bookmarks)
    listed = ", ".join(map(literal, wanted)) if len(wanted) <= _MAX_LITERAL_IDS else "FROM wanted"
    known = sql(
        f"SELECT bookmark, title, nullif(url, bookmark) FROM everything WHERE bookmark IN ({listed})",
        everything=table,
        wanted=pl.DataFrame({"bookmark": wanted}),
    )
    return {bookmark: (title, url) for bookmark, title, url in known.pl().rows()}
