"""Parse one source: unpack its files, read and validate their rows, and write its tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from delicious_assets.errors import InputError, find_machine_fault
from delicious_assets.sources import formats, merge, outputs, owners, privacy_scan
from delicious_assets.sources.discovery import find_file_set
from delicious_assets.sources.file import File, errors_prefixed_with
from delicious_assets.sources.records import NeedsQuery, NotData, Parsed, Part, ReadOptions, Source
from delicious_assets.sources.redactions import Redactions
from delicious_assets.sources.rules import ValidatedPart, validate
from delicious_assets.sources.tables.names import position_of
from delicious_assets.sources.tables.roles import named_columns
from delicious_assets.sources.unpacking import Unpacker


def parse(source: Source, options: ReadOptions, folder: Path) -> Parsed:
    """Read a source into the Parquet files that `outputs` describes, in `folder`, and return its summary."""
    if options.posts.pseudonymize and not options.pseudonym_key:
        raise InputError("posts.pseudonymize needs a secret: pass a pseudonym_key")
    now = datetime.now(UTC)
    with (
        _unmask_machine_faults(),
        TemporaryDirectory(dir=folder) as scratch,
        errors_prefixed_with(source.name),
    ):
        parts, skipped = _read_files(_unpack_source(source, options, Path(scratch)))
        validated = []
        for number, part in enumerate(parts):
            if part.kind in ("posts", "follows"):
                with errors_prefixed_with(part.member):
                    validated.append(validate(part, options, now, Path(scratch, f"{number}.parquet")))
        outputs.write_tables(validated, parts, options, Path(scratch), folder)
    summary = _summarize(parts, validated, skipped, folder)
    return _redact_summary(summary, options) if options.pseudonym_key else summary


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
                files = _unpack_source(source, options, Path(scratch))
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


def _unpack_source(source: Source, options: ReadOptions, scratch: Path) -> list[File]:
    """Unpack a source into plain files, and give each archive member its owner."""
    unpacker = Unpacker(sum(path.stat().st_size for path in source.files))
    files: list[File] = []
    for path in source.files:
        member = None if path == source.path else path.name
        files += unpacker.files(
            File(path, path.name, member, options, scratch, source.named_after, source.path)
        )
    archive = source.named_after or owners.stem(source.name)
    owner_by_member = owners.owners_in_archive(archive, [file.member for file in files if file.member])
    return [
        replace(file, named_after=owner_by_member.get(file.member)) if file.member else file for file in files
    ]


def _read_files(files: list[File]) -> tuple[list[Part], list[str]]:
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
    return parts, skipped + [note for part in parts for note in part.skipped]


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


def _summarize(parts: list[Part], validated: list[ValidatedPart], skipped: list[str], folder: Path) -> Parsed:
    """Build a source's summary from the formats, roles and row counts of its parts."""
    future = min((one.next_future for one in validated if one.next_future), default=None)
    return Parsed(
        format=", ".join(sorted({part.format for part in parts})),
        encoding=", ".join(sorted({part.encoding for part in parts if part.encoding})) or None,
        roles=tuple(dict.fromkeys(f"{role}={name}" for part in parts for role, name in part.roles.items())),
        ignored_columns=tuple(dict.fromkeys(name for part in parts for name in part.ignored)),
        first_post=merge.describe_first_post(folder, Redactions.from_folders([folder])),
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
