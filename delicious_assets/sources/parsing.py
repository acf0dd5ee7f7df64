"""Parse sources: unpack their files, read and validate their rows, and write their tables."""

import secrets
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple, TypeVar

from delicious_assets.errors import InputError, find_machine_fault
from delicious_assets.sources import formats, limits, merge, outputs, owners, privacy_scan
from delicious_assets.sources.discovery import find_file_set, unpacked_name
from delicious_assets.sources.file import File, errors_prefixed_with
from delicious_assets.sources.file_groups import FileGroup, SourcesRefused, signature, skipping_bad_file
from delicious_assets.sources.records import NeedsQuery, NotData, Parsed, Part, ReadOptions, Source
from delicious_assets.sources.redactions import Redactions
from delicious_assets.sources.rules import ValidatedPart, validate
from delicious_assets.sources.stored import StoredSource
from delicious_assets.sources.tables import shape_of
from delicious_assets.sources.tables.names import position_of
from delicious_assets.sources.tables.roles import named_columns
from delicious_assets.sources.unpacking import Unpacker

T = TypeVar("T")
Outcome = tuple[Parsed, StoredSource] | InputError
# A larger file takes longer to read than its queries take to plan.
_SMALL_FILE_BYTES = limits.MB
CHUNK_BYTES = 8 * limits.MB
"""Sources are parsed together up to this `cost_in_bytes`, since each query reads the rows of them all."""
_MIN_FILE_BYTES, _COMPRESSION_RATIO = 4096, 8


class _Contents(NamedTuple):
    """These are the parts that were found in a source, and the names of what was skipped."""

    parts: list[Part]
    skipped: list[str]


def parse(source: Source, options: ReadOptions, folder: Path, source_id: int = 0) -> Parsed:
    """Read a source into the Parquet files that `outputs` describes, in `folder`, and return its summary."""
    if options.posts.pseudonymize and not options.pseudonym_key:
        raise InputError("posts.pseudonymize needs a secret: pass a pseudonym_key")
    with (
        _unmask_machine_faults(),
        TemporaryDirectory(dir=folder) as scratch,
        errors_prefixed_with(source.name),
    ):
        contents = _read_files(_unpack_source(source, options, Path(scratch), source_id, FileGroup()))
        return _store([contents], options, Path(scratch), folder)[source_id][0]


def parse_together(sources: Sequence[Source], options: ReadOptions, folder: Path) -> list[Outcome]:
    """Give each source the outcome that `parse` gives it, with far fewer queries if many are small.

    The tables are written to new folders inside `folder`. The sources should make up one chunk.
    """
    by_id = {new_source_id(): source for source in sources}
    may_share = len(sources) > 1 and bool(options.pseudonym_key or not options.posts.pseudonymize)
    outcomes: dict[int, Outcome] = dict(_parse_small_files(by_id, options, folder)) if may_share else {}
    for source_id in by_id.keys() - outcomes.keys():
        own = Path(mkdtemp(dir=folder))
        try:
            outcomes[source_id] = (
                parse(by_id[source_id], options, own, source_id),
                StoredSource(own, source_id),
            )
        except InputError as error:
            outcomes[source_id] = error
    return [outcomes[source_id] for source_id in by_id]


def in_chunks(items: Sequence[T], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Split items into runs whose sizes add up to `limit` at most. A larger item makes a run of its own."""
    chunk: list[T] = []
    total = 0
    for item in items:
        if (total := total + size(item)) > limit and chunk:
            yield chunk
            chunk, total = [], size(item)
        chunk.append(item)
    if chunk:
        yield chunk


def cost_in_bytes(source: Source) -> int:
    """Estimate a source's unpacked size. Even an empty file counts, so that a chunk has a bounded number."""
    size = sum(path.stat().st_size for path in source.files)
    is_packed = unpacked_name(source.name) != source.name or source.path.suffix == ".parquet"
    return max(size * (_COMPRESSION_RATIO if is_packed else 1), _MIN_FILE_BYTES)


def new_source_id() -> int:
    """Return a number that no other parsed source has, even in another process. No result depends on it."""
    return secrets.randbits(63)


def _parse_small_files(
    sources: Mapping[int, Source], options: ReadOptions, folder: Path
) -> dict[int, tuple[Parsed, StoredSource]]:
    """Parse the sources with shared queries, but leave out any that fails."""
    stored: dict[int, tuple[Parsed, StoredSource]] = {}
    with TemporaryDirectory(dir=folder) as scratch:
        for alike in _read_alike(sources, options, Path(scratch)):
            remaining = alike
            while remaining:
                trying, remaining = remaining, []
                try:
                    with skipping_bad_file():
                        stored |= _store(
                            trying, options, Path(mkdtemp(dir=scratch)), Path(mkdtemp(dir=folder))
                        )
                except SourcesRefused as refused:
                    remaining = [one for one in trying if one.parts[0].source_id not in refused.errors]
    return stored


def _read_alike(sources: Mapping[int, Source], options: ReadOptions, scratch: Path) -> list[list[_Contents]]:
    """Find the sources' parts, and group the sources whose one part has the same query for its rows."""
    group, unpacked = FileGroup(), []
    for source_id, source in sources.items():
        with skipping_bad_file():
            if cost_in_bytes(source) > 2 * _SMALL_FILE_BYTES:
                continue
            files = _unpack_source(source, options, scratch, source_id, group)
            if len(files) == 1 and not files[0].member and files[0].path.stat().st_size <= _SMALL_FILE_BYTES:
                group.add(files[0], shape_of(files[0]))
                unpacked.append(files)
    alike: dict[Hashable, list[_Contents]] = {}
    for files in unpacked:
        with skipping_bad_file():
            contents = _read_files(files)
            part = contents.parts[0]
            key = (signature(part.rows), part.kind, part.is_verbatim, part.is_messages, part.time_zone)
            alike.setdefault(key if len(contents.parts) == 1 else part.source_id, []).append(contents)
    return list(alike.values())


def _store(
    alike: Sequence[_Contents], options: ReadOptions, scratch: Path, folder: Path
) -> dict[int, tuple[Parsed, StoredSource]]:
    """Validate and write the rows of one source, or of several that are alike, and summarize each."""
    now, validated = datetime.now(UTC), []
    for number, parts in enumerate(zip(*(contents.parts for contents in alike), strict=True)):
        if parts[0].kind in ("posts", "follows"):
            try:
                with errors_prefixed_with(parts[0].member):
                    validated.append(validate(parts, options, now, scratch / f"{number}.parquet"))
            except SourcesRefused as refused:
                if len(alike) > 1:
                    raise
                with errors_prefixed_with(parts[0].member):
                    raise refused.errors[parts[0].source_id] from None
    outputs.write_tables(
        [one for same in validated for one in same], alike[0].parts, options, scratch, folder
    )
    places = [StoredSource(folder, contents.parts[0].source_id, len(alike)) for contents in alike]
    # Redactions depend on the other sources, so `merge.reconcile_summaries` applies them.
    first_posts = merge.describe_first_posts(places, Redactions(None, None, None))
    stored = {}
    for index, (contents, place) in enumerate(zip(alike, places, strict=True)):
        summary = _summarize(contents, [same[index] for same in validated], first_posts.get(place.source_id))
        stored[place.source_id] = (
            _redact_summary(summary, options) if options.pseudonym_key else summary,
            place,
        )
    return stored


def may_withdraw(source: Source, options: ReadOptions, folder: Path) -> bool:
    """Tell whether a source that could not be read may mark a post or a tag as private."""
    if options.posts.include_private:
        return False
    try:
        with (
            _unmask_machine_faults(),
            TemporaryDirectory(dir=folder) as scratch,
            errors_prefixed_with(source.name),
        ):
            try:
                files = _unpack_source(source, options, Path(scratch), 0, FileGroup())
            except InputError:
                return privacy_scan.damaged_archive_may_be_private(
                    File(source.path, source.name, None, options, Path(scratch))
                )
            return any(map(privacy_scan.has_privacy_field, files))
    except InputError:  # A damaged workbook or Parquet file may hold anything.
        return True


@contextmanager
def _unmask_machine_faults() -> Iterator[None]:
    """Re-raise an InputError as the machine's fault if something like a full disk caused it.

    Otherwise a sound file would pass for a damaged one, and be left out for good.
    """
    try:
        yield
    except InputError as error:
        raise find_machine_fault(error) or error from None


def _unpack_source(
    source: Source, options: ReadOptions, scratch: Path, source_id: int, group: FileGroup
) -> list[File]:
    """Unpack a source into plain files, and give each archive member its owner."""
    unpacker = Unpacker(sum(path.stat().st_size for path in source.files))
    files: list[File] = []
    for path in source.files:
        member = None if path == source.path else path.name
        files += unpacker.files(
            File(path, path.name, member, options, scratch, source.named_after, source.path, source_id, group)
        )
    archive = source.named_after or owners.stem(source.name)
    owner_by_member = owners.owners_in_archive(archive, [file.member for file in files if file.member])
    return [
        replace(file, named_after=owner_by_member.get(file.member)) if file.member else file for file in files
    ]


def _read_files(files: list[File]) -> _Contents:
    """Read all files, and return their parts and the names of what was skipped as holding no data."""
    parts, single_files = _read_file_sets(files)
    skipped = []
    for file in single_files:
        try:
            with file.naming_errors():
                _refuse_sqlite(file)
                parts += [replace(part, member=part.member or file.member) for part in formats.read(file)]
        except NotData:
            if file.member is None:
                raise
            skipped.append(file.member)
    if not parts:
        raise NotData("none of the files in it holds posts or follows in a known format")
    skipped += [note for part in parts for note in part.skipped]
    return _Contents([replace(part, source_id=files[0].source_id) for part in parts], skipped)


def _refuse_sqlite(file: File) -> None:
    """Raise InputError for a SQLite database, which may well hold posts and so must not be skipped."""
    if file.head.startswith(b"SQLite format 3\0"):
        if file.path.is_relative_to(file.scratch):
            raise InputError("is a packed SQLite database. Unpack it, and give its path to `delicious run`")
        raise NeedsQuery("is a SQLite database. Give its path to `delicious run`, which suggests a query")


def _read_file_sets(files: list[File]) -> tuple[list[Part], list[File]]:
    """Read the data sets of several files, such as HetRec, and return their parts and the remaining files."""
    folders: dict[PurePosixPath, list[File]] = {}
    for file in files:
        folders.setdefault(PurePosixPath(file.member or "").parent, []).append(file)
    parts, single_files = [], []
    for folder in folders.values():
        kind, names = find_file_set(file.name for file in folder if file.member) or ("", [])
        members = {file.name.lower(): file for file in folder if file.name in names}
        found = formats.FILE_SET_READERS[kind](members) if members else []
        parts += found
        single_files += [file for file in folder if not (found and file.name in names)]
    return parts, single_files


def _summarize(contents: _Contents, validated: list[ValidatedPart], first_post: str | None) -> Parsed:
    """Build a source's summary from the formats, roles and row counts of its parts."""
    parts, skipped = contents
    future = min((one.next_future for one in validated if one.next_future), default=None)
    return Parsed(
        format=", ".join(sorted({part.format for part in parts})),
        encoding=", ".join(sorted({part.encoding for part in parts if part.encoding})) or None,
        roles=tuple(dict.fromkeys(f"{role}={name}" for part in parts for role, name in part.roles.items())),
        ignored_columns=tuple(dict.fromkeys(name for part in parts for name in part.ignored)),
        first_post=first_post,
        rows_read=sum(one.part.count for one in validated),
        rows_used=sum(one.used for one in validated),
        rows_rejected=sum(sum(one.reasons.values()) for one in validated),
        rows_private=sum(one.private for one in validated),
        private_tags=sum(one.private_tags for one in validated),
        has_titles=len(parts) > len(validated),
        time_zone=min((part.time_zone for part in parts if part.time_zone), default=None),
        is_named_after_file=any(part.is_named_after_file for part in parts),
        next_future_at=datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=future) if future else None,
        skipped=tuple(skipped),
        columns=tuple(dict.fromkeys(name for part in parts for name in part.columns)),
    )


def _redact_summary(summary: Parsed, options: ReadOptions) -> Parsed:
    """Remove from a summary the names of skipped members, and of columns that the settings do not name.

    Members may be named after users, and so may the columns of a wide table.
    """
    named = named_columns(options.columns).values()
    hidden = {
        "columns": tuple(name for name in named if position_of(name, summary.columns) is not None),
        "ignored_columns": (f"({len(summary.ignored_columns):,} not named)",) * bool(summary.ignored_columns),
        "skipped": (f"({len(summary.skipped):,} not named)",) * bool(summary.skipped),
    }
    return summary.model_copy(update=hidden)
