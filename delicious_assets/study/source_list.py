"""Reads and edits the `[[sources]]` of `study.toml`.

A path is stored relative to the study, so that a project moved whole keeps working, and beside it where it
was last seen, so that a study moved alone does too. The same goes for the path in a SQLite address.
"""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path

import tomlkit

from delicious_assets.errors import InputError
from delicious_assets.settings.addresses import PASSWORD_VARIABLE, sqlite_address
from delicious_assets.settings.running import SourceSettings
from delicious_assets.study.folder import StudyFolder

log = logging.getLogger(__name__)


def path_of(study: StudyFolder, entry: SourceSettings) -> Path | None:
    """Return a source's path: relative to the study or, if nothing is there, where it was last seen.

    A database on a server has none.
    """
    if entry.file is None:
        return None
    path = study.resolve(entry.file)
    if entry.last_seen and not path.exists() and Path(entry.last_seen).exists():
        return Path(entry.last_seen)
    return path


def listed(study: StudyFolder) -> list[Path]:
    """Return the absolute path of each `[[sources]]` entry that has one, SQLite databases included."""
    return [path for path in _entry_paths(study) if path]


def file_entries(study: StudyFolder) -> list[tuple[SourceSettings, Path]]:
    """Return each entry that names a file or a folder rather than a database, with its path."""
    entries = (entry for entry in study.settings.sources if not entry.database)
    return [(entry, path) for entry in entries if (path := path_of(study, entry))]


def database_entries(study: StudyFolder) -> list[SourceSettings]:
    """Return the entries that name a database."""
    return [entry for entry in study.settings.sources if entry.database]


def address_of(study: StudyFolder, entry: SourceSettings) -> str:
    """Return the address of an entry's database, with an absolute path if it is a SQLite file."""
    return sqlite_address(path) if (path := path_of(study, entry)) else str(entry.database)


def refuse_address(path: Path) -> None:
    """Raise `InputError` if a database's address was given as a path. The error hides any password in it."""
    if re.match(r"(?!https?:)[\w+]+:/", str(path)) and not path.exists():
        raise InputError(
            "A database is added and removed in study.toml: give a [[sources]] entry its address as "
            f"`database` and a SELECT as `query`. Its password goes in {PASSWORD_VARIABLE}."
        )


def add_sources(study: StudyFolder, paths: Iterable[Path]) -> None:
    """Add each path to the settings, unless it is listed already or lies in the inbox."""
    for path in (path.resolve() for path in paths):
        if path not in listed(study) and not path.is_relative_to(study.inbox):
            study.require_real()
            study.document.setdefault("sources", tomlkit.aot()).append(_path_keys(study, path))


def forget_sources(study: StudyFolder, paths: Iterable[Path]) -> None:
    """Remove these paths from the settings, or raise `InputError` for one that is not listed."""
    for given in paths:
        refuse_address(given)
        if (path := given.resolve()) not in listed(study):
            raise InputError(f"{path}: not among the sources in {study.settings_file}.")
        while path in listed(study):  # One SQLite file may have several queries.
            study.document.setdefault("sources", []).pop(_entry_paths(study).index(path))


def move_source(study: StudyFolder, old: Path, new: Path) -> None:
    """Give the entry of `new` the settings of the entry of `old`, and remove that of `old`."""
    entries, paths = study.document.setdefault("sources", []), _entry_paths(study)
    for key, value in entries[paths.index(old)].items():
        if key != "last_seen":
            entries[paths.index(new)].setdefault(key, value)
    forget_sources(study, [old])


def update_paths(study: StudyFolder) -> None:
    """Record in the settings where each source lies now."""
    for table, entry in zip(study.document.get("sources", []), study.settings.sources, strict=True):
        if (path := path_of(study, entry)) is None:
            continue
        if entry.last_seen not in (None, str(path)):
            message = "The study has moved, and reads %s in place of %s."
            log.info(message, path, entry.last_seen, extra={"is_notice": True})
            del table["last_seen"]
        if not str(entry.file).startswith("~"):
            keys = _path_keys(study, path)
            if entry.database:
                keys["database"] = sqlite_address(keys.pop("path"))
            table.update({key: text for key, text in keys.items() if table.get(key) != text})


def _entry_paths(study: StudyFolder) -> list[Path | None]:
    """Return the absolute path of every entry in order, with None for a database on a server."""
    return [path.resolve() if (path := path_of(study, entry)) else None for entry in study.settings.sources]


def _path_keys(study: StudyFolder, path: Path) -> dict[str, str]:
    """Return the `path` and `last_seen` that a source's entry stores for this path."""
    if path.is_relative_to(study.folder):
        return {"path": str(path.relative_to(study.folder))}
    if os.path.commonpath([path, study.folder]) == path.anchor:
        return {"path": str(path)}
    return {"path": os.path.relpath(path, study.folder), "last_seen": str(path)}
