"""Defines `delicious worker`, which runs steps for a cluster."""

from pathlib import Path

import click

from delicious_assets.cli.options import study_option


@click.command()
@study_option
@click.option(
    "--steps",
    default=1,
    show_default=True,
    type=click.IntRange(1),
    help="Steps to run at once. Each may take resources.memory, and every core.",
)
def worker(folder: Path | None, steps: int) -> None:
    """Run a study's steps on this machine, as one worker of a cluster."""
    from delicious_assets.orchestration.cluster import require_extra
    from delicious_assets.study.folder import open_folder

    study = open_folder(folder)
    require_extra()
    from delicious_assets.orchestration.cluster.worker import serve

    click.echo(f"Working for {study.folder}. Stop with Ctrl-C.", err=True)
    serve(study, steps_at_once=steps)
