"""Defines the Dagster resources: the study itself, and two ways for other assets to read its tables."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg
import duckdb
import polars as pl
from dagster_duckdb import DuckDBResource

from delicious_assets.build import graph
from delicious_assets.compute.engine import Session
from delicious_assets.orchestration import editing, locate
from delicious_assets.orchestration.dagster_internals import add_tags_in_memory
from delicious_assets.orchestration.executors import PROCESSES
from delicious_assets.orchestration.joining import end_run, joining_run
from delicious_assets.orchestration.partitions import names_a_month, own_run_tags
from delicious_assets.settings.assigning import assign_values
from delicious_assets.store.views import view_queries
from delicious_assets.study.folder import StudyFolder, open_folder
from delicious_assets.study.pseudonyms import hiding_names_in_errors
from delicious_assets.study.querying import run_query

_SETTINGS = dg.Field(
    dict,
    default_value={},
    description="Settings to check and save in the study's study.toml before the run, as `--set` does: "
    "`clusters: {k: 4}` or `clusters.k: 4`. `delicious settings` lists them.",
)


@dataclass(frozen=True)
class StudyRun:
    """What the steps of one process share: the study's folder, and a DuckDB session.

    Connecting to DuckDB takes longer than most steps of a small study do.
    """

    folder: Path
    session: Session


def study_resource(folder: Path, months: dg.PartitionsDefinition) -> dg.ResourceDefinition:
    """Return the resource that prepares the study for a run, gives steps its folder, and cleans up."""

    @dg.resource(
        config_schema={"settings": _SETTINGS}, description=f"The study, with its settings in {folder}."
    )
    def study(context: dg.InitResourceContext) -> Iterator[StudyRun]:
        """Save the launchpad's settings, join the run while its steps go on, and end it after the last."""
        run, instance = context.run, context.instance
        assert run and instance
        if not run.asset_selection and run.asset_check_selection:
            # Checks alone only read.
            with open_folder(folder).locked(shared=True), _connected(folder, run) as shared:
                yield shared
            return
        if settings := context.resource_config["settings"]:
            _save_launchpad_settings(settings, StudyFolder(folder), run)
        try:
            with joining_run(folder, run.run_id):
                if not names_a_month(run):
                    # The job's launchpad asks for no partition, but Dagster needs one to run a monthly asset.
                    month = months.get_partition_keys()[-1]
                    add_tags_in_memory(run, own_run_tags("launchpad", month))
                with _connected(folder, run) as shared:
                    yield shared
        finally:
            if _is_run_over(instance, run):
                end_run(folder, run.run_id, instance)

    return study


@contextmanager
def _connected(folder: Path, run: dg.DagsterRun) -> Iterator[StudyRun]:
    """Connect to DuckDB for this process's steps, with its share of the run's memory."""
    study, processes = StudyFolder(folder, run.run_id), int(run.tags.get(PROCESSES, 1))
    with duckdb.connect() as connection, study.open_session(connection, processes) as session:
        yield StudyRun(folder, session)


def _save_launchpad_settings(settings: Mapping[str, Any], study: StudyFolder, run: dg.DagsterRun) -> None:
    """Check and save the launchpad's settings, unless another of the run's processes has."""

    def edit(study: StudyFolder) -> None:
        """Make the demo if it is new, and assign the settings."""
        if locate.is_new_demo(study):
            locate.make_demo(study)
        assign_values(study.document, settings)

    # Each of a run's processes comes here, and the first does it.
    if not (study.snapshots / run.run_id).exists():
        with hiding_names_in_errors(study):
            editing.prepare(study.folder, edit)


def _is_run_over(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """Return whether none of the run's steps is left to run, in this process or another."""
    now = instance.get_run_by_id(run.run_id)
    if now and int(now.tags.get(PROCESSES, 1)) > 1:
        return False  # The executor ends such a run, once all of its processes have.
    if not now or now.is_finished or now.status == dg.DagsterRunStatus.CANCELING:
        return True
    plan = now.execution_plan_snapshot_id and instance.get_execution_plan_snapshot(
        now.execution_plan_snapshot_id
    )
    left = set(plan.step_keys_to_execute if plan else ())
    ended = {
        stats.step_key: stats.status.name for stats in instance.get_run_step_stats(run.run_id) if stats.status
    }
    failed: set[str] = set()
    for step in (step for step in graph.steps() if step.name in left):
        if ended.get(step.name) == "FAILURE" or failed & set(step.parents):
            failed |= set(step.tables)
        elif ended.get(step.name) not in ("SUCCESS", "SKIPPED"):
            return False
    return True


class TableIOManager(dg.ConfigurableIOManager):
    """Loads a table as a Polars frame for another asset."""

    folder: str

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        """Do nothing, since a step publishes its own rows once they have passed their checks."""

    def load_input(self, context: dg.InputContext) -> pl.DataFrame:
        """Return a whole table or, for a partitioned asset, the months that it asks for."""
        study, name = open_folder(self.folder), context.asset_key.path[-1]
        if not (context.has_partition_key and context.has_asset_partitions):
            return study.table(name)
        return run_query(
            study, f'FROM "{name}" WHERE list_contains(?, month)', list(context.asset_partition_keys)
        )


class StudyDuckDB(DuckDBResource):
    """Gives an asset a DuckDB connection with a view of each table, as it is at that moment.

    The database is in memory, so it takes no lock, and it sees tables that the same run has just built.
    """

    database: str = ":memory:"
    folder: str

    @contextmanager
    def get_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """Yield a connection with a view of each built table, within the study's memory."""
        study = open_folder(self.folder)
        study.refuse_real_names()
        # The lock keeps a clean-up from deleting the files behind the views.
        with study.locked(shared=True), super().get_connection() as connection, study.session(connection):
            for name, query in view_queries(study.store).items():
                connection.execute(f'CREATE VIEW "{name}" AS {query}')
            yield connection
