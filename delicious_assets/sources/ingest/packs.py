"""Keeps readings in the study's cache. An entry, called a pack, holds the readings of one or more sources.

Opening a file costs more than reading a small source's rows, so a year of small drops shares a few packs.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from delicious_assets.sources import limits
from delicious_assets.sources.discovery import unpacked_name
from delicious_assets.sources.ingest.listing import Reading, SourceFile, reading_key, reading_version
from delicious_assets.sources.parsing import in_chunks
from delicious_assets.sources.stored import StoredSource, copy_tables
from delicious_assets.store.files import fingerprint
from delicious_assets.study.folder import StudyFolder

_TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx"}
_CONTENTS, _READINGS = "readings.json", TypeAdapter(list[Reading])
_NEVER = datetime.max.replace(tzinfo=UTC)
# Removing a source rewrites its pack, so packs grow only until their size matters more than their number.
_SMALL_PACK_BYTES, _JOINED_PACK_BYTES, _MOST_SMALL_PACKS = 2 * limits.MB, 16 * limits.MB, 8


class ReadingCache:
    """Finds the readings that today's code has cached, and their rows."""

    def __init__(self, study: StudyFolder) -> None:
        self._cache = study.cache_entries
        self._packs: dict[str, list[Reading]] = {}
        self._found: dict[str, tuple[Reading, StoredSource]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Load the packs that were written since the last call."""
        for name in self._cache.names("readings"):
            is_new = name.startswith(reading_version()) and name not in self._packs
            if not (is_new and self._cache.has("readings", name)):
                continue
            folder = self._cache.path("readings", name)
            self._packs[name] = readings = _READINGS.validate_json((folder / _CONTENTS).read_bytes())
            with_rows = sum(bool(reading.parsed) for reading in readings)
            for reading in readings:
                # A source is read again under the same key once its future rows have become valid.
                known = self._found.get(reading.key)
                if not known or (reading.expires_at or _NEVER) > (known[0].expires_at or _NEVER):
                    self._found[reading.key] = reading, StoredSource(folder, reading.source_id, with_rows)

    def find(self, source_file: SourceFile) -> Reading | None:
        """Return the source's reading, or None if it has none or the reading has expired."""
        for with_name in (False, True):
            found = self._found.get(reading_key(source_file.id(with_name=with_name)))
            if found and not (reading := found[0]).has_expired:
                # A folder may hold other tables, but whoever puts one in the inbox means it to be read.
                is_inbox_table = (
                    not reading.is_data
                    and source_file.origin == "inbox"
                    and Path(unpacked_name(source_file.source.name)).suffix.lower() in _TABLE_SUFFIXES
                )
                return reading.model_copy(update={"is_data": True}) if is_inbox_table else reading
        return None

    def require(self, source_file: SourceFile) -> Reading:
        """Return the reading of a source that has just been parsed, even if it has expired since."""
        keys = (reading_key(source_file.id(with_name=with_name)) for with_name in (True, False))
        return self.find(source_file) or next(self._found[key][0] for key in keys if key in self._found)

    def locate(self, keys: Iterable[str]) -> dict[str, StoredSource]:
        """Map those of the keys that are cached to the places of their rows."""
        return {key: self._found[key][1] for key in keys if key in self._found}

    def packs_of(self, keys: Iterable[str]) -> set[str]:
        """Return the names of the packs that hold these readings."""
        return {place.folder.name for place in self.locate(keys).values()}

    def keep_only(self, keys: Collection[str]) -> None:
        """Delete every other reading, and join small packs once there are many. Needs the study to itself."""
        wanted: dict[str, list[str]] = {}
        for key, place in self.locate(keys).items():
            wanted.setdefault(place.folder.name, []).append(key)
        sizes = {
            name: sum(file.stat().st_size for file in self._cache.path("readings", name).iterdir())
            for name in wanted
        }
        small = {name for name in wanted if sizes[name] < _SMALL_PACK_BYTES}
        rewritten = {name for name in wanted if len(wanted[name]) < len(self._packs[name])}
        rewritten |= small if len(small) > _MOST_SMALL_PACKS else set()
        kept = wanted.keys() - rewritten
        for names in in_chunks(sorted(rewritten), sizes.__getitem__, _JOINED_PACK_BYTES):
            found = [self._found[key] for name in names for key in wanted[name]]
            name = pack_name([reading for reading, _ in found])
            kept.add(self._cache.get("readings", name, partial(_copy_into, found)).name)
        self._cache.keep_only("readings", kept)


def pack_name(readings: Iterable[Reading]) -> str:
    """Return the name of the cache entry that holds these readings."""
    return f"{reading_version()}-{fingerprint(sorted((one.id, one.source_id) for one in readings))}"


def write_contents(readings: list[Reading], folder: Path) -> None:
    """Write the list of a pack's readings into its folder."""
    (folder / _CONTENTS).write_bytes(_READINGS.dump_json(readings))


def _copy_into(found: Sequence[tuple[Reading, StoredSource]], folder: Path) -> None:
    """Write a pack with these readings and their rows."""
    copy_tables((place for reading, place in found if reading.parsed), folder)
    write_contents([reading for reading, _ in found], folder)
