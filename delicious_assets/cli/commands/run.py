"""Defines `delicious run`, and the run-and-print routine that other commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from delicious_assets.cli.options import json_option, only_option, set_option, study_option

if TYPE_CHECKING:
    from delicious_assets.study.folder import StudyFolder


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@study_option
@only_option
@set_option
@click.option("--forget", multiple=True, type=click.Path(path_type=Path), help="Drop a source and its posts.")
@click.option("--demo", is_flag=True, help="Make a new study from the synthetic demo community.")
@click.option(
    "--rebuild",
    "export",
    type=click.Path(exists=True, path_type=Path),
    metavar="EXPORT",
    help="Rebuild a `delicious export paper` from the sources in PATHS, and say whether it matches.",
)
@json_option
def run(
    paths: Sequence[Path],
    folder: Path | None,
    only: Sequence[str],
    assignments: Sequence[str],
    forget: Sequence[Path],
    demo: bool,
    export: Path | None,
    as_json: bool,
) -> None:
    """Build a study from PATHS, or bring one up to date.

    Without --study, the study is under data/ and named after the first path. With neither, it is the
    synthetic demo in data/demo.
    """
    from delicious_assets.orchestration import locate
    from delicious_assets.settings.assigning import apply_assignments
    from delicious_assets.study import source_list
    from delicious_assets.study.folder import DEMO

    if demo and paths:
        raise click.UsageError("--demo makes its own data, so it takes no PATHS.")
    if export:
        if folder is None or demo or only or forget:
            raise click.UsageError("--rebuild needs --study, and takes no --demo, --only or --forget.")
        _rebuild(export, paths, folder, assignments, as_json=as_json)
        return

    def apply_arguments(study: "StudyFolder") -> None:
        """Apply the command's arguments to the study: the demo, removed and added sources, and settings."""
        if demo or (not paths and locate.is_new_demo(study)):
            locate.make_demo(study)
        source_list.forget_sources(study, forget)
        source_list.add_sources(study, paths)
        apply_assignments(study.document, assignments)

    if demo:
        folder = folder or DEMO
    else:
        folder = (locate.study_for_paths(folder, paths) if paths else locate.study_to_run(folder)).folder
    run_and_print(folder, apply_arguments, only=only, as_json=as_json, changes_settings=bool(assignments))


def _rebuild(
    export: Path, paths: Sequence[Path], folder: Path, assignments: Sequence[str], *, as_json: bool
) -> None:
    """Build the tables of a paper's export, print how they compare, and exit with 1 unless all match."""
    from delicious_assets.cli.progress import show_progress
    from delicious_assets.cli.summary import print_summary
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.orchestration import running
    from delicious_assets.report.paper import rebuilding
    from delicious_assets.settings.assigning import apply_assignments
    from delicious_assets.study.folder import StudyFolder

    record = rebuilding.set_up_study(export, paths, StudyFolder(folder))
    with show_progress() as notices:
        summary = running.run(
            folder,
            lambda study: apply_assignments(study.document, assignments),
            only=list(record.tables),
            may_start_processes=True,
        )
    if summary.errors or summary.failed_checks:
        print_summary(StudyFolder(folder), summary, notices, as_json=as_json)
        raise SystemExit(1)
    for notice in notices:
        click.echo(replace_controls(notice), err=True)
    outcome = rebuilding.compare_with_record(StudyFolder(folder), record, export)
    click.echo(outcome.model_dump_json() if as_json else replace_controls("\n".join(outcome.lines())))
    if outcome.differences:
        raise SystemExit(1)


def run_and_print(
    folder: Path,
    edit: Callable[["StudyFolder"], None],
    *,
    only: Sequence[str],
    as_json: bool,
    crawl: bool = False,
    changes_settings: bool = False,
) -> None:
    """Change a study's settings with `edit`, run it, print the outcome, and exit with 1 if it failed."""
    from delicious_assets.cli.progress import show_progress
    from delicious_assets.cli.summary import StateBefore, print_summary
    from delicious_assets.orchestration import running
    from delicious_assets.study.folder import StudyFolder

    before = StateBefore.of(StudyFolder(folder), changes_settings=changes_settings)
    with show_progress() as notices:
        summary = running.run(folder, edit, only=only, crawl=crawl, may_start_processes=True)
    print_summary(StudyFolder(folder), summary, notices, as_json=as_json, before=before)
    if summary.errors or summary.failed_checks:
        raise SystemExit(1)
