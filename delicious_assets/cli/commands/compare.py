"""Defines `delicious compare`, which writes a page that compares two studies or two periods."""

from pathlib import Path

import click

from delicious_assets.cli.options import study_option


@click.command()
@click.argument("a")
@click.argument("b")
@click.option(
    "--periods",
    "are_periods",
    is_flag=True,
    help="A and B are an earlier and a later period of one study: 2020, 2020-07, 2021-W51, 2020-07-14, or a "
    "range such as 2015..2017.",
)
@study_option
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="comparison.html",
    show_default=True,
    help="The page to write, or - for standard output. Only an earlier comparison is replaced.",
)
def compare(a: str, b: str, are_periods: bool, folder: Path | None, output: Path) -> None:
    """Compare the studies in folders A and B, or two periods of one study, and print the page's path.

    The studies are only read, and need no table but their posts.
    """
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.report.comparison.page import write_comparison, write_period_comparison
    from delicious_assets.report.destinations import STANDARD_OUTPUT
    from delicious_assets.study.folder import open_folder

    if are_periods:
        findings = write_period_comparison(open_folder(folder), a, b, output)
    elif folder:
        raise click.UsageError(
            "--study goes with --periods. Without it, A and B are the folders of two studies."
        )
    else:
        findings = write_comparison(open_folder(a), open_folder(b), output)
    click.echo(replace_controls("\n".join(findings)), err=True)
    if output != STANDARD_OUTPUT:
        click.echo(replace_controls(str(output.resolve())))
