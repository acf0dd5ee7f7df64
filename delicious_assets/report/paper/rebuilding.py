"""Sets up a study from a paper's export, and compares the built study with the export's record."""

import json
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb
from pydantic import BaseModel, ValidationError

from delicious_assets.build import graph
from delicious_assets.errors import InputError
from delicious_assets.report.comparison.periods import compare_periods
from delicious_assets.report.paper.contents import NOT_REBUILT
from delicious_assets.report.paper.recipe import PaperRecipe
from delicious_assets.report.paper.record import (
    RECORD_FILE,
    PaperRecord,
    RecordedRows,
    code_hash,
    installed_versions,
    period_frames,
)
from delicious_assets.report.paper.result_files import check_result_files
from delicious_assets.sources.discovery import discover
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views.words import count_phrase, join_with_and, shortened

_FILES_SHOWN = 5


class RebuildOutcome(BaseModel):
    """How a built study compares with a paper's export."""

    matching_sources: int
    matching_tables: list[str]
    matching_files: list[str]
    """The export's files of results that hold the same rows as the rebuilt tables."""
    unchecked_files: list[str]
    """The export's figures, pages and other files of results, whose rows cannot be read back."""
    differences: list[str]
    """The sources, settings, tables and files that differ."""
    other_versions: list[str]
    """The software that differs. That is no failure, but it may explain one."""

    def lines(self) -> Iterator[str]:
        """Yield the outcome in words, with the verdict last."""
        yield from (*self.other_versions, *self.differences)
        if self.unchecked_files:
            unchecked = count_phrase(len(self.unchecked_files), "file")
            named = shortened(", ".join(self.unchecked_files), 80)
            yield f"Only CSV and Parquet tables can be checked, which leaves out {unchecked}: {named}"
        counts = {
            "source": self.matching_sources,
            "table": len(self.matching_tables),
            "result file": len(self.matching_files),
        }
        matching = join_with_and(count_phrase(count, noun) for noun, count in counts.items())
        if self.differences:
            yield f"The rebuild differs from the export. {matching} match."
        else:
            yield f"The rebuild matches the export: the settings, {matching}."


def set_up_study(export: Path, paths: Sequence[Path], study: StudyFolder) -> PaperRecord:
    """Give a new study an export's settings and its sources from `paths`, and return the export's record.

    An existing study is left as it is, so that it can be built further and compared.
    """
    record, settings = _read_export(export)
    if study.settings_file.exists() and not paths:
        return record
    if any(study.folder.glob("*")):
        raise InputError(
            f"{study.folder}: other files are here. Name a new folder with --study, "
            "or give no sources to compare a study as it is."
        )
    by_hash: dict[str, list[Path]] = {}
    for file in (file for path in paths for source in discover(path) for file in source.files):
        by_hash.setdefault(study.digest(file), []).append(file.absolute())
    if missing := [file for file in record.files if file.sha256 not in by_hash]:
        named = ", ".join(f"{shortened(file.place)} ({file.sha256})" for file in missing[:_FILES_SHOWN])
        raise InputError(
            f"The sources do not match the export: {count_phrase(len(missing), 'file')} missing or changed. "
            f"No file given has the SHA-256 of {named}. To build from other files, put them at the places "
            f"in {RECORD_FILE} within a copy of the export, and name that copy with --study and no sources."
        )
    links: dict[Path, Path] = {}
    for wanted in record.files:
        place, found = study.folder / wanted.place, by_hash[wanted.sha256]
        if wanted.keeps_name:
            links |= {place / file.parent.name / file.name: file for file in found}
        else:
            links[place] = found[0]
    for place, file in links.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        # A later crawl may replace its files, which would break links to them.
        shutil.copyfile(file, place) if place.is_relative_to(study.crawls) else place.symlink_to(file)
    study.folder.mkdir(parents=True, exist_ok=True)
    study.settings_file.write_bytes(settings)
    return record


def compare_with_record(study: StudyFolder, record: PaperRecord, export: Path) -> RebuildOutcome:
    """Compare a study that has just been built with an export's record, and with its files of results."""
    built = study.store.manifests()
    tables = {name: RecordedRows.of_table(built[name]) for name in record.tables}
    with duckdb.connect() as connection, study.session(connection):
        steps = (step for step in graph.steps_behind(record.tables) if step.name != "crawls")
        recipe = PaperRecipe(study, (built[name] for step in steps for name in step.tables))
        frames = period_frames(compare_periods(study, *record.periods)) if record.periods else {}
        files = check_result_files(_open_export(export), study, record.tables, frames)
    tables |= {name: RecordedRows.of_frame(frame) for name, frame in frames.items()}

    differences = [
        f"The source {shortened(label)} is {state} ({sha256})."
        for these, others, state in (
            (record.sources, recipe.sources, "missing or changed"),
            (recipe.sources, record.sources, "not one of the export's"),
        )
        for sha256, label in these.items()
        if sha256 not in others
    ]
    settings = recipe.compared_settings()
    differences += [
        f"The setting {key} is {_as_text(settings[key])}, and was {_as_text(value)}."
        for key, value in record.settings.items()
        if settings.get(key, value) != value
    ]
    expected = record.tables | record.period_tables
    differences += [
        f"The table {name} differs: it has {count_phrase(tables[name].rows if name in tables else 0, 'row')}"
        f", and had {rows.rows:,}."
        for name, rows in expected.items()
        if tables.get(name) != rows
    ]
    differences += [
        f"The file {shortened(name)} does not hold the rebuilt table's rows."
        for name, matches in files.items()
        if matches is False
    ]
    versions = installed_versions()
    other_versions = [
        f"{name} is {versions.get(name, 'not installed')}, and was {version}."
        for name, version in record.versions.items()
        if versions.get(name) != version
    ]
    if code_hash(list(record.tables)) != record.code:
        other_versions.append("The code that builds the tables is not the same as the export's.")
    return RebuildOutcome(
        matching_sources=len(record.sources.keys() & recipe.sources.keys()),
        matching_tables=[name for name, rows in expected.items() if tables.get(name) == rows],
        matching_files=[name for name, matches in files.items() if matches],
        unchecked_files=[name for name, matches in files.items() if matches is None],
        differences=differences,
        other_versions=other_versions,
    )


def _open_export(export: Path) -> Path | zipfile.Path:
    """Return the top folder of an export's folder or zip."""
    return export if export.is_dir() else zipfile.Path(export)


def _read_export(export: Path) -> tuple[PaperRecord, bytes]:
    """Return the record and the `study.toml` of an export's folder or zip."""
    try:
        root = _open_export(export)
        record = PaperRecord.model_validate_json((root / RECORD_FILE).read_bytes())
        settings = (root / "study.toml").read_bytes()
    except (OSError, KeyError, zipfile.BadZipFile, ValidationError):
        raise InputError(
            f"{export}: its {RECORD_FILE} or study.toml is missing or damaged. "
            "Name the folder or zip that `delicious export paper` wrote."
        ) from None
    if not record.tables or not record.tables.keys() <= CATALOGUE.keys() - NOT_REBUILT:
        raise InputError(
            f"{export}: this version cannot build its tables. Install the one that its README.md names."
        )
    return record, settings


def _as_text(value: object) -> str:
    """Write a setting's value briefly."""
    return shortened(json.dumps(value, ensure_ascii=False))
