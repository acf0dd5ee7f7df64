"""Defines `delicious compare`, which writes a page that compares two studies."""

from pathlib import Path

import click


@click.command()
@click.argument("a", type=click.Path(path_type=Path))
@click.argument("b", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="comparison.html",
    show_default=True,
    help="The page to write, or - for standard output. Only an earlier comparison is replaced.",
)
def compare(a: Path, b: Path, output: Path) -> None:
    """Set the studies in folders A and B side by side on one page, and print its path.

    The studies are only read, and need no table but their posts.
    """
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.report.comparison.page import write_comparison
    from delicious_assets.report.destinations import STANDARD_OUTPUT
    from delicious_assets.study.folder import open_folder

    findings = write_comparison(open_folder(a), open_folder(b), output)
    click.echo(replace_controls("\n".join(findings)), err=True)
    if output != STANDARD_OUTPUT:
        click.echo(replace_controls(str(output.resolve())))
