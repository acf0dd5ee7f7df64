"""Brings a study up to date from the command line or Python, as a run that Dagster's UI shows."""

from collections.abc import Sequence
from pathlib import Path

from delicious_assets.build import graph
from delicious_assets.orchestration import history
from delicious_assets.orchestration.cleanup import clean_up_if_idle
from delicious_assets.orchestration.cost import measure_cost
from delicious_assets.orchestration.editing import Edit, edited, queued, read_and_save
from delicious_assets.orchestration.planning import MANUAL_QUEUES, Launch, plan, process_count
from delicious_assets.orchestration.summary import RunSummary
from delicious_assets.sources.ingest.listing import list_sources
from delicious_assets.sources.ingest.merging import MergedSources
from delicious_assets.sources.ingest.source_table import source_rows
from delicious_assets.study.folder import StudyFolder


def run(
    folder: Path,
    edit: Edit,
    *,
    only: Sequence[str] = (),
    crawl: bool = False,
    may_start_processes: bool = False,
) -> RunSummary:
    """Change the settings with `edit`, and compute what is out of date.

    may_start_processes: whether a large study's steps may run side by side. Each such process imports the
        main script again, which is safe for the command line but not for a user's script.
    """
    steps, summary = graph.steps(_with_stored_messages(folder, only)), RunSummary()
    is_live = all(step.is_live for step in steps)
    queue = MANUAL_QUEUES[is_live]
    with queued(folder, queue), history.explaining_damage(StudyFolder(folder)):
        if crawl:
            with edited(folder, edit, is_urgent=is_live) as study:
                study.save()
            execute(study, Launch([graph.step_of("crawls")], [], queue), summary)
            summary.errors += study.table("crawls")["problem"].drop_nulls().to_list()
            if not list_sources(study):
                summary.errors = summary.errors or ["The crawl has found no post yet, so nothing was built."]
                return summary
        with edited(folder, (lambda _: None) if crawl else edit, is_urgent=is_live) as study:
            with measure_cost() as summary.costs["reading"]:
                status = read_and_save(study)
            summary.parsed = [path.name for path in status.parsed_now]
            due, processes = list(plan(study, steps)), 1
            if due and may_start_processes:
                rows = MergedSources(study, source_rows(study, status)).row_count()
                processes = process_count(study.settings, due, rows)
            launch = Launch(due, steps, queue, processes)
        if launch.steps:
            execute(study, launch, summary)
        else:
            clean_up_if_idle(study)
        summary.is_report_current = not summary.errors and (not only or _is_report_current(study))
        if study.store.intact_manifest("alerts"):
            waiting = study.table("alerts").filter("needs_review")
            summary.unreviewed = waiting["alert", "kind", "status", "users", "reason"].to_dicts()
    results = [result for manifest in study.store.manifests().values() for result in manifest.checks]
    summary.warnings = [str(result) for result in results if result.offenders]
    return summary


def execute(study: StudyFolder, launch: Launch, summary: RunSummary) -> None:
    """Run a launch's steps. Dagster is imported here, so that a run with nothing new does not wait for it."""
    from delicious_assets.orchestration import executing

    executing.execute(study, launch, summary)


def _with_stored_messages(folder: Path, only: Sequence[str]) -> Sequence[str]:
    """Add `messages` to a selection of tables if the study has stored some, so that withdrawn text goes."""
    stored = StudyFolder(folder).store.manifest("messages") if only else None
    return [*only, "messages"] if stored and any(part.rows for part in stored.parts.values()) else only


def _is_report_current(study: StudyFolder) -> bool:
    """Return whether the report and all that it is made from are up to date.

    The first test spares a live run the second, which reads the code and the files of every step.
    """
    return not study.store.recency().is_behind("report") and not plan(study, graph.steps(["report"]))
