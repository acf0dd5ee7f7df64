"""Reads the sources that are new, and decides which failures stop a run."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from delicious_assets.errors import InputError
from delicious_assets.sources import NotData, merge, parse, refuse_unknown_columns
from delicious_assets.sources.ingest.digests import by_slot
from delicious_assets.sources.ingest.file_stability import still_changing
from delicious_assets.sources.ingest.listing import (
    Reading,
    SourceFile,
    cached_reading,
    content_hash,
    earlier_reading,
    list_sources,
    reading_folder,
    reading_key,
    record_contents,
)
from delicious_assets.sources.parsing import may_withdraw
from delicious_assets.store.workers import request_workers
from delicious_assets.study import source_list
from delicious_assets.study.folder import StudyFolder

log = logging.getLogger(__name__)

_HIDDEN = "Not shown, since it may hold a name."
_ACCOUNT: dict[str, object] = {
    **dict.fromkeys(["rows_read", "rows_used", "rows_rejected", "rows_private", "private_tags"], 0),
    **{"encoding": None, "roles": [], "ignored_columns": [], "first_post": None},
}
_TYPES = {
    **dict.fromkeys(["problem", "encoding", "first_post"], pl.String()),
    **dict.fromkeys(["roles", "ignored_columns"], pl.List(pl.String)),
}


@dataclass
class IngestStatus:
    """The study's sources, by path."""

    readings: dict[Path, Reading] = field(default_factory=dict)
    unread: list[SourceFile] = field(default_factory=list)
    parsed_now: list[Path] = field(default_factory=list)

    def facts(self, *, has_names: bool) -> dict[str, str]:
        """All that the `sources` table depends on."""
        read = {f"source {r.id}": f"{r.key} {r.expires_at} {r.is_data}" for r in self.readings.values()}
        return read | {
            f"file {found.source.name if has_names else found.slot}": found.sha256 for found in self.unread
        }

    def names(self) -> dict[str, str]:
        """Each id's file name, with its folder where names clash."""
        paths = {reading.id: path for path, reading in reversed(self.readings.items())}
        uses = Counter(path.name for path in paths.values())
        return {key: p.name if uses[p.name] == 1 else f"{p.parent.name}/{p.name}" for key, p in paths.items()}


def ingest_status(study: StudyFolder) -> IngestStatus:
    """The sources as far as they have been read. A file being rewritten keeps its last reading."""
    status = IngestStatus()
    for found in list_sources(study):
        path, reading = found.source.path, earlier_reading(study, found)
        if reading and reading.parsed is None and not _is_tolerated(found, reading):
            reading = None
        if reading is None:
            status.unread.append(found)
            reading = earlier_reading(study, replace(found, sha256=found.last_sha256 or ""))
        if reading:
            status.readings[path] = reading
    return status


def read(study: StudyFolder, *, quiet_seconds: float, wait: bool = True) -> IngestStatus:
    """Read what is new. Only inbox files that are still arriving stay unread. Workers share the files."""
    status = ingest_status(study)
    arriving = [file for found in status.unread if found.origin == "inbox" for file in found.source.files]
    if arriving:
        busy = still_changing(arriving, quiet_seconds, wait=wait)
        status = ingest_status(study)
    ready, waiting = [], []
    for found in status.unread:
        if found.origin == "inbox" and not set(found.source.files) <= set(arriving) - busy:
            if found.last_sha256 and found.source.path not in status.readings:
                raise InputError(f"{found.source.name} is still being written. Run again once it is whole.")
            log.info("%s is still being written, and is left for the next run.", found.source.name)
            waiting.append(found)
        else:
            ready.append(found)

    request_workers(len(ready) - 1)
    for found in ready:
        _delete_expired(study, found)
    study.cache_entries.get_shared(
        "readings", {_key(found): partial(_parse, study, found) for found in ready}
    )
    for found in ready:
        status.readings[found.source.path] = earlier_reading(study, found) or _read_alone(study, found)
        status.parsed_now.append(found.source.path)
        _refuse_if_bad(found, status.readings[found.source.path])
    status.unread = waiting
    _refuse_folders_without_data(study, status)
    _refuse_unknown_columns(study, status)
    _refuse_if_all_private(status)
    return status


def remember(study: StudyFolder, status: IngestStatus) -> None:
    """Record where each content lies now."""
    readings = {found.slot: status.readings.get(found.source.path) for found in list_sources(study)}
    # Private rows count: were they lost, another source's copies of their posts would be shown.
    counted = {
        slot: r
        for slot, r in readings.items()
        if r and r.parsed and (r.parsed.rows_used or r.parsed.rows_private)
    }
    record_contents(study, {slot: reading.sha256 for slot, reading in counted.items()})
    # A personal export's file name is its user's name.
    study.store.name_sources({} if study.settings.posts.pseudonymize else status.names())


def source_rows(study: StudyFolder, status: IngestStatus) -> pl.DataFrame:
    """The `sources` table."""
    readings = {reading.id: reading for reading in status.readings.values()}.values()
    if not readings:
        raise InputError(f"{study.folder}: the study has no source. Name one, or put it in {study.inbox}.")
    settings = study.settings.posts
    accounts = merge.reconciled({reading_folder(study, r.key): r.parsed for r in readings if r.parsed})
    zone = merge.calendar(settings.time_zone, accounts.values())
    by_key = {
        folder.name: account.model_dump(mode="json", include=set(_ACCOUNT))
        for folder, account in accounts.items()
    }
    rows = [
        {"source": r.id, "sha256": r.sha256, "reading": r.key, "time_zone": zone}
        | {"format": r.parsed.format if r.parsed else "unreadable" if r.is_data else "skipped"}
        | {"problem": _problem(r, has_names=not settings.pseudonymize)}
        | by_key.get(r.key, _ACCOUNT)
        for r in readings
    ]
    return pl.DataFrame(rows, schema_overrides=_TYPES)


def _problem(reading: Reading, *, has_names: bool) -> str | None:
    problem = reading.problem
    if reading.parsed and reading.parsed.skipped:
        problem = "Skipped " + ", ".join(reading.parsed.skipped)
    return problem if has_names or not problem else _HIDDEN


def _key(found: SourceFile, *, with_name: bool = False) -> str:
    return reading_key(found.id(with_name=with_name))


def _delete_expired(study: StudyFolder, found: SourceFile) -> None:
    """Delete a source's cached reading if a row that lay in the future no longer does."""
    for key in (_key(found), _key(found, with_name=True)):
        if (reading := cached_reading(study, key)) and reading.has_expired:
            study.cache_entries.delete("readings", key)


def _read_alone(study: StudyFolder, found: SourceFile) -> Reading:
    """Read a source that has the same content as another, but takes its user from its own name."""
    _delete_expired(study, found)
    folder = study.cache_entries.get("readings", _key(found), partial(_parse, study, found))
    return Reading.model_validate_json((folder / "reading.json").read_bytes())


def _parse(study: StudyFolder, found: SourceFile, folder: Path) -> str:
    """Parse a source into a cache entry's folder, and return the name under which the entry belongs."""
    if earlier := earlier_reading(study, found):
        return earlier.key
    log.info("Reading %s", found.source.name)
    reading = Reading(id=found.id(with_name=False), sha256=found.sha256)
    try:
        reading.parsed = parse(found.source, found.options, folder)
        by_slot(merge.files([folder], "posts")).write(folder / "slots.parquet")
    except InputError as error:
        reading.problem = str(error).removeprefix(f"{found.source.name}: ")
        reading.is_data = not isinstance(error, NotData)
        reading.may_withdraw = may_withdraw(found.source, found.options, folder)
    if content_hash(study, found.source) != found.sha256:
        raise InputError(f"{found.source.name}: it changed while it was being read. Run again.")
    _refuse_if_bad(found, reading)
    if reading.problem and study.settings.posts.pseudonymize:
        log.info("%s: %s", found.source.name, reading.problem)
        reading.problem = _HIDDEN
    if reading.parsed and reading.parsed.is_named_after_file:
        reading.id = found.id(with_name=True)
    (folder / "reading.json").write_text(reading.model_dump_json())
    return reading.key


def _is_tolerated(found: SourceFile, reading: Reading) -> bool:
    """One bad file in the inbox must not stop the rest, nor a readme in a folder.

    It does if posts would go, or if a post that it withdraws would stay public.
    """
    may_be_left_out = found.origin == "inbox" or (found.origin == "folder" and not reading.is_data)
    return may_be_left_out and not found.last_sha256 and not (reading.is_data and reading.may_withdraw)


def _refuse_if_bad(found: SourceFile, reading: Reading) -> None:
    if reading.problem and not _is_tolerated(found, reading):
        problem = f"{found.source.name}: {reading.problem}"
        if found.last_sha256:
            kept = "It gave posts before, which stay in the tables until it is mended or taken away."
            raise InputError(f"{problem.rstrip('.')}. {kept}")
        if found.origin == "inbox":
            why = "It may mark posts as private, so it cannot be left out: mend it, or take it away."
            raise InputError(f"{problem.rstrip('.')}. {why}")
        raise InputError(problem)
    parsed = reading.parsed
    # Private rows alone still withdraw their posts from other sources.
    if (
        found.origin == "named"
        and parsed
        and not (parsed.rows_used or parsed.rows_private or parsed.has_titles)
    ):
        raise InputError(f"{found.source.name}: none of its rows is a valid post.")


def _refuse_if_all_private(status: IngestStatus) -> None:
    accounts = {path: reading.parsed for path, reading in status.readings.items() if reading.parsed}
    private = [path for path, account in accounts.items() if account.rows_private]
    if private and not any(account.rows_used for account in accounts.values()):
        raise InputError(
            f"{private[0].name}: none of its rows is a valid post. "
            "All are private: see posts.include_private."
        )


def _refuse_unknown_columns(study: StudyFolder, status: IngestStatus) -> None:
    """Not while a source is arriving or unreadable, since it may be the one with the column."""
    if not status.unread and not any(r.problem and r.is_data for r in status.readings.values()):
        refuse_unknown_columns(
            (found.options.columns, reading.parsed)
            for found in list_sources(study)
            if (reading := status.readings.get(found.source.path)) and reading.parsed
        )


def _refuse_folders_without_data(study: StudyFolder, status: IngestStatus) -> None:
    with_data = [path for path, reading in status.readings.items() if reading.parsed]
    for entry in study.settings.sources:
        listed = source_list.path_of(study, entry)
        if not any(path.is_relative_to(listed) for path in with_data):
            raise InputError(f"{listed}: no file in this folder holds posts or follows.")
