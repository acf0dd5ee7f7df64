"""Merges bookmarks' titles incrementally, from the last merge and the readings added or removed since."""

import json
from collections.abc import Mapping
from pathlib import Path

from delicious_assets.compute.engine import Query, parquet, spill, sql, union
from delicious_assets.sources import merge, merge_messages
from delicious_assets.sources.ingest.packs import ReadingCache
from delicious_assets.sources.redactions import Redactions
from delicious_assets.sources.stored import StoredSource, scan_table
from delicious_assets.store.code_version import code_version
from delicious_assets.store.files import fingerprint, read_json
from delicious_assets.study.folder import StudyFolder


def titles_entry(readings: Mapping[str, str]) -> str:
    """Name the cache entry of the merged titles. `readings` maps each reading's key to its number of rows."""
    return _entry_prefix() + fingerprint(dict(readings))


def merged_titles(study: StudyFolder, readings: Mapping[str, str], redactions: Redactions) -> Query:
    """Return one title and address for each bookmark, from the cache if these readings were merged before."""

    def write(folder: Path) -> None:
        """Write the merged titles, and the readings that they came from, into a cache entry's folder."""
        _merge_incrementally(study, readings, redactions).write(folder / "titles.parquet")
        (folder / "readings.json").write_text(json.dumps(dict(readings)))

    return parquet([study.cache_entries.get("merged", titles_entry(readings), write) / "titles.parquet"])


def _entry_prefix() -> str:
    """Return the prefix of the names of the titles' cache entries that this version of the code wrote."""
    return f"titles-{code_version(__name__)}-"


def _merge_incrementally(study: StudyFolder, readings: Mapping[str, str], redactions: Redactions) -> Query:
    """Merge the titles, starting from an earlier merge if its readings are still cached."""
    cache, cached = study.cache_entries, ReadingCache(study)
    sources = list(cached.locate(readings).values())
    for name in (name for name in cache.names("merged") if name.startswith(_entry_prefix())):
        earlier = cache.path("merged", name)
        differences = read_json(earlier / "readings.json").items() ^ readings.items()
        keys = {key for key, _ in differences}
        changed = list(cached.locate(keys).values())
        if readings.keys() - keys and len(changed) == len(keys) and cache.has("merged", name):
            touched = spill(_affected_bookmarks(changed, sources))
            kept = "FROM titles ANTI JOIN touched USING (bookmark)"
            return union(
                [
                    sql(kept, titles=parquet([earlier / "titles.parquet"]), touched=touched),
                    merge.merge_titles(sources, redactions, only=touched),
                ]
            )
    return merge.merge_titles(sources, redactions)


def _affected_bookmarks(changed: list[StoredSource], sources: list[StoredSource]) -> Query:
    """Return the bookmarks that the `changed` readings name, or whose posts they make private or hide."""
    named = [scan_table(changed, "titles"), scan_table(changed, "posts")]
    if redactions := Redactions.of(changed):
        named.append(redactions.affected_posts(scan_table(sources, "posts")))
        if redactions.private_posts and (messages := merge_messages.scan_messages(sources)):
            withdrawn = "SELECT unnest(bookmarks) AS bookmark FROM messages SEMI JOIN private USING (key)"
            named.append(sql(withdrawn, messages=messages, private=redactions.private_posts))
    return sql("SELECT DISTINCT * FROM t", t=union(sql("SELECT bookmark FROM t", t=rows) for rows in named))
