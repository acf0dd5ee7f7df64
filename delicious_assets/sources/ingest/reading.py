"""Parses the sources that are new, and decides which failures stop a run."""

import logging
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from delicious_assets.compute.engine import scratch_folder
from delicious_assets.errors import InputError
from delicious_assets.settings.running import SourceSettings
from delicious_assets.sources import NotData, Parsed, Source, merge, parse, refuse_unknown_columns
from delicious_assets.sources.ingest.digests import slot_digests
from delicious_assets.sources.ingest.file_stability import still_changing
from delicious_assets.sources.ingest.listing import (
    Reading,
    SourceFile,
    cached_reading,
    content_hash,
    find_reading,
    list_sources,
    reading_key,
    save_content_hashes,
)
from delicious_assets.sources.parsing import may_withdraw
from delicious_assets.sources.records import NeedsQuery
from delicious_assets.store.workers import request_workers
from delicious_assets.study import source_list
from delicious_assets.study.folder import StudyFolder

log = logging.getLogger(__name__)

HIDDEN_PROBLEM = "Not shown, since it may hold a name."
_NO_ROWS = "0" * 64
"""This stands in for the content hash of a query that gives no rows."""


@dataclass
class IngestStatus:
    """Holds each source's reading by path, the sources still unread, and those that this call parsed."""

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
    status = IngestStatus()
    for source_file in list_sources(study):
        path, reading = source_file.source.path, find_reading(study, source_file)
        if reading and reading.parsed is None and not _may_be_skipped(source_file, reading):
            reading = None
        if reading is None:
            status.unread.append(source_file)
            reading = find_reading(study, replace(source_file, sha256=source_file.last_sha256 or ""))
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
        busy = still_changing(arriving, quiet_seconds, wait=wait)
        status = ingest_status(study)
    ready, waiting = [], []
    for source_file in status.unread:
        if source_file.origin == "inbox" and not set(source_file.source.files) <= set(arriving) - busy:
            if source_file.last_sha256 and source_file.source.path not in status.readings:
                raise InputError(
                    f"{source_file.source.name} is still being written. Run again once it is whole."
                )
            log.info("%s is still being written, and is left for the next run.", source_file.source.name)
            waiting.append(source_file)
        elif not source_file.database:
            ready.append(source_file)

    request_workers(len(ready) - 1)
    for source_file in ready:
        _delete_expired(study, source_file)
    study.cache_entries.get_shared(
        "readings",
        {_cache_key(source_file): partial(_parse_into_cache, study, source_file) for source_file in ready},
    )
    for source_file in ready:
        status.readings[source_file.source.path] = find_reading(study, source_file) or _read_separately(
            study, source_file
        )
        status.parsed_now.append(source_file.source.path)
        _refuse_if_unusable(source_file, status.readings[source_file.source.path])
    # A worker that only assists has stopped by now, so it never connects.
    for source_file in list_sources(study) if source_list.database_entries(study) else ():
        if source_file.database and (query_again or source_file.source.path not in status.readings):
            _read_database(study, source_file, source_file.database, status)
    status.unread = waiting
    _refuse_folders_without_data(study, status)
    _refuse_unknown_columns(study, status)
    _refuse_if_all_private(status)
    return status


def refresh_databases(study: StudyFolder) -> None:
    """Query the study's databases again, if it has any, and record what they hold for the step `sources`."""
    if source_list.database_entries(study):
        quiet_seconds = study.settings.schedule.quiet_seconds
        record_sources(study, read_new_sources(study, quiet_seconds=quiet_seconds, query_again=True))


def record_sources(study: StudyFolder, status: IngestStatus) -> None:
    """Save the content hash at each source's location, and the sources' file names unless pseudonymizing."""
    readings = {file.location: status.readings.get(file.source.path) for file in list_sources(study)}
    # Private rows count too: if their file were lost, other sources' copies of those posts would be shown.
    with_rows = {
        location: reading
        for location, reading in readings.items()
        if reading
        and (
            reading.sha256 == _NO_ROWS
            or (reading.parsed and (reading.parsed.rows_used or reading.parsed.rows_private))
        )
    }
    save_content_hashes(study, {location: reading.sha256 for location, reading in with_rows.items()})
    # A personal export's file name is its user's name.
    study.store.name_sources({} if study.settings.posts.pseudonymize else status.names())


def _cache_key(source_file: SourceFile, *, with_name: bool = False) -> str:
    """Return the cache key of a source's reading."""
    return reading_key(source_file.id(with_name=with_name))


def _delete_expired(study: StudyFolder, source_file: SourceFile) -> None:
    """Delete a source's cached reading if a row that it rejected as lying in the future is now valid."""
    for key in (_cache_key(source_file), _cache_key(source_file, with_name=True)):
        if (reading := cached_reading(study, key)) and reading.has_expired:
            study.cache_entries.delete("readings", key)


def _read_separately(study: StudyFolder, source_file: SourceFile) -> Reading:
    """Parse a source by itself: a database, or a copy of a file that takes its user from its own name."""
    _delete_expired(study, source_file)
    folder = study.cache_entries.get(
        "readings", _cache_key(source_file), partial(_parse_into_cache, study, source_file)
    )
    return Reading.model_validate_json((folder / "reading.json").read_bytes())


def _read_database(
    study: StudyFolder, source_file: SourceFile, entry: SourceSettings, status: IngestStatus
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
            sha256=found.sha256 if found.rows else _NO_ROWS,
            last_sha256=None if source_file.last_sha256 == _NO_ROWS else source_file.last_sha256,
        )
        if not (reading := find_reading(study, source_file)):
            reading = _read_separately(study, source_file)
            status.parsed_now.append(source.path)
    status.readings[source.path] = reading
    if not found.rows:
        log.warning("%s: the query gives no rows.", source.name, extra={"is_notice": True})


def _parse_database(source_file: SourceFile, folder: Path) -> Parsed:
    """Parse the file of a query's rows. Its summary and its errors speak of the query, not of that file."""
    if source_file.sha256 == _NO_ROWS:
        raise NotData("The query gives no rows.")
    (path,) = source_file.source.files
    try:
        parsed = parse(Source(path, (path,), source_file.source.named_after), source_file.options, folder)
    except InputError as error:
        problem = str(error).removeprefix(f"{path.name}: ").replace("(Parquet)", "(query)")
        raise InputError(_without_path(problem)) from None
    return parsed.model_copy(update={"format": parsed.format.replace("Parquet", "query")})


def _without_path(problem: str) -> str:
    """Take the source's path out of the command that a refusal advises."""
    return re.sub(r"delicious run .+?(?= --set columns\.)", "delicious run", problem, count=1)


def _parse_file(source_file: SourceFile, folder: Path) -> Parsed:
    """Parse a source on disk. The error for a SQLite file lists its tables, and suggests a query."""
    source, options = source_file.source, source_file.options
    try:
        return parse(source, options, folder)
    except NeedsQuery:
        if source_file.origin == "inbox":  # The problem is stored, and the suggestion holds a path.
            raise
        from delicious_assets.sources.databases.suggesting import suggest_query

        raise InputError(suggest_query(source.path, options, folder)) from None


def _parse_into_cache(study: StudyFolder, source_file: SourceFile, folder: Path) -> str:
    """Parse a source into a cache entry's folder, and return the name under which the entry belongs."""
    if earlier := find_reading(study, source_file):
        return earlier.key
    log.info("Reading %s", source_file.source.name)
    reading = Reading(id=source_file.id(with_name=False), sha256=source_file.sha256)
    try:
        reading.parsed = (_parse_database if source_file.database else _parse_file)(source_file, folder)
        slot_digests(merge.scan_table([folder], "posts")).write(folder / "slots.parquet")
    except InputError as error:
        reading.problem = str(error).removeprefix(f"{source_file.source.name}: ")
        reading.is_data = not isinstance(error, NotData)
        if not source_file.database:
            reading.may_withdraw = may_withdraw(source_file.source, source_file.options, folder)
    if not source_file.database and content_hash(study, source_file.source) != source_file.sha256:
        raise InputError(f"{source_file.source.name}: it changed while it was being read. Run again.")
    _refuse_if_unusable(source_file, reading)
    # A reading is known by its content, so it must not say where its file lay.
    reading.problem = reading.problem and _without_path(reading.problem)
    if reading.problem and study.settings.posts.pseudonymize:
        log.info("%s: %s", source_file.source.name, reading.problem)
        reading.problem = HIDDEN_PROBLEM
    if reading.parsed and reading.parsed.is_named_after_file:
        reading.id = source_file.id(with_name=True)
    (folder / "reading.json").write_text(reading.model_dump_json())
    return reading.key


def _may_be_skipped(source_file: SourceFile, reading: Reading) -> bool:
    """Tell whether a run may go on without a source that could not be parsed.

    A bad file in the inbox must not stop the rest, nor must a readme in a folder. But a file is never skipped
    if it gave posts before, or if a post that it withdraws would stay public. A query may give no rows, since
    they may all have been deleted.
    """
    if source_file.database:
        return reading.sha256 == _NO_ROWS
    may_be_left_out = source_file.origin == "inbox" or (
        source_file.origin == "folder" and not reading.is_data
    )
    return may_be_left_out and not source_file.last_sha256 and not (reading.is_data and reading.may_withdraw)


def _refuse_if_unusable(source_file: SourceFile, reading: Reading) -> None:
    """Raise InputError if a source failed and may not be skipped, or was named but has no valid row."""
    if reading.problem and not _may_be_skipped(source_file, reading):
        problem = f"{source_file.source.name}: {reading.problem}"
        if source_file.last_sha256:
            consequence = "It gave posts before, which stay in the tables until it is mended or taken away."
            raise InputError(f"{problem.rstrip('.')}. {consequence}")
        if source_file.origin == "inbox":
            why = "It may mark posts as private, so it cannot be left out: mend it, or take it away."
            raise InputError(f"{problem.rstrip('.')}. {why}")
        raise InputError(problem)
    parsed = reading.parsed
    # Private rows alone still withdraw their posts from other sources.
    if (
        source_file.origin in ("named", "database")
        and parsed
        and not (parsed.rows_used or parsed.rows_private or parsed.has_titles)
    ):
        raise InputError(f"{source_file.source.name}: none of its rows is a valid post.")


def _refuse_if_all_private(status: IngestStatus) -> None:
    """Raise InputError if the sources have private rows and no usable ones."""
    parsed_by_path = {path: reading.parsed for path, reading in status.readings.items() if reading.parsed}
    private = [path for path, parsed in parsed_by_path.items() if parsed.rows_private]
    if private and not any(parsed.rows_used for parsed in parsed_by_path.values()):
        raise InputError(
            f"{private[0].name}: none of its rows is a valid post. "
            "All are private: see posts.include_private."
        )


def _refuse_unknown_columns(study: StudyFolder, status: IngestStatus) -> None:
    """Raise InputError if the settings name a column that no source has.

    The check is skipped while a source is unread, unreadable or empty, since that one may have the column.
    """
    if not status.unread and not any(
        (reading.problem and reading.is_data) or reading.sha256 == _NO_ROWS
        for reading in status.readings.values()
    ):
        refuse_unknown_columns(
            (source_file.options.columns, reading.parsed)
            for source_file in list_sources(study)
            if (reading := status.readings.get(source_file.source.path)) and reading.parsed
        )


def _refuse_folders_without_data(study: StudyFolder, status: IngestStatus) -> None:
    """Raise InputError if a `[[sources]]` entry holds no file that could be parsed."""
    with_data = [path for path, reading in status.readings.items() if reading.parsed]
    for _, listed in source_list.file_entries(study):
        if not any(path.is_relative_to(listed) for path in with_data):
            raise InputError(f"{listed}: no file in this folder holds posts or follows.")
