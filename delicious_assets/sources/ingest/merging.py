"""Merges all readings into one table of each kind, with a digest of each month to show which changed."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from delicious_assets.compute.engine import Query, literal, parquet, row_count, spill, sql
from delicious_assets.errors import InputError
from delicious_assets.sources import merge, merge_messages
from delicious_assets.sources.ingest.digests import message_digests, month_digests, slot_digests, time_span
from delicious_assets.sources.ingest.packs import ReadingCache
from delicious_assets.sources.ingest.titles import merged_titles
from delicious_assets.sources.redactions import Redactions
from delicious_assets.sources.stored import StoredSource, scan_table, scan_with_ids
from delicious_assets.store.code_version import code_version
from delicious_assets.store.files import fingerprint, read_json
from delicious_assets.study.folder import StudyFolder

_MESSAGE_CHANGES = ("replaced_messages.parquet", "changed_messages.parquet")


@dataclass(frozen=True)
class MergedSources:
    """Gives the merged posts, messages, follows, accounts and titles of the readings that `sources` names."""

    study: StudyFolder
    sources: pl.DataFrame

    def follows(self) -> Query:
        """Return the follows of all readings, without duplicates."""
        return merge.merge_follows(scan_table(self._stored, "follows"))

    def accounts(self) -> Query:
        """Return one row for each account that the crawls found."""
        return merge.merge_accounts(scan_table(self._stored, "accounts"))

    def titles(self) -> Query:
        """Return one title and address for each bookmark."""
        return merged_titles(self.study, self.readings, self._redactions())

    def rejected(self) -> Query:
        """Return source, member, row and reason of every row that a reading rejected."""
        ids = pl.DataFrame(
            {"reading": list(self._places), "source_id": [one.source_id for one in self._stored]}
        )
        return sql(
            """SELECT source, member, row, reason
               FROM rejected JOIN ids USING (source_id) JOIN sources USING (reading)""",
            rejected=scan_with_ids(self._stored, "rejected"),
            ids=ids,
            sources=self.sources,
        )

    def posts(self, months: Collection[str]) -> Query:
        """Return the merged public posts of the given months."""
        self._merge()
        is_wanted = f"month IN ({', '.join(map(literal, months))})"
        slots = merge.with_month(scan_table(self._stored, "slots"), self.sources["time_zone"][0])
        # The bounds let DuckDB skip the files that have no post in these months.
        first, end = time_span(sql(f"FROM slots WHERE {is_wanted}", slots=slots))
        return sql(
            f"""FROM posts WHERE {is_wanted}
                AND posted_at >= make_timestamptz({first:d}) AND posted_at < make_timestamptz({end:d})""",
            posts=self._all_posts(),
        )

    def messages(self) -> Query | None:
        """Return the merged public messages with their month and digest, or None if no reading has any."""
        if not (stored := merge_messages.scan_messages(self._stored)):
            return None
        return self._with_changes(stored, self._merge())

    def message_digests(self) -> dict[str, str]:
        """Return a digest of each month's messages."""
        return read_json(self._merge() / "message_months.json")

    def row_count(self) -> int:
        """Count the posts and follows of all readings, including duplicates between sources."""
        return sum(row_count(scan_table(self._stored, kind)) for kind in ("posts", "follows"))

    def month_digests(self) -> dict[str, str]:
        """Return a digest of each month's posts, which does not depend on the files that they come from."""
        return read_json(self._merge() / "months.json")

    @cached_property
    def readings(self) -> dict[str, str]:
        """Map the key of each reading that holds data to its number of used rows, as text.

        That number can grow under the same key, when rows that were dated in the future become valid.
        """
        with_data = self.sources.filter(~pl.col("format").is_in(["skipped", "unreadable"]))
        return {key: str(rows) for key, rows in sorted(with_data.select("reading", "rows_used").rows())}

    @cached_property
    def folder(self) -> Path:
        """Return the folder of the cache entry for this merge."""
        facts = self.sources.select("reading", "rows_used", "time_zone").sort("reading").rows()
        return self.study.cache_entries.path("merged", fingerprint(facts, code_version(__name__)))

    def _merge(self) -> Path:
        """Merge the readings unless that is cached, and return the folder of the cache entry."""

        def write(folder: Path) -> None:
            """Write what merging changes, and each month's digests, into a cache entry's folder."""
            redactions = self._redactions()
            if not (digests := self._write_overlap(folder, redactions)):
                raise self._no_posts_error()
            (folder / "months.json").write_text(json.dumps(digests))
            digests = self._write_message_changes(folder, redactions)
            (folder / "message_months.json").write_text(json.dumps(digests))

        return self.study.cache_entries.get("merged", self.folder.name, write)

    def _write_message_changes(self, folder: Path, redactions: Redactions) -> dict[str, str]:
        """Write the messages that merging changes, and return the digest of each month's messages."""
        if not (stored := merge_messages.scan_messages(self._stored)):
            return {}
        for rows, name in zip(merge_messages.find_changes(stored, redactions), _MESSAGE_CHANGES, strict=True):
            rows.write(folder / name)
        return message_digests(self._with_changes(stored, folder))

    def _with_changes(self, stored: Query, folder: Path) -> Query:
        """Apply the changes that are cached in `folder` to the stored messages, and add their month."""
        changes = merge_messages.MessageChanges(*(parquet([folder / name]) for name in _MESSAGE_CHANGES))
        return merge.with_month(changes.apply(stored), self.sources["time_zone"][0])

    def _write_overlap(self, folder: Path, redactions: Redactions) -> dict[str, str]:
        """Write the merged form of the posts that are in several sources, and return each month's digest."""
        readings = self._stored
        added = [scan_table(readings, "slots")]
        removed = []
        if redactions:
            affected = spill(redactions.affected_posts(scan_table(readings, "posts")))
            removed.append(slot_digests(affected))
            added.append(slot_digests(redactions.apply(affected)))
        if len(readings) > 1:
            by_size = [
                self._places[key] for key in sorted(self.readings, key=lambda k: -int(self.readings[k]))
            ]
            copies = spill(
                merge.duplicated_posts(
                    *(merge.public_posts(group, redactions) for group in (by_size[:1], by_size[1:]))
                )
            )
            merge.merge_posts(copies).write(overlap := folder / "overlap.parquet")
            added.append(slot_digests(parquet([overlap])))
            removed.append(slot_digests(copies))
        return month_digests(added, removed, self.sources["time_zone"][0])

    def _all_posts(self) -> Query:
        """Return the public posts of every month, with duplicates merged and a month column."""
        posts = merge.public_posts(self._stored, self._redactions())
        overlap = self.folder / "overlap.parquet"
        if overlap.exists():
            posts = merge.replace_duplicates(posts, parquet([overlap]))
        return merge.with_month(posts, self.sources["time_zone"][0])

    @cached_property
    def _places(self) -> dict[str, StoredSource]:
        """Map each reading that holds data to its rows. Raise InputError if none does, or one is missing."""
        if not self.readings:
            raise self._no_posts_error()
        places = ReadingCache(self.study).locate(self.readings)
        if len(places) < len(self.readings):
            raise InputError("The sources must be read again: materialize `sources` first.")
        return places

    @property
    def _stored(self) -> list[StoredSource]:
        """Return where the rows of each reading that holds data are."""
        return list(self._places.values())

    def _redactions(self) -> Redactions:
        """Return the posts and tags that any reading marks as private or withdrawn."""
        return Redactions.of(self._stored)

    def _no_posts_error(self) -> InputError:
        """Return the error for a study without a valid post, with the likely causes."""
        settings = self.study.settings
        where = ", ".join(entry.name for entry in settings.sources) or self.study.folder
        causes = self.sources["problem"].drop_nulls().to_list()[:1]
        if self.sources["rows_private"].sum():
            causes.append("Private posts are left out unless posts.include_private is set.")
        return InputError(" ".join([f"{where}: no valid post, and a study needs at least one.", *causes]))
