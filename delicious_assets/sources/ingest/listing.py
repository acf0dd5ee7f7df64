"""Lists the sources that a study has now, and describes their readings."""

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
from delicious_assets.sources.owners import stem, with_owners
from delicious_assets.store.code_version import code_version
from delicious_assets.store.files import fingerprint, read_json, write_text
from delicious_assets.study import source_list
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.pseudonyms import pseudonym_key

Origin = Literal["named", "folder", "inbox", "database"]

_SQLITE_COMPANIONS = ("", "-wal", "-shm", "-journal")


class Reading(BaseModel):
    """Records the outcome of parsing one file's content with one set of options."""

    id: str
    sha256: str
    parsed: Parsed | None = None
    problem: str | None = None
    is_data: bool = True
    may_withdraw: bool = False
    """The file could not be read, and it may mark a post or a tag as private."""
    source_id: int = 0
    """This number marks its rows among those of the other readings in its pack."""

    @property
    def key(self) -> str:
        """Return the key under which this reading is cached."""
        return reading_key(self.id)

    @property
    def expires_at(self) -> datetime | None:
        """Return the time at which the first row that was rejected as lying in the future becomes valid."""
        return self.parsed.next_future_at if self.parsed else None

    @property
    def has_expired(self) -> bool:
        """Tell whether a row that was rejected as lying in the future would be accepted now."""
        return bool(self.expires_at and self.expires_at <= datetime.now(UTC))


@dataclass(frozen=True)
class SourceFile:
    """Describes a source as it is on disk now: where it came from, how to read it, and its content's hash.

    A database has no files, and its hash is that of the rows that its query gave when it was last read.
    """

    source: Source
    origin: Origin
    options: ReadOptions
    options_hash: str
    sha256: str
    location: str
    """This hash identifies the source's location without naming it, since a file name may be a user's."""
    last_sha256: str | None
    """This is the hash of the content that last gave rows at this location."""
    database: SourceSettings | None = None
    """This is the `[[sources]]` entry of a database."""

    def id(self, *, with_name: bool) -> str:
        """Return a hash of the content and the read options and, `with_name`, of the file's name.

        The name matters only for a file whose user is taken from it.
        """
        name = with_name and (self.source.name, self.source.named_after)
        return fingerprint(self.sha256, self.options_hash, name)


def reading_version() -> str:
    """Return a hash of the code that parses sources."""
    return code_version("delicious_assets.sources", "delicious_assets.sources.ingest.digests")


def reading_key(source_id: str) -> str:
    """Return the cache key of a source's reading, which changes whenever the parsing code does."""
    return f"{reading_version()}-{source_id}"


def list_sources(study: StudyFolder) -> list[SourceFile]:
    """List every source of the study with its read options and content hash, without parsing any.

    This connects to no database.
    """
    settings = study.settings
    key = pseudonym_key(study) if settings.posts.pseudonymize else None
    shared = ReadOptions(posts=settings.posts, tags=settings.tags, pseudonym_key=key)
    last_hashes, listed = last_content_hashes(study), []
    for root, path, origin, columns in _search_roots(study):
        options = shared.model_copy(update={"columns": columns})
        options_hash, prefix, depth = _hash_of(options), fingerprint(root), len(path.parts)
        for source in _sources_in(study, path):
            # A location's id is the hash of its root, and then that of its path within the root.
            location = prefix + fingerprint("/".join(source.path.parts[depth:]) or ".")
            kind = "named" if origin == "folder" and source.path == path else origin
            sha256, last = content_hash(study, source), last_hashes.get(location)
            listed.append(SourceFile(source, kind, options, options_hash, sha256, location, last))
    sources = with_owners([file.source for file in listed])
    files = [replace(file, source=source) for file, source in zip(listed, sources, strict=True)]
    return [*files, *_databases(study, shared, last_hashes)]


def _databases(
    study: StudyFolder, shared: ReadOptions, last_hashes: Mapping[str, str]
) -> Iterator[SourceFile]:
    """Yield each database source as it was last read. Several queries of one database are numbered."""
    entries = source_list.database_entries(study)
    names = [entry.name for entry in entries]
    for position, entry in enumerate(entries):
        number = f" query {names[: position + 1].count(entry.name)}" if names.count(entry.name) > 1 else ""
        # The path only names the source. It is relative, so that no file has the same one.
        source = Source(Path("database", entry.name + number), (), stem(entry.name))
        options = shared.model_copy(update={"columns": _columns_of(study, entry)})
        location = fingerprint(entry.last_seen or entry.database, entry.query)
        sha256 = last_hashes.get(location)
        yield SourceFile(
            source, "database", options, _hash_of(options), sha256 or "", location, sha256, entry
        )


def source_files(study: StudyFolder) -> dict[Path, Origin]:
    """Map each file of every source to its origin, without hashing or parsing any."""
    return {
        file: origin
        for _, path, origin, _ in _search_roots(study)
        for source in _sources_in(study, path)
        for file in source.files
    }


def _sources_in(study: StudyFolder, path: Path) -> list[Source]:
    """Discover the sources at or under `path`, but skip the study's own folder if it lies inside.

    A SQLite file that the study reads through a query is skipped too.
    """
    databases = (source_list.path_of(study, entry) for entry in source_list.database_entries(study))
    queried = {Path(f"{file.resolve()}{end}") for file in databases if file for end in _SQLITE_COMPANIONS}
    sources = [source for source in discover(path) if not (queried and source.path.resolve() in queried)]
    # Until its first run ends, a study inside its source folder does not look like one.
    is_inside = study.folder in path.resolve().parents
    own = study.folder.parts
    return [source for source in sources if is_inside or source.path.parts[:-1][: len(own)] != own]


def last_content_hashes(study: StudyFolder) -> dict[str, str]:
    """Map each location to the SHA-256 of the source that gave rows there when the sources were last read."""
    return read_json(_content_hashes_file(study))


def save_content_hashes(study: StudyFolder, contents: Mapping[str, str]) -> None:
    """Save the SHA-256 of the source at each location, for the next run to compare with."""
    write_text(_content_hashes_file(study), json.dumps(contents, sort_keys=True))


def last_content_hashes_of(study: StudyFolder, entry: SourceSettings) -> set[str]:
    """Return the SHA-256 of each file that one `[[sources]]` entry gave rows from at the last run."""
    root = fingerprint(entry.last_seen or entry.path)
    return {sha256 for location, sha256 in last_content_hashes(study).items() if location.startswith(root)}


def content_hash(study: StudyFolder, source: Source) -> str:
    """Return the SHA-256 of a source's file or, if it has several files, of their hashes in order."""
    hashes = [study.digest(file) for file in source.files]
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def _search_roots(study: StudyFolder) -> Iterator[tuple[str, Path, Origin, ColumnSettings]]:
    """Yield the stable name, path, origin and column settings of each listed source, the crawls and the
    inbox.
    """
    settings = study.settings
    for entry, path in source_list.file_entries(study):
        if not path.exists():
            raise InputError(
                f"{path}: this source is missing. Put it back, give `delicious run` its new path, "
                f"or drop its posts with `delicious run --study {study.folder} --forget {path}`."
            )
        yield entry.last_seen or str(entry.path), path, "folder", _columns_of(study, entry)
    if study.crawls.exists():
        yield study.crawls.name, study.crawls, "folder", ColumnSettings()
    if study.inbox.exists():
        yield study.inbox.name, study.inbox, "inbox", settings.columns


def _columns_of(study: StudyFolder, entry: SourceSettings) -> ColumnSettings:
    """Return the study's `columns` settings, with those that one `[[sources]]` entry sets for itself."""
    overrides = entry.model_dump(include=set(ColumnSettings.model_fields), exclude_unset=True)
    return study.settings.columns.model_copy(update=overrides)


def _hash_of(options: ReadOptions) -> str:
    """Return a hash of the read options, which is computed once for all the files that they apply to."""
    return fingerprint(options.model_dump(mode="json"))


def _content_hashes_file(study: StudyFolder) -> Path:
    """Return the path of the JSON file that records the sources' hashes at the last run."""
    return study.store.folder / "source_contents.json"
