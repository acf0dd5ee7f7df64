"""Which sources a study has now, and which of them have been read before."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from delicious_assets.errors import InputError
from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.settings.running import SourceSettings
from delicious_assets.sources import Parsed, ReadOptions, Source, discover
from delicious_assets.sources.discovery import unpacked_name
from delicious_assets.sources.owners import with_owners
from delicious_assets.store.code_version import code_version
from delicious_assets.store.files import fingerprint, read_json, write_text
from delicious_assets.study import source_list
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.pseudonyms import pseudonym_key

Origin = Literal["named", "folder", "inbox"]

_TABLES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx"}


class Reading(BaseModel):
    """What came of reading one content with one set of options."""

    id: str
    sha256: str
    parsed: Parsed | None = None
    problem: str | None = None
    is_data: bool = True
    may_withdraw: bool = False
    """It could not be read, and may mark a post or a tag as private."""

    @property
    def key(self) -> str:
        return reading_key(self.id)

    @property
    def expires_at(self) -> datetime | None:
        """When a row that was rejected as lying in the future stops doing so."""
        return self.parsed.next_future_at if self.parsed else None

    @property
    def has_expired(self) -> bool:
        return bool(self.expires_at and self.expires_at <= datetime.now(UTC))


@dataclass(frozen=True)
class SourceFile:
    source: Source
    origin: Origin
    options: ReadOptions
    sha256: str
    slot: str
    """Stands for its place among the study's sources, without naming it: a name may be a user's."""
    last_sha256: str | None
    """Of the content that last gave rows from this place."""

    def id(self, *, with_name: bool) -> str:
        """The name counts only for a file whose user is taken from it."""
        name = with_name and (self.source.name, self.source.named_after)
        return fingerprint(self.sha256, self.options.model_dump(mode="json"), name)


def reading_key(source_id: str) -> str:
    return fingerprint(
        source_id, code_version("delicious_assets.sources", "delicious_assets.sources.ingest.digests")
    )


def reading_folder(study: StudyFolder, key: str) -> Path:
    return study.cache_entries.path("readings", key)


def cached_reading(study: StudyFolder, key: str) -> Reading | None:
    if not study.cache_entries.has("readings", key):
        return None
    return Reading.model_validate_json((reading_folder(study, key) / "reading.json").read_bytes())


def earlier_reading(study: StudyFolder, found: SourceFile) -> Reading | None:
    for with_name in (False, True):
        reading = cached_reading(study, reading_key(found.id(with_name=with_name)))
        if reading and not reading.has_expired:
            # A folder may hold other tables, but whoever puts one in the inbox means it to be read.
            is_meant = (
                found.origin == "inbox" and Path(unpacked_name(found.source.name)).suffix.lower() in _TABLES
            )
            return reading.model_copy(update={"is_data": True}) if is_meant else reading
    return None


def list_sources(study: StudyFolder) -> list[SourceFile]:
    """Every source, hashed but not read."""
    settings = study.settings
    key = pseudonym_key(study) if settings.posts.pseudonymize else None
    last, found = last_contents(study), []
    for root, path, origin, columns in _roots(study):
        options = ReadOptions(columns=columns, posts=settings.posts, tags=settings.tags, pseudonym_key=key)
        for source in _sources_in(study, path):
            slot = _slot(root, source.path.relative_to(path))
            kind = "named" if origin == "folder" and source.path == path else origin
            found.append(SourceFile(source, kind, options, content_hash(study, source), slot, last.get(slot)))
    sources = with_owners([one.source for one in found])
    return [replace(one, source=source) for one, source in zip(found, sources, strict=True)]


def source_files(study: StudyFolder) -> dict[Path, Origin]:
    """The files of every source, neither hashed nor read."""
    return {
        file: origin
        for _, path, origin, _ in _roots(study)
        for source in _sources_in(study, path)
        for file in source.files
    }


def _sources_in(study: StudyFolder, path: Path) -> list[Source]:
    # Until its first run ends, a study inside its source folder does not look like one.
    is_inside = study.folder in path.resolve().parents
    return [source for source in discover(path) if is_inside or study.folder not in source.path.parents]


def last_contents(study: StudyFolder) -> dict[str, str]:
    """By slot, the SHA-256 of each source that gave rows when the sources were last read."""
    return read_json(_record(study))


def record_contents(study: StudyFolder, contents: Mapping[str, str]) -> None:
    write_text(_record(study), json.dumps(contents, sort_keys=True))


def last_contents_of(study: StudyFolder, entry: SourceSettings) -> set[str]:
    root = fingerprint(entry.last_seen or entry.path)
    return {sha256 for slot, sha256 in last_contents(study).items() if slot.startswith(root)}


def content_hash(study: StudyFolder, source: Source) -> str:
    hashes = [study.digest(file) for file in source.files]
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def _roots(study: StudyFolder) -> Iterator[tuple[str, Path, Origin, ColumnSettings]]:
    """Each place that is searched: its lasting name, its path, its kind and its columns."""
    settings = study.settings
    for entry in settings.sources:
        path = source_list.path_of(study, entry)
        if not path.exists():
            raise InputError(
                f"{path}: this source is missing. Put it back, give `delicious run` its new path, "
                f"or drop its posts with `delicious run --study {study.folder} --forget {path}`."
            )
        own = entry.model_dump(exclude={"path", "last_seen"}, exclude_unset=True)
        yield entry.last_seen or entry.path, path, "folder", settings.columns.model_copy(update=own)
    if study.crawls.exists():
        yield study.crawls.name, study.crawls, "folder", ColumnSettings()
    if study.inbox.exists():
        yield study.inbox.name, study.inbox, "inbox", settings.columns


def _slot(root: str, member: Path) -> str:
    return fingerprint(root) + fingerprint(str(member))


def _record(study: StudyFolder) -> Path:
    return study.store.folder / "source_contents.json"
