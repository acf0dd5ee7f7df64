"""Defines `delicious report`, which brings the HTML report up to date."""

import webbrowser
from pathlib import Path

import click

from delicious_assets.cli.commands.run import run_and_print
from delicious_assets.cli.options import study_option


@click.command()
@study_option
@click.option("--open", "open_browser", is_flag=True, help="Open it in the browser.")
def report(folder: Path | None, open_browser: bool) -> None:
    """Bring the study's report up to date, and print its path."""
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.study.folder import open_folder

    study = open_folder(folder)
    run_and_print(study.folder, lambda _: None, only=["report"], as_json=False)
    click.echo(replace_controls(f"\n{study.report}"))
    if open_browser:
        webbrowser.open(study.report.as_uri())
