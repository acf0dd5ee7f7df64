"""Finds the titles of the few bookmarks that a page shows."""

from collections.abc import Iterable

import polars as pl

from delicious_assets.compute.engine import literal, sql
from delicious_assets.views.snapshot import Snapshot
from delicious_assets.views.table_view import Titles

# Past this many bookmarks, one pass over the index is quicker than picking them out.
_MAX_LITERAL_IDS = 1000


def find_titles(snapshot: Snapshot, bookmarks: Iterable[str]) -> Titles:
    """Map bookmarks to their title and to their URL, if that differs from their id.

    `titles` is not sorted, so it is read only for the bookmarks that are newer than the index.
    """
    wanted = set(bookmarks)
    found: dict[str, tuple[str | None, str | None]] = {}
    for table in (
        ("bookmark_index",) if snapshot.is_current("bookmark_index") else ("bookmark_index", "titles")
    ):
        missing = sorted(wanted - found.keys())
        if not missing or (rows := snapshot.if_built(table)) is None:
            continue
        listed = ", ".join(map(literal, missing)) if len(missing) <= _MAX_LITERAL_IDS else "FROM missing"
        known = sql(
            f"SELECT bookmark, title, nullif(url, bookmark) FROM everything WHERE bookmark IN ({listed})",
            everything=rows,
            missing=pl.DataFrame({"bookmark": missing}),
        )
        found |= {bookmark: (title, url) for bookmark, title, url in known.pl().rows()}
    return found
