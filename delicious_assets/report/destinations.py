"""Decides where an export may be written, and writes it there atomically."""

import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory

from delicious_assets.errors import InputError
from delicious_assets.semantics.simulation.settings import SimulationSettings
from delicious_assets.sources.discovery import discover, is_study
from delicious_assets.store.files import fingerprint, replacing
from delicious_assets.study import source_list
from delicious_assets.study.folder import StudyFolder

STANDARD_OUTPUT = Path("-")

_MAX_STEM_LENGTH = 50


def file_stem(name: str) -> str:
    """Turn a name into a file stem that is safe on any file system.

    If characters are replaced or cut, a hash is appended, so that no two names clash.
    """
    text = name.replace(":", "-", 1)
    stem = re.sub(r"[^\w-]", "_", text)[:_MAX_STEM_LENGTH]
    return stem if stem == text else f"{stem}-{fingerprint(name)[:8]}"


def is_folder(output: Path) -> bool:
    """Tell whether an output path means a folder: it is one, or it is new and has no extension."""
    names_a_file = output.suffix or output.exists() or output.is_symlink()
    return output != STANDARD_OUTPUT and (output.is_dir() or not names_a_file)


def unused_path(path: Path) -> Path:
    """Return a path if it is free, or else the first free one of `name.2.ext`, `name.3.ext` and so on."""
    numbered = (path.with_stem(f"{path.stem}.{number}") for number in count(2))
    return next(one for one in chain([path], numbered) if not (one.exists() or one.is_symlink()))


@contextmanager
def writing_to(path: Path, studies: Sequence[StudyFolder]) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` or goes to standard output if the block succeeds.

    A link is followed. A path among a study's sources or own files is refused.
    """
    if path == STANDARD_OUTPUT:
        with TemporaryDirectory() as scratch:
            yield (draft := Path(scratch, "draft"))
            _print_file(draft)
        return
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not a regular file. Name another with --output, or - for standard output.")
    refuse_protected(path, studies)
    with replacing(path.resolve()) as draft:
        yield draft


def refuse_protected(path: Path, studies: Sequence[StudyFolder]) -> None:
    """Raise InputError if a path lies among the sources or own files of these or an enclosing study."""
    target = path.resolve()
    enclosing = [StudyFolder(folder) for folder in target.parents if is_study(folder)]
    if any(
        target.is_relative_to(protected.resolve())
        for study in (*studies, *enclosing)
        for protected in _protected_paths(study, target)
    ):
        raise InputError(
            f"{path}: a study's sources or own files are there. Name another place with --output."
        )


def _print_file(path: Path) -> None:
    """Copy a file to standard output. A terminal gets text, so that control characters can be escaped."""
    if not sys.stdout.isatty():
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        return
    try:
        with path.open(encoding="utf-8", newline="") as text:
            shutil.copyfileobj(text, sys.stdout)
    except UnicodeDecodeError:
        raise InputError(
            "This format is binary, and a terminal cannot show it. Name a file with --output, or use a pipe."
        ) from None


def _protected_paths(study: StudyFolder, target: Path) -> Iterator[Path]:
    """Yield the study's own paths and its sources, which an export may neither replace nor add to.

    A new file in a source folder would be read as posts.
    """
    yield from study.own_paths()
    for path in (study.inbox, study.crawls, *source_list.listed(study)):
        # No study is read as a source, so one that lies in a source folder can still hold its exports.
        if not (study.folder.is_relative_to(path) and target.is_relative_to(study.folder)):
            yield path
        # A folder's files may be links to elsewhere.
        yield from (file for source in (discover(path) if path.is_dir() else []) for file in source.files)
    scenarios = study.settings.of(SimulationSettings).scenarios.values()
    yield from (study.resolve(scenario.edge_list) for scenario in scenarios if scenario.edge_list)
