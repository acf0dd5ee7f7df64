"""One source, from its files to its tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from delicious_assets.errors import InputError, machine_fault
from delicious_assets.sources import formats, merge, outputs, owners, withdrawals
from delicious_assets.sources.discovery import find_set
from delicious_assets.sources.file import File, blamed
from delicious_assets.sources.records import NotData, Parsed, Part, ReadOptions, Source
from delicious_assets.sources.redactions import Redactions
from delicious_assets.sources.rules import Judged, judge
from delicious_assets.sources.tables.roles import named_columns, position_of
from delicious_assets.sources.unpacking import Unpacker


def parse(source: Source, options: ReadOptions, folder: Path) -> Parsed:
    """Read a source into the files that `outputs` describes, in `folder`."""
    if options.posts.pseudonymize and not options.pseudonym_key:
        raise InputError("posts.pseudonymize needs a secret: pass a pseudonym_key")
    now = datetime.now(UTC)
    with _machine_faults_apart(), TemporaryDirectory(dir=folder) as scratch, blamed(source.name):
        parts, skipped = _read(_files(source, options, Path(scratch)))
        judged = []
        for number, part in enumerate(parts):
            if part.kind in ("posts", "follows"):
                with blamed(part.member):
                    judged.append(judge(part, options, now, Path(scratch, f"{number}.parquet")))
        outputs.write(judged, parts, options, Path(scratch), folder)
    account = _account(parts, judged, skipped, folder)
    return _without_names(account, options) if options.pseudonym_key else account


def may_withdraw(source: Source, options: ReadOptions, folder: Path) -> bool:
    """Tell whether a source that could not be read may mark a post or a tag as private."""
    if options.posts.include_private:
        return False
    try:
        with _machine_faults_apart(), TemporaryDirectory(dir=folder) as scratch, blamed(source.name):
            try:
                files = _files(source, options, Path(scratch))
            except InputError:
                return withdrawals.may_be_in_damaged(
                    File(source.path, source.name, None, options, Path(scratch))
                )
            return any(map(withdrawals.has_privacy_field, files))
    except InputError:  # A damaged workbook or Parquet file may hold anything.
        return True


@contextmanager
def _machine_faults_apart() -> Iterator[None]:
    """A full disk must not pass for a damaged file, which would then be left out for good."""
    try:
        yield
    except InputError as error:
        raise machine_fault(error) or error from None


def _files(source: Source, options: ReadOptions, scratch: Path) -> list[File]:
    unpacker = Unpacker(sum(path.stat().st_size for path in source.files))
    files: list[File] = []
    for path in source.files:
        member = None if path == source.path else path.name
        files += unpacker.files(File(path, path.name, member, options, scratch, source.named_after))
    archive = source.named_after or owners.stem(source.name)
    found = owners.in_archive(archive, [file.member for file in files if file.member])
    return [replace(file, named_after=found.get(file.member)) if file.member else file for file in files]


def _read(files: list[File]) -> tuple[list[Part], list[str]]:
    """The parts of all files, and the members that hold no data."""
    parts, alone = _read_sets(files)
    skipped = []
    for file in alone:
        try:
            with file.blamed():
                parts += [replace(part, member=part.member or file.member) for part in formats.read(file)]
        except NotData:
            if file.member is None:
                raise
            skipped.append(file.member)
    if not parts:
        raise NotData("none of the files in it holds posts or follows in a known format")
    return parts, skipped + [note for part in parts for note in part.skipped]


def _read_sets(files: list[File]) -> tuple[list[Part], list[File]]:
    """The parts of the files that only make sense together, and the other files."""
    folders: dict[PurePosixPath, list[File]] = {}
    for file in files:
        folders.setdefault(PurePosixPath(file.member or "").parent, []).append(file)
    parts, alone = [], []
    for folder in folders.values():
        kind, names = find_set(file.name for file in folder if file.member) or ("", [])
        members = {file.name.lower(): file for file in folder if file.name in names}
        found = formats.SETS[kind](members) if members else []
        parts += found
        alone += [file for file in folder if not (found and file.name in names)]
    return parts, alone


def _account(parts: list[Part], judged: list[Judged], skipped: list[str], folder: Path) -> Parsed:
    future = min((j.next_future for j in judged if j.next_future), default=None)
    return Parsed(
        format=", ".join(sorted({part.format for part in parts})),
        encoding=", ".join(sorted({part.encoding for part in parts if part.encoding})) or None,
        roles=tuple(dict.fromkeys(f"{role}={name}" for part in parts for role, name in part.roles.items())),
        ignored_columns=tuple(dict.fromkeys(name for part in parts for name in part.ignored)),
        first_post=merge.first_post(folder, Redactions.of([folder])),
        rows_read=sum(j.part.count for j in judged),
        rows_used=sum(j.used for j in judged),
        rows_rejected=sum(sum(j.reasons.values()) for j in judged),
        rows_private=sum(j.private for j in judged),
        private_tags=sum(j.private_tags for j in judged),
        has_titles=len(parts) > len(judged),
        time_zone=min((part.time_zone for part in parts if part.time_zone), default=None),
        is_named_after_file=any(part.is_named_after_file for part in parts),
        next_future_at=datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=future) if future else None,
        skipped=tuple(skipped),
        columns=tuple(dict.fromkeys(name for part in parts for name in part.columns)),
    )


def _without_names(account: Parsed, options: ReadOptions) -> Parsed:
    """Members may be named after users, and so may the columns of a wide table."""
    named = named_columns(options.columns).values()
    hidden = {
        "columns": tuple(name for name in named if position_of(name, account.columns) is not None),
        "ignored_columns": (f"({len(account.ignored_columns):,} not named)",) * bool(account.ignored_columns),
        "skipped": (f"({len(account.skipped):,} not named)",) * bool(account.skipped),
    }
    return account.model_copy(update=hidden)
