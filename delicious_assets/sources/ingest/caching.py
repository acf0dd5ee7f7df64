"""Parses sources into the cache, and decides which failures stop a run."""

import logging
import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from delicious_assets.errors import InputError
from delicious_assets.sources import NotData, Source
from delicious_assets.sources.ingest.digests import slot_digests
from delicious_assets.sources.ingest.listing import Reading, SourceFile, content_hash
from delicious_assets.sources.ingest.packs import ReadingCache, pack_name, write_contents
from delicious_assets.sources.parsing import (
    CHUNK_BYTES,
    Outcome,
    cost_in_bytes,
    in_chunks,
    may_withdraw,
    parse_together,
)
from delicious_assets.sources.records import NeedsQuery
from delicious_assets.sources.stored import StoredSource, by_folder, copy_tables, scan_with_ids
from delicious_assets.store.files import fingerprint
from delicious_assets.store.workers import request_workers
from delicious_assets.study.folder import StudyFolder

log = logging.getLogger(__name__)

HIDDEN_PROBLEM = "Not shown, since it may hold a name."
NO_ROWS = "0" * 64
"""This stands in for the content hash of a query that gives no rows."""


def parse_into_cache(study: StudyFolder, cache: ReadingCache, source_files: Sequence[SourceFile]) -> None:
    """Parse the sources that have no reading, a chunk at a time. On a cluster, the workers share the chunks.

    A problem that must stop the run raises InputError, but the good files of its chunk are still cached.
    """
    errors: list[InputError] = []
    # Copies are parsed once. A copy that takes its user from its own name is left for the second round.
    for with_name in (False, True):
        unread = {
            file.id(with_name=with_name): file for file in reversed(source_files) if not cache.find(file)
        }
        writers = {
            fingerprint([file.id(with_name=True) for file in chunk]): partial(
                _write_pack, study, cache, chunk, errors
            )
            for _, files in groupby(reversed(unread.values()), key=lambda file: file.options_hash)
            for chunk in in_chunks(list(files), lambda file: cost_in_bytes(file.source), CHUNK_BYTES)
        }
        request_workers(len(writers) - 1)
        study.cache_entries.get_shared("readings", writers)
        if errors:
            raise errors[0]
        cache.refresh()


def _write_pack(
    study: StudyFolder, cache: ReadingCache, chunk: list[SourceFile], errors: list[InputError], folder: Path
) -> str:
    """Parse a chunk into a cache entry's folder, and return the name under which the entry belongs."""
    if errors:
        raise errors[0]
    cache.refresh()  # Another process may have parsed some of the files meanwhile.
    if not (files := [file for file in chunk if not cache.find(file)]):
        return cache.packs_of([cache.require(chunk[0]).key]).pop()
    log.info("Reading %s%s", files[0].source.name, f" and {len(files) - 1:,} more" * (len(files) > 1))
    readings, places = [], []
    with TemporaryDirectory(dir=folder) as temporary:
        scratch = Path(temporary)
        if files[0].database:
            outcomes = [_parse_database(files[0], scratch)]
        else:
            outcomes = parse_together([file.source for file in files], files[0].options, scratch)
        for file, outcome in zip(files, outcomes, strict=True):
            try:
                readings.append(_to_reading(study, file, outcome, scratch))
                places += [] if isinstance(outcome, InputError) else [outcome[1]]
            except InputError as error:
                errors.append(error)
        if not readings:
            raise errors[0]
        if places:
            _gather_tables(places, folder)
    write_contents(readings, folder)
    return pack_name(readings)


def _gather_tables(places: list[StoredSource], folder: Path) -> None:
    """Bring the sources' tables together in `folder`, and add the digests of their posts."""
    if len(by_folder(places)) == 1 and len(places) == places[0].sources_in_folder:
        for file in places[0].folder.glob("*.parquet"):
            file.rename(folder / file.name)
    else:
        copy_tables(places, folder)
    posts = scan_with_ids([StoredSource(folder)], "posts")
    slot_digests(posts, with_ids=True).write(folder / "slots.parquet")


def _to_reading(study: StudyFolder, source_file: SourceFile, outcome: Outcome, scratch: Path) -> Reading:
    """Record the outcome of parsing a source, or raise InputError if that must stop the run."""
    source, options = source_file.source, source_file.options
    reading = Reading(id=source_file.id(with_name=False), sha256=source_file.sha256)
    # A problem in the inbox is stored, and the suggestion holds a path.
    if isinstance(outcome, NeedsQuery) and source_file.origin != "inbox":
        from delicious_assets.sources.databases.suggesting import suggest_query

        outcome = InputError(suggest_query(source.path, options, scratch))
    if isinstance(outcome, InputError):
        reading.problem = str(outcome).removeprefix(f"{source.name}: ")
        reading.is_data = not isinstance(outcome, NotData)
        reading.may_withdraw = not source_file.database and may_withdraw(source, options, scratch)
    else:
        reading.parsed, reading.source_id = outcome[0], outcome[1].source_id
    if not source_file.database and content_hash(study, source) != source_file.sha256:
        raise InputError(f"{source.name}: it changed while it was being read. Run again.")
    refuse_if_unusable(source_file, reading)
    # A reading is known by its content, so it must not say where its file lay.
    reading.problem = reading.problem and _without_path(reading.problem)
    if reading.problem and study.settings.posts.pseudonymize:
        log.info("%s: %s", source.name, reading.problem)
        reading.problem = HIDDEN_PROBLEM
    if reading.parsed and reading.parsed.is_named_after_file:
        reading.id = source_file.id(with_name=True)
    return reading


def _parse_database(source_file: SourceFile, folder: Path) -> Outcome:
    """Parse the file of a query's rows. Its summary and its errors speak of the query, not of that file."""
    if source_file.sha256 == NO_ROWS:
        return NotData("The query gives no rows.")
    (path,) = source_file.source.files
    (outcome,) = parse_together(
        [Source(path, (path,), source_file.source.named_after)], source_file.options, folder
    )
    if isinstance(outcome, InputError):
        problem = str(outcome).removeprefix(f"{path.name}: ").replace("(Parquet)", "(query)")
        return InputError(_without_path(problem))
    parsed, place = outcome
    return parsed.model_copy(update={"format": parsed.format.replace("Parquet", "query")}), place


def _without_path(problem: str) -> str:
    """Take the source's path out of the command that a refusal advises."""
    return re.sub(r"delicious run .+?(?= --set columns\.)", "delicious run", problem, count=1)


def may_be_skipped(source_file: SourceFile, reading: Reading) -> bool:
    """Tell whether a run may go on without a source that could not be parsed.

    A bad file in the inbox must not stop the rest, nor must a readme in a folder. But a file is never skipped
    if it gave posts before, or if a post that it withdraws would stay public. A query may give no rows, since
    they may all have been deleted.
    """
    if source_file.database:
        return reading.sha256 == NO_ROWS
    may_be_left_out = source_file.origin == "inbox" or (
        source_file.origin == "folder" and not reading.is_data
    )
    return may_be_left_out and not source_file.last_sha256 and not (reading.is_data and reading.may_withdraw)


def refuse_if_unusable(source_file: SourceFile, reading: Reading) -> None:
    """Raise InputError if a source failed and may not be skipped, or was named but has no valid row."""
    if reading.problem and not may_be_skipped(source_file, reading):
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
