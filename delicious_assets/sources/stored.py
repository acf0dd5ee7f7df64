"""Scan and copy the tables of parsed sources. Several sources may share a folder, and so its files."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from delicious_assets.compute.engine import Query, parquet, row_count, sql, union
from delicious_assets.sources.file_groups import of_sources

OPTIONAL_TABLES = ("messages", "private", "private_tags", "hidden")


class StoredSource(NamedTuple):
    """Says where a parsed source's rows are: in the files of `folder`, under its `source_id`."""

    folder: Path
    source_id: int = 0
    sources_in_folder: int = 1


def scan_with_ids(sources: Iterable[StoredSource], name: str) -> Query:
    """Return the rows of one table, such as "posts", from all the sources, with their `source_id`."""
    whole, partial = [], []
    for folder, members in by_folder(sources).items():
        if len(members) == members[0].sources_in_folder:
            whole.append(folder / f"{name}.parquet")
        else:
            partial.append(of_sources(parquet([folder / f"{name}.parquet"]), (m.source_id for m in members)))
    return union([parquet(whole), *partial] if whole else partial)


def scan_table(sources: Iterable[StoredSource], name: str) -> Query:
    """Return the rows of one table from all the sources."""
    return sql("SELECT * EXCLUDE (source_id) FROM stored", stored=scan_with_ids(sources, name))


def scan_optional(sources: Iterable[StoredSource], name: str) -> Query | None:
    """Return the rows of a table that only some sources have, or None if none has it."""
    holders = _with_table(sources, name)
    return scan_table(holders, name) if holders else None


def copy_tables(sources: Iterable[StoredSource], folder: Path) -> None:
    """Write the rows of all the sources into one folder, which then has one file for each table."""
    sources = list(sources)
    for name in {file.stem for origin in by_folder(sources) for file in origin.glob("*.parquet")}:
        if holders := _with_table(sources, name) if name in OPTIONAL_TABLES else sources:
            scan_with_ids(holders, name).write(folder / f"{name}.parquet")


def by_folder(sources: Iterable[StoredSource]) -> dict[Path, list[StoredSource]]:
    """Group the sources by their folder."""
    found = defaultdict(list)
    for source in sources:
        found[source.folder].append(source)
    return found


def _with_table(sources: Iterable[StoredSource], name: str) -> list[StoredSource]:
    """Return the sources whose folder has an optional table, unless all of its rows are other sources'."""
    return [
        member
        for folder, members in by_folder(sources).items()
        if (folder / f"{name}.parquet").exists()
        and (len(members) == members[0].sources_in_folder or row_count(scan_with_ids(members, name)))
        for member in members
    ]
