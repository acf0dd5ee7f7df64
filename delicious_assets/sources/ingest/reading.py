"""Finds the sources that are new and ready, has them parsed, and checks the study's sources as a whole."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from delicious_assets.compute.engine import scratch_folder
from delicious_assets.errors import InputError
from delicious_assets.settings.running import SourceSettings
from delicious_assets.sources import refuse_unknown_columns
from delicious_assets.sources.ingest.caching import (
    NO_ROWS,
    may_be_skipped,
    parse_into_cache,
    refuse_if_unusable,
)
from delicious_assets.sources.ingest.file_stability import still_changing
from delicious_assets.sources.ingest.listing import Reading, SourceFile, list_sources, save_content_hashes
from delicious_assets.sources.ingest.packs import ReadingCache
from delicious_assets.study import source_list
from delicious_assets.study.folder import StudyFolder

log = logging.getLogger(__name__)


@dataclass
class IngestStatus:
    """Holds the sources, their readings by path, those still unread, and those that this call parsed."""

    listed: list[SourceFile]
    readings: dict[Path, Reading] = field(default_factory=dict)
    unread: list[SourceFile] = field(default_factory=list)
    parsed_now: list[Path] = field(default_factory=list)

    def facts(self, *, has_names: bool) -> dict[str, str]:
        """Return the state of every source as text, so that a change shows that `sources` is out of date.

        An unread file is keyed by its name only if `has_names`.
        """
        read = {
            f"source {reading.id}": f"{reading.key} {reading.expires_at} {reading.is_data}"
            for reading in self.readings.values()
        }
        return read | {
            f"file {file.source.name if has_names else file.location}": file.sha256 for file in self.unread
        }

    def names(self) -> dict[str, str]:
        """Map each source's id to its file name, with its folder where two names clash."""
        paths = {reading.id: path for path, reading in reversed(self.readings.items())}
        uses = Counter(path.name for path in paths.values())
        return {key: p.name if uses[p.name] == 1 else f"{p.parent.name}/{p.name}" for key, p in paths.items()}


def ingest_status(study: StudyFolder) -> IngestStatus:
    """Find which sources have a usable cached reading and which are unread, without parsing any.

    A file that is being rewritten keeps its last reading.
    """
    status, cache = IngestStatus(list_sources(study)), ReadingCache(study)
    for source_file in status.listed:
        path, reading = source_file.source.path, cache.find(source_file)
        if reading and reading.parsed is None and not may_be_skipped(source_file, reading):
            reading = None
        if reading is None:
            status.unread.append(source_file)
            last = source_file.last_sha256
            reading = cache.find(replace(source_file, sha256=last)) if last else None
        if reading:
            status.readings[path] = reading
    return status


def read_new_sources(
    study: StudyFolder, *, quiet_seconds: float, wait: bool = True, query_again: bool = False
) -> IngestStatus:
    """Parse and cache every unread source, and raise InputError for a problem that must stop the run.

    Only inbox files that are still being written stay unread. On a cluster, the workers share the files.

    query_again: also query the databases that have a reading, since only that shows whether they changed.
    """
    status = ingest_status(study)
    arriving = [
        file
        for source_file in status.unread
        if source_file.origin == "inbox"
        for file in source_file.source.files
    ]
    if arriving:
        settled = set(arriving) - still_changing(arriving, quiet_seconds, wait=wait)
        status = ingest_status(study)
    ready, waiting = [], []
    for source_file in status.unread:
        if source_file.origin == "inbox" and not set(source_file.source.files) <= settled:
            if source_file.last_sha256 and source_file.source.path not in status.readings:
                raise InputError(
                    f"{source_file.source.name} is still being written. Run again once it is whole."
                )
            log.info("%s is still being written, and is left for the next run.", source_file.source.name)
            waiting.append(source_file)
        elif not source_file.database:
            ready.append(source_file)

    cache = ReadingCache(study)
    parse_into_cache(study, cache, ready)
    for source_file in ready:
        status.readings[source_file.source.path] = reading = cache.require(source_file)
        status.parsed_now.append(source_file.source.path)
        refuse_if_unusable(source_file, reading)
    # A worker that only assists has stopped by now, so it never connects.
    for source_file in status.listed:
        if source_file.database and (query_again or source_file.source.path not in status.readings):
            _read_database(study, cache, source_file, source_file.database, status)
    status.unread = waiting
    _refuse_folders_without_data(study, status)
    _refuse_unknown_columns(status)
    _refuse_if_all_private(status)
    return status


def refresh_databases(study: StudyFolder) -> None:
    """Query the study's databases again, if it has any, and record what they hold for the step `sources`."""
    if source_list.database_entries(study):
        quiet_seconds = study.settings.schedule.quiet_seconds
        record_sources(study, read_new_sources(study, quiet_seconds=quiet_seconds, query_again=True))


def record_sources(study: StudyFolder, status: IngestStatus) -> None:
    """Save the content hash at each source's location, and the sources' file names unless pseudonymizing."""
    # The sources are listed again, since saving their paths may have changed their locations.
    readings = {file.location: status.readings.get(file.source.path) for file in list_sources(study)}
    # Private rows count too: if their file were lost, other sources' copies of those posts would be shown.
    with_rows = {
        location: reading
        for location, reading in readings.items()
        if reading
        and (
            reading.sha256 == NO_ROWS
            or (reading.parsed and (reading.parsed.rows_used or reading.parsed.rows_private))
        )
    }
    save_content_hashes(study, {location: reading.sha256 for location, reading in with_rows.items()})
    # A personal export's file name is its user's name.
    study.store.name_sources({} if study.settings.posts.pseudonymize else status.names())


def _read_database(
    study: StudyFolder,
    cache: ReadingCache,
    source_file: SourceFile,
    entry: SourceSettings,
    status: IngestStatus,
) -> None:
    """Query a database, parse its rows unless they have a reading already, and put that in `status`.

    The extracted rows are deleted at once: they hold private posts and real names, which a reading does not.
    """
    # Only a study with a database waits for SQLAlchemy to load.
    from delicious_assets.sources.databases.extracting import extract

    source = source_file.source
    log.info("Querying %s", source.name)
    with TemporaryDirectory(dir=scratch_folder()) as scratch:
        try:
            found = extract(source_list.address_of(study, entry), str(entry.query), Path(scratch))
        except InputError as error:
            raise InputError(f"{source.name}: {error} The tables are as they were.") from None
        source_file = replace(
            source_file,
            source=replace(source, files=(found.path,)),
            sha256=found.sha256 if found.rows else NO_ROWS,
            last_sha256=None if source_file.last_sha256 == NO_ROWS else source_file.last_sha256,
        )
        if not cache.find(source_file):
            parse_into_cache(study, cache, [source_file])
            status.parsed_now.append(source.path)
    status.readings[source.path] = cache.require(source_file)
    if not found.rows:
        log.warning("%s: the query gives no rows.", source.name, extra={"is_notice": True})


def _refuse_if_all_private(status: IngestStatus) -> None:
    """Raise InputError if the sources have private rows and no usable ones."""
    parsed_by_path = {path: reading.parsed for path, reading in status.readings.items() if reading.parsed}
    private = [path for path, parsed in parsed_by_path.items() if parsed.rows_private]
    if private and not any(parsed.rows_used for parsed in parsed_by_path.values()):
        raise InputError(
            f"{private[0].name}: none of its rows is a valid post. "
            "All are private: see posts.include_private."
        )


def _refuse_unknown_columns(status: IngestStatus) -> None:
    """Raise InputError if the settings name a column that no source has.

    The check is skipped while a source is unread, unreadable or empty, since that one may have the column.
    """
    if not status.unread and not any(
        (reading.problem and reading.is_data) or reading.sha256 == NO_ROWS
        for reading in status.readings.values()
    ):
        refuse_unknown_columns(
            (source_file.options.columns, reading.parsed)
            for source_file in status.listed
            if (reading := status.readings.get(source_file.source.path)) and reading.parsed
        )


def _refuse_folders_without_data(study: StudyFolder, status: IngestStatus) -> None:
    """Raise InputError if a `[[sources]]` entry holds no file that could be parsed."""
    with_data = [path for path, reading in status.readings.items() if reading.parsed]
    for _, listed in source_list.file_entries(study):
        if not any(path.is_relative_to(listed) for path in with_data):
            raise InputError(f"{listed}: no file in this folder holds posts or follows.")
