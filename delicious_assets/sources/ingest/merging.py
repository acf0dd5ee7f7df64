"""All readings as one table of each kind, and a digest of each month that shows which ones changed."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from delicious_assets.compute.engine import Query, literal, parquet, parquet_scan, row_count, spill, sql
from delicious_assets.errors import InputError
from delicious_assets.sources import merge
from delicious_assets.sources.ingest.digests import by_slot, month_digests, span
from delicious_assets.sources.ingest.listing import reading_folder
from delicious_assets.sources.ingest.titles import merged_titles
from delicious_assets.sources.redactions import Redactions
from delicious_assets.store.code_version import code_version
from delicious_assets.store.files import fingerprint, read_json
from delicious_assets.study.folder import StudyFolder


@dataclass(frozen=True)
class Merged:
    """The readings that a `sources` table names."""

    study: StudyFolder
    sources: pl.DataFrame

    def follows(self) -> Query:
        return merge.merge_follows(merge.files(self._folders(), "follows"))

    def accounts(self) -> Query:
        return merge.merge_accounts(merge.files(self._folders(), "accounts"))

    def titles(self) -> Query:
        self._require_readings()
        return merged_titles(self.study, self.readings, self._redactions())

    def rejected(self) -> Query:
        scan = parquet_scan((folder / "rejected.parquet" for folder in self._folders()), "filename = true")
        return sql(
            f"""SELECT source, member, row, reason FROM {scan}
                JOIN sources ON reading = parse_path(filename)[-2]""",
            sources=self.sources,
        )

    def posts(self, months: Collection[str]) -> Query:
        """The posts of some months."""
        self.month_digests()
        is_wanted = f"month IN ({', '.join(map(literal, months))})"
        slots = merge.with_month(merge.files(self._folders(), "slots"), self.sources["time_zone"][0])
        # The bounds let DuckDB skip the files that have no post in these months.
        first, end = span(sql(f"FROM slots WHERE {is_wanted}", slots=slots))
        return sql(
            f"""FROM posts WHERE {is_wanted}
                AND posted_at >= make_timestamptz({first:d}) AND posted_at < make_timestamptz({end:d})""",
            posts=self._all_posts(),
        )

    def row_count(self) -> int:
        """Posts and follows, with their copies in other sources."""
        return sum(row_count(merge.files(self._folders(), kind)) for kind in ("posts", "follows"))

    def month_digests(self) -> dict[str, str]:
        """Equal for a month exactly when its posts are, whichever files they come from."""

        def write(folder: Path) -> None:
            if not (digests := self._merge(folder)):
                raise self._no_posts()
            (folder / "months.json").write_text(json.dumps(digests))

        return read_json(self.study.cache_entries.get("merged", self.folder.name, write) / "months.json")

    @property
    def readings(self) -> dict[str, str]:
        """The key of each that holds data, and its rows, which grow as times in the future arrive."""
        with_data = self.sources.filter(~pl.col("format").is_in(["skipped", "unreadable"]))
        return {key: str(rows) for key, rows in sorted(with_data.select("reading", "rows_used").rows())}

    @property
    def folder(self) -> Path:
        facts = self.sources.select("reading", "rows_used", "time_zone").sort("reading").rows()
        return self.study.cache_entries.path("merged", fingerprint(facts, code_version(__name__)))

    def _merge(self, folder: Path) -> dict[str, str]:
        """Write the posts that stand in several sources, and give each month's digest."""
        readings, redactions = self._folders(), self._redactions()
        added = [merge.files(readings, "slots")]
        taken = []
        if redactions:
            affected = spill(redactions.affected(merge.files(readings, "posts")))
            taken.append(by_slot(affected))
            added.append(by_slot(redactions.applied(affected)))
        if len(readings) > 1:
            by_size = sorted(readings, key=lambda one: -(one / "posts.parquet").stat().st_size)
            copies = spill(
                merge.copies(*(merge.public_posts(some, redactions) for some in (by_size[:1], by_size[1:])))
            )
            merge.merge_posts(copies).write(overlap := folder / "overlap.parquet")
            added.append(by_slot(parquet([overlap])))
            taken.append(by_slot(copies))
        return month_digests(added, taken, self.sources["time_zone"][0])

    def _all_posts(self) -> Query:
        posts = merge.public_posts(self._folders(), self._redactions())
        overlap = self.folder / "overlap.parquet"
        if overlap.exists():
            posts = merge.with_overlap(posts, parquet([overlap]))
        return merge.with_month(posts, self.sources["time_zone"][0])

    def _folders(self) -> list[Path]:
        self._require_readings()
        return [reading_folder(self.study, key) for key in self.readings]

    def _require_readings(self) -> None:
        if not self.readings:
            raise self._no_posts()
        if not all(self.study.cache_entries.has("readings", key) for key in self.readings):
            raise InputError("The sources must be read again: materialize `sources` first.")

    def _redactions(self) -> Redactions:
        return Redactions.of(reading_folder(self.study, key) for key in self.readings)

    def _no_posts(self) -> InputError:
        settings = self.study.settings
        where = ", ".join(Path(entry.path).name for entry in settings.sources) or self.study.folder
        causes = self.sources["problem"].drop_nulls().to_list()[:1]
        if self.sources["rows_private"].sum():
            causes.append("Private posts are left out unless posts.include_private is set.")
        return InputError(" ".join([f"{where}: no valid post, and a study needs at least one.", *causes]))
