"""Restates a study's settings and sources for another machine, without paths, secrets or hidden names."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from delicious_assets.report.paper.record import RecordedFile
from delicious_assets.settings.addresses import sqlite_address
from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.settings.running import SourceSettings
from delicious_assets.settings.tracking import flat_values, secret_settings
from delicious_assets.sources.ingest.listing import SourceFile, list_sources
from delicious_assets.sources.ingest.packs import ReadingCache
from delicious_assets.sources.ingest.scoping import stored_sources
from delicious_assets.store.manifest import Manifest
from delicious_assets.study import source_list
from delicious_assets.study.folder import StudyFolder

_READING_SECTIONS = ("study", "posts", "tags", "columns", "scope", "follows")
"""No manifest holds these sections' values, only hashes of them, which `refuse_stale` has compared."""
_MAY_NAME_USERS = ("tags.aliases", "tags.stop", "columns.user_name")
_EXTENSION = re.compile(
    r"(\.(zip|7z|tar|tgz|gz|bz2|xz|zst|csv|tsv|txt|dat|parquet|(nd)?jsonl?|xlsx|html?|xml|rss|db|sqlite3?))*$",
    re.IGNORECASE,
)
_TEXT_OR_COMMENT = re.compile(r"""['"$#]|--|/\*""")


class PaperRecipe:
    """The settings that some current tables were built with, and the files that a rebuild needs.

    Each `[[sources]]` entry becomes a folder `sources/data-N`, with a folder `file-K` for each source. No
    personal export takes its user from such a name.
    """

    def __init__(self, study: StudyFolder, manifests: Iterable[Manifest]) -> None:
        self._study, self._hides_names = study, study.settings.posts.pseudonymize
        self.files: list[RecordedFile] = []
        self.sources: dict[str, str] = {}
        self.withheld: list[str] = []
        self.entries: list[dict[str, Any]] = []
        self.is_crawled = False
        self._add_sources()
        self.settings = self._used_settings(manifests)

    def study_toml(self) -> str:
        """Return the text of a `study.toml` that builds the same tables."""
        document: dict[str, Any] = {}
        for name, value in sorted(self.settings.items()):
            section, _, key = name.rpartition(".")
            if value is not None:
                (document.setdefault(section, {}) if section else document)[key] = _without_nulls(value)
        return tomlkit.dumps(document | ({"sources": self.entries} if self.entries else {}))

    def compared_settings(self) -> dict[str, Any]:
        """Return the settings that a rebuild must match, with the sources' own columns as one more."""
        own = [{k: v for k, v in entry.items() if k in ColumnSettings.model_fields} for entry in self.entries]
        return self.settings | {"the sources' own columns": [columns for columns in own if columns]}

    def _used_settings(self, manifests: Iterable[Manifest]) -> dict[str, Any]:
        """Return the settings that were used, by dotted key, with what is private replaced or left out."""
        used = {
            key: value
            for key, value in flat_values(self._study.settings).items()
            if key == "seed" or key.partition(".")[0] in _READING_SECTIONS
        }
        for manifest in manifests:
            used |= {key: value for key, value in manifest.settings.items() if key not in secret_settings()}
        if self._hides_names:
            self.withheld += [key for key in _MAY_NAME_USERS if used.pop(key)]
        else:
            del used["study.key_fingerprint"]
        if used["scope.exclude_users"]:
            # Under pseudonyms the ids are pseudonyms. Names that match nobody still count in `scope_summary`.
            scope = stored_sources(self._study).scope
            unknown = [f"(no such user {number})" for number, _ in enumerate(scope.unknown_users, 1)]
            used["scope.exclude_users"] = [*sorted(scope.excluded["user_id"]), *unknown]
        if scenarios := used.get("simulation.scenarios"):
            used["simulation.scenarios"] = {
                name: scenario | {"edge_list": self._add_edge_list(name, scenario["edge_list"])}
                for name, scenario in scenarios.items()
            }
        return used

    def _add_edge_list(self, scenario: str, path: str | None) -> str | None:
        """Record a scenario's edge list, if it has one, and return its place."""
        if path is None:
            return None
        file = self._study.resolve(path)
        return self._add_file(file, f"sources/edges/{scenario}{_extension(file)}")

    def _add_sources(self) -> None:
        """Record every source that could be read, under the entry whose settings it was read with."""
        study, cache = self._study, ReadingCache(self._study)
        read = [
            (file, reading.parsed)
            for file in list_sources(study)
            if (reading := cache.find(file)) and (reading.parsed or file.database)
        ]
        roots: list[tuple[SourceSettings | None, Path]] = [
            *source_list.file_entries(study),
            (None, study.inbox),
        ]
        folders: dict[int, str] = {}
        for number, (file, parsed) in enumerate(read, 1):
            path = file.source.path
            if file.database:
                self._add_database(file, file.database)
            elif path.is_relative_to(study.crawls):
                # A crawl's folder is named after its server.
                self.is_crawled = True
                place = f"crawls/file-{number}/{path.name}"
                self.sources[file.sha256] = self._add_file(path, place)
            else:
                inside = [n for n, (_, root) in enumerate(roots) if path.is_relative_to(root)]
                # Where entries overlap, each reads the file with its own columns.
                n = next((n for n in inside if _has_columns(file, roots[n][0])), inside[0])
                if n not in folders:
                    folders[n] = f"sources/data-{len(self.entries) + 1}"
                    self.entries.append({"path": folders[n]} | self._own_columns(roots[n][0]))
                names_user = bool(parsed and parsed.is_named_after_file)
                self._add_source(file, folders[n], number, names_user=names_user)

    def _add_source(self, file: SourceFile, root: str, number: int, *, names_user: bool) -> None:
        """Record the files of one source. A personal export keeps the names that its user is taken from."""
        source, folder = file.source, f"{root}/file-{number}"
        label = folder
        if source.files != (source.path,):
            # The files of a published data set are recognised by their standard names.
            for path in source.files:
                self._add_file(path, f"{folder}/{path.name}")
        elif self._hides_names and names_user:
            self.files.append(RecordedFile(sha256=file.sha256, place=root, keeps_name=True))
        elif self._hides_names:
            label = self._add_file(source.path, f"{folder}/data{_extension(source.path)}")
        else:
            if names_user and source.named_after:
                folder = f"{root}/{source.named_after.partition('/')[0]}"
            label = self._add_file(source.path, f"{folder}/{source.path.name}")
        self.sources[file.sha256] = label

    def _add_database(self, file: SourceFile, entry: SourceSettings) -> None:
        """Record a database. A server's address is withheld, as is a query that may quote a hidden name."""
        number, query = len(self.entries) + 1, str(entry.query)
        if path := source_list.path_of(self._study, entry):
            name = "data.db" if self._hides_names else path.name
            address = sqlite_address(self._add_file(path, f"sources/data-{number}/{name}"))
        else:
            address = f"{str(entry.database).partition(':')[0]}:///withheld"
            self.withheld.append(f"`database` of source {number}")
        if self._hides_names and _TEXT_OR_COMMENT.search(query):
            query = "withheld"
            self.withheld.append(f"`query` of source {number}")
        self.entries.append({"database": address, "query": query} | self._own_columns(entry))
        self.sources[file.sha256] = f"the query of source {number}"

    def _own_columns(self, entry: SourceSettings | None) -> dict[str, Any]:
        """Return the column settings that the next entry sets for itself."""
        columns = _columns_set_by(entry)
        if self._hides_names and columns.pop("user_name", None):
            self.withheld.append(f"`user_name` of source {len(self.entries) + 1}")
        return columns

    def _add_file(self, path: Path, place: str) -> str:
        """Record a file's hash and its place in a rebuilt study, and return that place."""
        place = place.encode(errors="replace").decode()
        self.files.append(RecordedFile(sha256=self._study.digest(path), place=place))
        return place


def _columns_set_by(entry: SourceSettings | None) -> dict[str, Any]:
    """Return the keys of `columns` that an entry sets, as JSON data."""
    keys = set(ColumnSettings.model_fields)
    return entry.model_dump(mode="json", include=keys, exclude_unset=True) if entry else {}


def _has_columns(file: SourceFile, entry: SourceSettings | None) -> bool:
    """Tell whether a file was read with all the column settings of an entry."""
    return _columns_set_by(entry).items() <= file.options.columns.model_dump(mode="json").items()


def _extension(path: Path) -> str:
    """Return the known extensions of a file. Any other part of its name could be a user's."""
    found = _EXTENSION.search(path.name)
    return found[0] if found else ""


def _without_nulls(value: Any) -> Any:
    """Drop the unset keys of nested settings, since TOML has no null."""
    if isinstance(value, Mapping):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return value
