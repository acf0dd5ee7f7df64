"""Calls a step's function, and writes what it returns beside the old tables."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from delicious_assets.engine import RUN_PIECES, Pieces, Query, Rows, parquet, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.orchestration.memo import StudyMemo
from delicious_assets.orchestration.result_cache import ResultCache
from delicious_assets.orchestration.step import Step, TableResult, parameters
from delicious_assets.settings.model import Settings, section_name
from delicious_assets.settings.tracking import tracked
from delicious_assets.store import schema_check
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.files import fingerprint, replacing, write_text
from delicious_assets.store.manifest import Manifest, Partition
from delicious_assets.store.sharing import call_for_help, is_shared, share
from delicious_assets.store.tables import empty
from delicious_assets.study.folder import StudyFolder

# Months are computed together, since each query has a fixed cost, up to this many input rows.
_BATCH_ROWS = 3_000_000
# A helper repeats all that comes before the pieces, so only a few are called, and at the start.
EARLY_HELPERS = 4


class Staged(BaseModel):
    """Some parts of a step's tables, staged but not yet checked as a whole."""

    parts: dict[str, dict[str, Partition]] = {}
    faults: dict[str, list[str]] = {}
    notes: dict[str, str | None] = {}
    settings_read: set[str] = set()


def stage_parts(
    step: Step,
    study: StudyFolder,
    inputs: Mapping[str, Manifest],
    parts: Collection[str],
    may_go_on: Callable[[], None],
) -> list[Staged]:
    """Compute some parts and write them beside the old. Workers share the ranges of months."""
    keys = sorted(parts)
    # Named after the run too, since a late helper of another run may have had other settings.
    folder = pieces_folder(step, study) / fingerprint(str(study.snapshot))
    if not step.is_monthly:
        if step.is_split and inputs["posts"].rows > _BATCH_ROWS:
            call_for_help(EARLY_HELPERS)
        token = RUN_PIECES.set(partial(_run_pieces, step, folder, may_go_on))
        try:
            return [_stage(step, study, inputs, keys)]
        finally:
            RUN_PIECES.reset(token)

    def stage_once(months: list[str], file: Path) -> None:
        may_go_on()
        if not file.exists():
            write_text(file, _stage(step, study, inputs, months).model_dump_json())

    ranges = {folder / fingerprint(months): months for months in _ranges(keys, inputs)}
    call_for_help(len(ranges) - 1)
    share(folder / "locks", {file.name: partial(stage_once, months, file) for file, months in ranges.items()})
    return [Staged.model_validate_json(file.read_bytes()) for file in ranges]


def _run_pieces(step: Step, folder: Path, may_go_on: Callable[[], None], pieces: Pieces) -> Iterator[Rows]:
    def write_once(piece: Callable[[], Rows], file: Path) -> None:
        may_go_on()
        if not file.exists():
            with replacing(file) as draft:
                sql("FROM found", found=piece()).write(draft)

    if not (step.is_split and is_shared()):
        for piece in pieces:
            may_go_on()
            yield piece()
        return
    files = {folder / f"{number}.parquet": piece for number, piece in enumerate(pieces)}
    share(folder / "locks", {file.name: partial(write_once, piece, file) for file, piece in files.items()})
    yield parquet(files)


def pieces_folder(step: Step, study: StudyFolder) -> Path:
    return study.cache / "pieces" / step.name


def _stage(step: Step, study: StudyFolder, inputs: Mapping[str, Manifest], keys: list[str]) -> Staged:
    batch = Staged()
    for name, result in _compute(step, study, inputs, keys, batch.settings_read).items():
        table = CATALOGUE[name]
        rows = empty(table) if result.rows is None else result.rows
        faults = schema_check.column_faults(table, rows)
        batch.parts[name], batch.faults[name] = (
            ({}, faults) if faults else study.store.stage(table, rows, keys)
        )
        batch.notes[name] = result.note
    return batch


def _ranges(keys: list[str], inputs: Mapping[str, Manifest]) -> Iterator[list[str]]:
    batch: list[str] = []
    rows = 0
    for key in keys:
        batch.append(key)
        rows += sum(manifest.parts.get(key, Partition()).rows for manifest in inputs.values())
        if rows >= _BATCH_ROWS or key == keys[-1]:
            yield batch
            batch, rows = [], 0


def _compute(
    step: Step, study: StudyFolder, inputs: Mapping[str, Manifest], keys: list[str], read: set[str]
) -> dict[str, TableResult]:
    def rows(name: str) -> Query:
        if step.is_monthly and CATALOGUE[name].is_monthly:
            return study.store.scan(name, {k: part for k, part in inputs[name].parts.items() if k in keys})
        return study.store.view(name, inputs[name])

    cache, memo = ResultCache(step, study), StudyMemo(step, study, inputs.get("posts"))
    extras = {"study": study, "cache": cache, "memo": memo, "months": keys}
    extras |= _settings_for(step, study.settings, read)
    own = parameters(step.compute)
    for_checks = {name for check in step.checks for name in parameters(check.offenders)} - set(own)
    arguments: dict[str, Any] = {name: rows(name) for name in inputs if name not in for_checks}
    try:
        results = step.compute(**arguments, **{name: extras[name] for name in own if name in extras})
    except TooLittleData as why:
        results = {name: TableResult(None, str(why)) for name in step.tables}
    cache.drop_unused()
    memo.drop_unused()
    if not isinstance(results, Mapping):
        results = {step.tables[0]: results}
    return {n: r if isinstance(r := results[n], TableResult) else TableResult(r, None) for n in step.tables}


def _settings_for(step: Step, settings: Settings, read: set[str]) -> dict[str, object]:
    """The seed and the sections that the step's parameters ask for. What it reads is added to `read`."""
    given: dict[str, object] = {}
    if "seed" in parameters(step.compute):
        given["seed"] = settings.seed
        read.add("seed")
    for name, kind in step.sections.items():
        given[name] = tracked(settings.of(kind), section_name(kind), read)
    return given
