"""Reads and edits the `[[sources]]` of `study.toml`.

A path is stored relative to the study, so that a project moved whole keeps working, and beside it where it
was last seen, so that a study moved alone does too.
"""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

import tomlkit

from delicious_assets.errors import InputError
from delicious_assets.settings.running import SourceSettings
from delicious_assets.study.folder import StudyFolder

log = logging.getLogger(__name__)


def path_of(study: StudyFolder, entry: SourceSettings) -> Path:
    """Return a source's path: relative to the study or, if nothing is there, where it was last seen."""
    path = study.resolve(entry.path)
    if entry.last_seen and not path.exists() and Path(entry.last_seen).exists():
        return Path(entry.last_seen)
    return path


def listed(study: StudyFolder) -> list[Path]:
    """Return the absolute path of each `[[sources]]` entry."""
    return [path_of(study, entry).resolve() for entry in study.settings.sources]


def add_sources(study: StudyFolder, paths: Iterable[Path]) -> None:
    """Add each path to the settings, unless it is listed already or lies in the inbox."""
    for path in (path.resolve() for path in paths):
        if path not in listed(study) and not path.is_relative_to(study.inbox):
            study.require_real()
            study.document.setdefault("sources", tomlkit.aot()).append(_path_keys(study, path))


def forget_sources(study: StudyFolder, paths: Iterable[Path]) -> None:
    """Remove these paths from the settings, or raise `InputError` for one that is not listed."""
    for path in (path.resolve() for path in paths):
        if path not in listed(study):
            raise InputError(f"{path}: not among the sources in {study.settings_file}.")
        study.document.setdefault("sources", []).pop(listed(study).index(path))


def move_source(study: StudyFolder, old: Path, new: Path) -> None:
    """Give the entry of `new` the settings of the entry of `old`, and remove that of `old`."""
    entries, paths = study.document.setdefault("sources", []), listed(study)
    for key, value in entries[paths.index(old)].items():
        if key != "last_seen":
            entries[paths.index(new)].setdefault(key, value)
    forget_sources(study, [old])


def update_paths(study: StudyFolder) -> None:
    """Record in the settings where each source lies now."""
    for table, entry in zip(study.document.get("sources", []), study.settings.sources, strict=True):
        path = path_of(study, entry)
        if entry.last_seen not in (None, str(path)):
            log.info("The study has moved, and reads %s in place of %s.", path, entry.last_seen)
            del table["last_seen"]
        if not entry.path.startswith("~"):
            table.update(
                {key: text for key, text in _path_keys(study, path).items() if table.get(key) != text}
            )


def _path_keys(study: StudyFolder, path: Path) -> dict[str, str]:
    """Return the `path` and `last_seen` that a source's entry stores for this path."""
    if path.is_relative_to(study.folder):
        return {"path": str(path.relative_to(study.folder))}
    if os.path.commonpath([path, study.folder]) == path.anchor:
        return {"path": str(path)}
    return {"path": os.path.relpath(path, study.folder), "last_seen": str(path)}
