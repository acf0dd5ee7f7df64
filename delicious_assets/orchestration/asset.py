"""`table_asset`: a function from tables to tables, as a Dagster multi-asset."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from delicious_assets.engine import Rows
from delicious_assets.orchestration import display, events
from delicious_assets.orchestration.builder import SCHEMA_CHECK, build
from delicious_assets.orchestration.crew import CREW
from delicious_assets.orchestration.freshness import step_version
from delicious_assets.orchestration.partitions import ALL_MONTHS
from delicious_assets.orchestration.step import LIVE, STEP_OF_TABLE, Check, Step, parameters
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.locks import is_held
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.pseudonyms import without_names

log = logging.getLogger(__name__)

POOL, LIVE_POOL = "delicious_study", "delicious_live"
"""Each step may take `resources.memory`, so the limits of these concurrency pools bound their sum."""
PRIORITY = "dagster/priority"
MEMORY = "delicious/memory"
"""The tag that is `high` on a step whose memory grows with the posts, up to `resources.memory`."""


def table_asset(
    *,
    group: str,
    tables: Sequence[str] = (),
    checks: Sequence[Callable[..., Rows]] = (),
    warnings: Sequence[Callable[..., Rows]] = (),
    inputs: Sequence[str] = (),
    deps: Sequence[str] = (),
    watch: Callable[[StudyFolder], dict[str, str]] | None = None,
    prepare: Callable[[StudyFolder], None] | None = None,
    side_files: Sequence[str] = (),
    code: Sequence[str] = (),
    is_split: bool = False,
    is_live: bool = False,
) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]:
    """Declare assets that are recomputed only when their code, settings or inputs change.

    The function's parameters name its input tables. It may also take any settings section, by annotating a
    parameter with its class, and `seed`, `study`, `cache`, a `memo` of work on `posts` and, in a
    monthly asset, `months`.

    group: its box in the lineage, as `question/name`. `--only` takes either part. The UI cuts a part
        of over 17 letters short.
    tables: what it returns, by name. By default one table, named after the function.
    checks: functions that return offending rows, which keep the new tables from being stored. The docstring
        says what must hold.
    warnings: the same, but the tables are stored. The docstring says what has gone wrong, for users to read.
    inputs: further tables, passed as keywords.
    deps: tables that are built first, but whose content does not count.
    watch: facts from outside the tables that the result depends on. For a monthly asset, one for each month.
    prepare: work that a run does before `watch` is asked.
    side_files: files that it writes in the study's folder.
    code: modules that it runs without importing them.
    is_split: whether a cluster's workers share its `engine.by_ranges`. Each repeats what comes before that.
    is_live: whether a moderator needs it now, or a step that they need does. These run first.
    """

    def declare(compute: Callable[..., Any]) -> dg.AssetsDefinition:
        made = tuple(tables) or (compute.__name__,)
        named = [name for function in (compute, *checks, *warnings) for name in parameters(function)]
        step = Step(
            compute,
            group=group.rpartition("/")[2],
            question=group.rpartition("/")[0],
            tables=made,
            inputs=tuple(n for n in dict.fromkeys([*named, *inputs]) if n in CATALOGUE and n not in made),
            checks=tuple(Check(check, is_blocking=check in checks) for check in (*checks, *warnings)),
            deps=tuple(deps),
            watch=watch,
            prepare=prepare,
            side_files=tuple(side_files),
            code=(compute.__module__, *code),
            is_split=is_split,
            is_live=is_live,
        )
        STEP_OF_TABLE.update(dict.fromkeys(made, step))
        return multi_asset(step)

    return declare


def multi_asset(step: Step) -> dg.AssetsDefinition:
    specs = [
        dg.AssetSpec(
            name,
            deps=step.parents,
            description=display.description(CATALOGUE[name]),
            group_name=f"{step.question}/{step.group}".lstrip("/"),
            code_version=step_version(step),
            partitions_def=ALL_MONTHS if step.is_monthly else None,
            metadata={"dagster/column_schema": display.column_schema(CATALOGUE[name])},
            tags={LIVE: ""} if step.is_live else {},
            kinds={"duckdb", "polars"},
            skippable=True,
        ).with_io_manager_key("delicious_tables")
        for name in step.tables
    ]

    @dg.multi_asset(
        name=step.name,
        specs=specs,
        check_specs=_check_specs(step),
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
        pool=LIVE_POOL if step.is_live else POOL,
        op_tags={MEMORY: "high" if step.reads_posts else "low", PRIORITY: str(int(step.is_live))},
    )
    def assets(
        context: dg.AssetExecutionContext,
        delicious_study: dg.ResourceParam[Path],
        delicious_duckdb: DuckDBResource,
    ) -> Iterator[events.Event]:
        run, crew = context.run.run_id, CREW.get()
        study = StudyFolder(delicious_study, run)
        if not context.selected_asset_keys:
            yield from events.check_results(context, study, events.stored_checks(study, step))
            return
        may_go_on = partial(_stop_if_ended, context)
        may_go_on()
        if not crew and is_held(study.locks / step.lock):
            context.log.info("Another run is computing this step. What it makes will be reused.")
        log.info("Building %s", step.name, extra={"step": step})
        memory = crew.memory if crew else None
        with delicious_duckdb.get_connection() as connection, study.session(connection, memory):
            with without_names(study):
                outcome = (
                    crew.outcome(step, study, run, may_go_on)
                    if crew
                    else build(step, study, may_go_on=may_go_on)
                )
            if not outcome.is_blocked:
                yield from events.materializations(context, study, step, outcome)
        yield from events.check_results(context, study, outcome)
        study.store.hashes.save()
        may_go_on()
        log.info(
            "Built %s", step.name, extra={"step": step, "is_computed": outcome.computed, "cost": outcome.cost}
        )
        if outcome.is_blocked:
            failed = ", ".join(str(c) for c in outcome.checks if c.is_blocking and c.offenders)
            raise dg.Failure(f"{failed} failed, so the new rows were not stored.", allow_retries=False)

    return assets


def _stop_if_ended(context: dg.AssetExecutionContext) -> None:
    """Dagster's signal is lost when it arrives inside DuckDB or Numba, and never reaches a worker."""
    run = context.instance.get_run_by_id(context.run.run_id)
    if run and (run.is_finished or run.status == dg.DagsterRunStatus.CANCELING):
        raise dg.DagsterExecutionInterruptedError


def _check_specs(step: Step) -> list[dg.AssetCheckSpec]:
    def about(name: str) -> str:
        key = ", ".join(CATALOGUE[name].key)
        return "Columns, types and nulls are as in the catalogue" + (f"; ({key}) is unique." if key else ".")

    schemas = [
        dg.AssetCheckSpec(SCHEMA_CHECK, asset=n, description=about(n), blocking=True) for n in step.tables
    ]
    return schemas + [
        dg.AssetCheckSpec(
            c.name,
            asset=c.table,
            description=c.description if c.is_blocking else f"If it fails: {c.description}",
            blocking=c.is_blocking,
        )
        for c in step.checks
    ]
