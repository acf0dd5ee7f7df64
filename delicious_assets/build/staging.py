"""Calls a step's function, and writes what it returns beside the old tables."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from delicious_assets.build.freshness import code_of
from delicious_assets.build.step import Step, TableResult, parameters
from delicious_assets.build.step_cache import StepCache
from delicious_assets.compute.engine import RUN_PIECES, Pieces, Query, Rows, parquet, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.settings.follows import FollowSettings
from delicious_assets.settings.model import Settings, section_name
from delicious_assets.settings.tracking import track_reads
from delicious_assets.store import schema_check
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.files import fingerprint
from delicious_assets.store.manifest import Manifest, Partition
from delicious_assets.store.workers import is_on_cluster, request_workers
from delicious_assets.study.folder import StudyFolder

# Months are computed together, since each query has a fixed cost, up to this many input rows.
_BATCH_ROWS = 3_000_000
# An assisting worker repeats all that comes before the pieces, so only a few are asked, and at the start.
EARLY_WORKERS = 4


class Staged(BaseModel):
    """The parts that one call of a step's function wrote, before they are checked and published."""

    parts: dict[str, dict[str, Partition]] = {}
    faults: dict[str, list[str]] = {}
    notes: dict[str, str | None] = {}
    settings_read: set[str] = set()
    cache_entries: set[str] = set()


def stage_parts(
    step: Step,
    study: StudyFolder,
    inputs: Mapping[str, Manifest],
    parts: Collection[str],
    raise_if_cancelled: Callable[[], None],
) -> list[Staged]:
    """Compute some parts of a step's tables and write them beside the old, in batches of months."""
    keys = sorted(parts)
    if not step.is_monthly:
        if step.is_split and inputs["posts"].rows > _BATCH_ROWS:
            request_workers(EARLY_WORKERS)
        token = RUN_PIECES.set(partial(_run_pieces, step, study, raise_if_cancelled))
        try:
            return [_stage_batch(step, study, inputs, keys)]
        finally:
            RUN_PIECES.reset(token)

    def stage_months(months: list[str]) -> Staged:
        """Compute and write one batch of months, unless the run was cancelled."""
        raise_if_cancelled()
        return _stage_batch(step, study, inputs, months)

    def write(months: list[str], folder: Path) -> None:
        """Stage one batch of months, and describe the result in a cache entry's folder."""
        (folder / "staged.json").write_text(stage_months(months).model_dump_json())

    ranges = list(_month_batches(keys, inputs))
    if not is_on_cluster():
        return list(map(stage_months, ranges))
    request_workers(len(ranges) - 1)
    writers = {_piece_name(step, study, months): partial(write, months) for months in ranges}
    folders = study.cache_entries.get_shared("pieces", writers)
    return [Staged.model_validate_json((folder / "staged.json").read_bytes()) for folder in folders]


def _run_pieces(
    step: Step, study: StudyFolder, raise_if_cancelled: Callable[[], None], pieces: Pieces
) -> Iterator[Rows]:
    """Yield the rows of a step's `compute_in_ranges`. On a cluster, workers compute some of the ranges."""

    def write(piece: Callable[[], Rows], folder: Path) -> None:
        """Compute one range of rows into a cache entry's folder."""
        raise_if_cancelled()
        sql("FROM found", found=piece()).write(folder / "rows.parquet")

    if step.is_split and is_on_cluster():
        writers = {_piece_name(step, study, n): partial(write, piece) for n, piece in enumerate(pieces)}
        yield parquet(folder / "rows.parquet" for folder in study.cache_entries.get_shared("pieces", writers))
        return
    for piece in pieces:
        raise_if_cancelled()
        yield piece()


def _piece_name(step: Step, study: StudyFolder, piece: object) -> str:
    """Name the cache entry of one piece of a step. The run's snapshot fixes its settings and inputs."""
    return fingerprint(str(study.snapshot), step.name, piece)


def _stage_batch(step: Step, study: StudyFolder, inputs: Mapping[str, Manifest], keys: list[str]) -> Staged:
    """Call the step's function for some parts, check the columns of its results, and write them."""
    batch = Staged()
    for name, result in _compute(step, study, inputs, keys, batch).items():
        table = CATALOGUE[name]
        if result.rows is None:
            batch.parts[name], batch.faults[name] = {key: Partition() for key in keys}, []
        elif faults := schema_check.column_faults(table, result.rows):
            batch.parts[name], batch.faults[name] = {}, faults
        else:
            batch.parts[name], batch.faults[name] = study.store.stage(table, result.rows, keys)
        batch.notes[name] = result.note
        if table.uses_follows:
            follows = track_reads(study.settings.of(FollowSettings), "follows", batch.settings_read)
            batch.notes[name] = " ".join(filter(None, [result.note, follows.note()])) or None
    return batch


def _month_batches(keys: list[str], inputs: Mapping[str, Manifest]) -> Iterator[list[str]]:
    """Split months into consecutive batches of about `_BATCH_ROWS` input rows."""
    batch: list[str] = []
    rows = 0
    for key in keys:
        batch.append(key)
        rows += sum(manifest.parts.get(key, Partition()).rows for manifest in inputs.values())
        if rows >= _BATCH_ROWS or key == keys[-1]:
            yield batch
            batch, rows = [], 0


def _compute(
    step: Step, study: StudyFolder, inputs: Mapping[str, Manifest], keys: list[str], batch: Staged
) -> dict[str, TableResult]:
    """Call the step's function with its inputs, settings and cache, and return each table's rows and note.

    The settings and cache entries that it uses are recorded in `batch`.
    """

    def rows(name: str) -> Query:
        """Return an input table, or just this batch's months of it."""
        if step.is_monthly and CATALOGUE[name].is_monthly:
            return study.store.scan(name, {k: part for k, part in inputs[name].parts.items() if k in keys})
        return study.store.view(name, inputs[name])

    cache = StepCache(study.cache_entries, code_of(step), inputs)
    extras = {"study": study, "cache": cache, "months": keys}
    extras |= _settings_arguments(step, study.settings, batch.settings_read)
    own = parameters(step.compute)
    for_checks = {name for check in step.checks for name in parameters(check.offenders)} - set(own)
    arguments: dict[str, Any] = {name: rows(name) for name in inputs if name not in for_checks}
    try:
        results = step.compute(**arguments, **{name: extras[name] for name in own if name in extras})
    except TooLittleData as why:
        results = {name: TableResult(None, str(why)) for name in step.tables}
    batch.cache_entries |= cache.used
    if not isinstance(results, Mapping):
        results = {step.tables[0]: results}
    return {n: r if isinstance(r := results[n], TableResult) else TableResult(r, None) for n in step.tables}


def _settings_arguments(step: Step, settings: Settings, read: set[str]) -> dict[str, object]:
    """Return the seed and sections that the step's parameters ask for. Keys that it reads go in `read`."""
    given: dict[str, object] = {}
    if "seed" in parameters(step.compute):
        given["seed"] = settings.seed
        read.add("seed")
    for name, kind in step.sections.items():
        given[name] = track_reads(settings.of(kind), section_name(kind), read)
    return given
