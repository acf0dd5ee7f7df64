"""Stores a study's tables as Parquet files that never change, each table with a manifest that names them.

New files are written beside the old. Replacing the manifest is the one step that changes a table, so a
crash or a full disk leaves it wholly old or wholly new.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from pydantic import ValidationError

from delicious_assets.compute.engine import PARQUET, Query, Rows, literal, parquet, sql
from delicious_assets.errors import InputError
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.files import Hashes, fingerprint, flush, read_json, write_text
from delicious_assets.store.manifest import WHOLE, Manifest, Partition
from delicious_assets.store.recency import Recency
from delicious_assets.store.schema import Table
from delicious_assets.store.schema_check import value_tests

FORMAT = 1

# Nothing else is ever deleted: the folder may have held someone's own files before it was a study.
_OURS = re.compile(r"(all|\d{4}-\d\d)\.[0-9a-f]{12}\.parquet|\.[0-9a-f]{32}\.draft")


class Store:
    """A study's stored tables.

    With a `snapshot`, which is a run's own folder of manifests, it ignores what other runs publish.
    """

    def __init__(self, folder: Path, hashes: Hashes, snapshot: Path | None = None) -> None:
        self.folder = folder
        self.hashes = hashes
        self._snapshot = snapshot
        self.staging = folder / ".staging"
        self.superseded = folder / ".superseded"
        self._format = folder / "FORMAT"
        self._source_names = folder / "source_names.json"

    def refuse_newer_format(self) -> None:
        """Raise `InputError` if the study was written in a format that this version cannot read."""
        written = self._format.read_text().strip() if self._format.exists() else str(FORMAT)
        if written != str(FORMAT):
            raise InputError(
                f"{self._format}: the study has format {written}, and this version reads format {FORMAT}. "
                "Upgrade delicious-assets to open a newer study."
            )

    def exists(self) -> bool:
        """Return whether the study's folder of tables has been created."""
        return self._format.exists()

    def create(self) -> None:
        """Create the folder of tables, and record its format."""
        write_text(self._format, f"{FORMAT}\n")

    def manifest(self, name: str) -> Manifest | None:
        """Return a table's manifest, or None if it was never built or the manifest is damaged."""
        # Plain strings, since a run comes here thousands of times and `Path` would take most of the time.
        file = (
            f"{self._snapshot}/{name}.json" if self.is_pinned(name) else f"{self.folder}/{name}/manifest.json"
        )
        try:
            with open(file, "rb") as stored:  # noqa: PTH123
                return Manifest.model_validate_json(stored.read())
        except (FileNotFoundError, ValidationError):
            return None

    def manifests(self) -> dict[str, Manifest]:
        """Return the manifest of each table that has been built."""
        return {name: manifest for name in CATALOGUE if (manifest := self.manifest(name))}

    def pin(self, names: Iterable[str]) -> None:
        """Copy these tables' published manifests into the run's snapshot."""
        for name in names if self._snapshot else ():
            draft = Path(f"{self._snapshot}/{uuid4().hex}")
            with suppress(FileNotFoundError):
                shutil.copyfile(self.folder / name / "manifest.json", draft)
                draft.replace(draft.with_name(f"{name}.json"))

    def is_pinned(self, name: str) -> bool:
        """Return whether the run's snapshot has its own manifest of a table."""
        return bool(self._snapshot and os.path.exists(f"{self._snapshot}/{name}.json"))  # noqa: PTH110

    def unpin(self, names: Iterable[str]) -> None:
        """Remove tables from the run's snapshot, so that it sees their published versions again."""
        for name in names if self._snapshot else ():
            Path(f"{self._snapshot}/{name}.json").unlink(missing_ok=True)

    def intact_manifest(self, name: str) -> Manifest | None:
        """Return a table's manifest if it is built and all its files are undamaged, or else None."""
        manifest = self.manifest(name)
        return None if manifest is None or self.damaged(name, manifest) else manifest

    def is_usable(self, name: str, manifest: Manifest | None = None) -> bool:
        """Return whether a table is undamaged and has all of today's columns, which an old one may lack."""
        manifest = manifest or self.manifest(name)
        is_whole = manifest and not self.damaged(name, manifest)
        stored = self.scan(name, manifest.parts).types() if manifest and is_whole else {}
        return all(column.name in stored for column in CATALOGUE[name].columns)

    def require(self, name: str) -> Manifest:
        """Return the manifest of an undamaged table, or raise an `InputError` that says how to build it."""
        if manifest := self.intact_manifest(name):
            return manifest
        state = "is damaged" if self.manifest(name) else "has not been built"
        raise InputError(f"{name} {state}. Build it with `delicious run --study {self.folder.parent}`.")

    def damaged(self, name: str, manifest: Manifest) -> list[str]:
        """List the parts of a table whose file is missing or altered."""
        return [
            key
            for key, part in manifest.parts.items()
            if part.file and not self.hashes.matches(self.folder / name / part.file, part.file_hash)
        ]

    def files(self, name: str, parts: Mapping[str, Partition]) -> list[Path]:
        """List the Parquet files of some parts of a table, in order."""
        return [self.folder / name / part.file for _, part in sorted(parts.items()) if part.file]

    def live_files(self) -> set[Path]:
        """Return every file that a manifest names."""
        return {
            file for name, manifest in self.manifests().items() for file in self.files(name, manifest.parts)
        }

    def delete_files(self, *, keep: Collection[Path] = ()) -> None:
        """Delete the files that no manifest names. Needs the study's lock."""
        for file in set(self.folder.glob("*/*")) - self.live_files() - set(keep):
            if _OURS.fullmatch(file.name):
                file.unlink()
        shutil.rmtree(self.staging, ignore_errors=True)

    def scan(self, name: str, parts: Mapping[str, Partition]) -> Query:
        """Return a query over the rows of some parts of a table, exactly as they are stored."""
        files, rows = self.files(name, parts), sum(part.rows for part in parts.values())
        return parquet(files, rows=rows) if files else empty_rows(CATALOGUE[name])

    def view(self, name: str, manifest: Manifest, *, is_portable: bool = False) -> Query:
        """Return a query over a table as people see it, with sources' file names in place of their ids.

        Sources are stored by their content's id and named only here, so renaming a file recomputes nothing.
        A portable query leaves out the hint of its size, which DuckDB 1.0 does not know.
        """
        files, table = self.files(name, manifest.parts), CATALOGUE[name]
        rows = parquet(files, rows=0) if files and is_portable else self.scan(name, manifest.parts)
        names = read_json(self._source_names) if table.columns[0].name == "source" else {}
        if not names:
            return rows
        pairs = ", ".join(f"({literal(key)}, {literal(label)})" for key, label in names.items())
        return Query(f"""
            SELECT stored.* REPLACE (coalesce(label, source) AS source)
            FROM ({rows.text}) stored LEFT JOIN (VALUES {pairs}) names(id, label) ON id = source
            ORDER BY ALL""")

    def with_source_names(self, rows: list[dict[str, str]]) -> list[dict[str, str]]:
        """Replace the source ids in a check's offending rows by the files' names."""
        names = read_json(self._source_names) if rows and "source" in rows[0] else {}
        return [row | {"source": names.get(row["source"], row["source"])} for row in rows] if names else rows

    def name_sources(self, names: Mapping[str, str]) -> None:
        """Record the file name that views show for each source id."""
        write_text(self._source_names, json.dumps(names, sort_keys=True))

    def hides_source_names(self) -> bool:
        """Return whether the sources were last read under pseudonyms."""
        return self._source_names.exists() and not read_json(self._source_names)

    def stage(
        self, table: Table, rows: Rows, keys: Collection[str]
    ) -> tuple[dict[str, Partition], list[str]]:
        """Write the parts `keys` of a table, and return them with a list of their bad values.

        They count for nothing until a published manifest names them.
        """
        draft = self.staging / uuid4().hex
        draft.mkdir(parents=True)
        columns = ", ".join(f'CAST("{c.name}" AS {c.type}) AS "{c.name}"' for c in table.columns)
        order = f"ORDER BY {table.order}" if table.order and not table.is_monthly else ""
        typed = sql(f"FROM (SELECT {columns} FROM given) {order}", given=rows)
        if table.is_monthly:
            typed.write(
                draft, f"{PARQUET}, PRESERVE_ORDER false, PARTITION_BY (month), WRITE_PARTITION_COLUMNS"
            )
            drafts = {folder.name.removeprefix("month="): _join_files(folder) for folder in draft.iterdir()}
        else:
            drafts = {WHOLE: draft / "rows.parquet"}
            typed.write(drafts[WHOLE], f"{PARQUET}, ROW_GROUP_SIZE {table.row_group}")
        if strays := drafts.keys() - set(keys):
            raise ValueError(f"{table.name}: rows for months that were not asked for: {sorted(strays)}")
        sums, faults = _digests_and_faults(table, parquet(drafts.values())) if drafts else ({}, [])
        parts = {
            key: self._adopt_file(table, key, file, *sums.get(key, (0, ""))) for key, file in drafts.items()
        }
        return {key: parts.get(key, Partition()) for key in keys}, faults

    def publish(self, name: str, manifest: Manifest, *, is_private: bool = False) -> None:
        """Replace a table's manifest. With `is_private`, replace it only in the run's snapshot."""
        text = manifest.model_dump_json(indent=1)
        if not is_private:
            write_text(self.folder / name / "manifest.json", text)
        if self._snapshot:
            write_text(self._snapshot / f"{name}.json", text, is_durable=False)

    def published(self) -> "Store":
        """Return the same store without the snapshot, as every reader sees it."""
        return Store(self.folder, self.hashes)

    def recency(self) -> Recency:
        """Return the ages of the tables as they are now."""
        return Recency(self.manifest)

    def drop_all(self) -> None:
        """Delete every manifest, so that no table is built. The files are left for `delete_files`."""
        for manifest in self.folder.glob("*/manifest.json"):
            manifest.unlink()
        self._source_names.unlink(missing_ok=True)

    def _adopt_file(self, table: Table, key: str, draft: Path, rows: int, digest: str) -> Partition:
        """Move a finished draft into the table's folder under its hash, and describe it as a part."""
        flush(draft)
        file_hash = self.hashes.of(draft)
        file = self.folder / table.name / f"{key}.{file_hash[:12]}.parquet"
        file.parent.mkdir(exist_ok=True)
        self.hashes.move(draft, file, file_hash)
        return Partition(rows=rows, digest=digest, file=file.name, file_hash=file_hash)


def empty_rows(table: Table) -> Query:
    """Return a query with a table's columns and no rows."""
    columns = ", ".join(f'NULL::{column.type} AS "{column.name}"' for column in table.columns)
    return Query(f"SELECT {columns} WHERE false")


def _join_files(folder: Path) -> Path:
    """Return a month's only file, joining its files if DuckDB wrote several for lack of open files."""
    pieces = sorted(folder.iterdir())
    if len(pieces) == 1:
        return pieces[0]
    parquet(pieces).write(folder / "joined.parquet")
    return folder / "joined.parquet"


def _digests_and_faults(table: Table, rows: Query) -> tuple[dict[str, tuple[int, str]], list[str]]:
    """Return each part's row count and digest, and the bad values of all parts, in one pass."""
    columns, tests = ", ".join(f'"{column.name}"' for column in table.columns), value_tests(table)
    counts = "".join(f', count_if({test})::BIGINT AS "{fault}"' for fault, test in tests.items())
    # Hashed twice, since DuckDB only XORs columns together, which a sum could cancel.
    sums = sql(
        f"""SELECT {"month" if table.is_monthly else literal(WHOLE)}, count(*),
                sum(hash(hash({columns})))::VARCHAR {counts}
            FROM t {"GROUP BY month" if table.is_monthly else ""}""",
        t=rows,
    ).pl()
    digests = {key: (size, fingerprint(columns, size, total)) for key, size, total, *_ in sums.rows() if size}
    return digests, [f"{fault} in {size:,} rows" for fault in tests if (size := sums[fault].sum())]
