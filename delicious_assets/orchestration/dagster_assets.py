"""Wraps each step in a Dagster multi-asset."""

import logging
from collections.abc import Iterator
from functools import cache, partial

import dagster as dg

from delicious_assets.build import graph
from delicious_assets.build.builder import SCHEMA_CHECK, build
from delicious_assets.build.freshness import step_version
from delicious_assets.build.step import LIVE, Step
from delicious_assets.orchestration import events, previews
from delicious_assets.orchestration.cost import measure_cost
from delicious_assets.orchestration.partitions import ALL_MONTHS, BY_HAND, LAUNCHER
from delicious_assets.orchestration.resources import StudyRun
from delicious_assets.sources.ingest.reading import refresh_databases
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.locks import is_held
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.pseudonyms import hiding_names_in_errors

log = logging.getLogger(__name__)

POOL, LIVE_POOL = "delicious_study", "delicious_live"
"""Each step may take `resources.memory`, so the limits of these concurrency pools bound their sum."""
_ENDED = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELING", "CANCELED")]
PRIORITY = "dagster/priority"
MEMORY = "delicious/memory"
"""The tag that is `high` on a step whose memory grows with the posts, up to `resources.memory`."""


@cache
def all_assets() -> list[dg.AssetsDefinition]:
    """Return one Dagster multi-asset for each step."""
    return [multi_asset(step) for step in graph.steps()]


def multi_asset(step: Step) -> dg.AssetsDefinition:
    """Wrap a step in a multi-asset that builds its tables, and reports their events and checks."""
    specs = [
        dg.AssetSpec(
            name,
            deps=step.parents,
            description=previews.description(CATALOGUE[name]),
            group_name=_group_name(step, name),
            code_version=step_version(step),
            partitions_def=ALL_MONTHS if step.is_monthly else None,
            metadata={"dagster/column_schema": previews.column_schema(CATALOGUE[name])},
            tags={"tier": CATALOGUE[name].tier} | ({LIVE: ""} if step.is_live else {}),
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
        context: dg.AssetExecutionContext, delicious_study: dg.ResourceParam[StudyRun]
    ) -> Iterator[events.Event]:
        study = StudyFolder(delicious_study.folder, context.run.run_id)
        if not context.selected_asset_keys:
            yield from events.check_results(context, study, events.stored_checks(study, step))
            return
        raise_if_cancelled = partial(_raise_if_cancelled, context)
        raise_if_cancelled()
        if is_held(study.locks / step.lock):
            context.log.info("Another run is computing this step. What it makes will be reused.")
        log.info("Building %s", step.name, extra={"step": step})
        with delicious_study.session.in_use():
            with hiding_names_in_errors(study), measure_cost() as cost:
                if step.name == "sources" and not _has_queried_databases(context.run):
                    with study.locked(step.lock):
                        refresh_databases(study)
                outcome = build(step, study, raise_if_cancelled=raise_if_cancelled)
            if not outcome.is_blocked:
                yield from events.materializations(context, study, step, outcome, cost)
        yield from events.check_results(context, study, outcome)
        study.store.hashes.save()
        raise_if_cancelled()
        log.info("Built %s", step.name, extra={"step": step, "is_computed": outcome.computed, "cost": cost})
        if outcome.is_blocked:
            failed = ", ".join(str(c) for c in outcome.checks if c.is_blocking and c.offenders)
            raise dg.Failure(f"{failed} failed, so the new rows were not stored.", allow_retries=False)

    return assets


def _has_queried_databases(run: dg.DagsterRun) -> bool:
    """Return whether a run queried the databases before it began, as a run by hand does to plan its steps."""
    return run.tags.get(LAUNCHER) == BY_HAND and not run.parent_run_id


def _group_name(step: Step, table: str) -> str:
    """Name a table's box in the lineage. Tables that few people need lie in a box of their own inside it."""
    return f"{step.question}/{step.group}".lstrip("/") + ("" if CATALOGUE[table].is_main else "/details")


def _raise_if_cancelled(context: dg.AssetExecutionContext) -> None:
    """Interrupt the step if its run was cancelled or has ended.

    Dagster's own signal is lost when it arrives inside DuckDB or Numba, and never reaches a worker.
    """
    if context.instance.get_runs_count(dg.RunsFilter(run_ids=[context.run.run_id], statuses=_ENDED)):
        raise dg.DagsterExecutionInterruptedError


def _check_specs(step: Step) -> list[dg.AssetCheckSpec]:
    """Declare a schema check for each of a step's tables, and the step's own checks."""

    def about(name: str) -> str:
        """Describe the schema check of one table."""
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
