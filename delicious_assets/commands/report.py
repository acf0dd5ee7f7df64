"""`delicious report`."""

import webbrowser
from pathlib import Path

import click

from delicious_assets.commands.options import study_option
from delicious_assets.commands.run import run_and_tell


@click.command()
@study_option
@click.option("--open", "is_opened", is_flag=True, help="Open it in the browser.")
def report(folder: Path | None, is_opened: bool) -> None:
    """Bring the study's report up to date, and print its path."""
    from delicious_assets.commands.output import plain
    from delicious_assets.study import open_study

    study = open_study(folder)
    run_and_tell(study.folder, lambda _: None, only=["report"], as_json=False)
    click.echo(plain(f"\n{study.report}"))
    if is_opened:
        webbrowser.open(study.report.as_uri())
