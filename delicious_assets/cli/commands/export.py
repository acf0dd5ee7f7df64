"""Defines `delicious export`, which writes a table, network, figure or page to a file."""

from pathlib import Path

import click

from delicious_assets.cli.options import study_option


@click.command()
@click.argument("name", required=False)
@study_option
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["csv", "parquet", "latex", "graphml", "svg", "pdf", "png", "html"]),
    help="Default: the output's ending, or else csv, graphml, svg or html.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, allow_dash=True),
    help="A file, a folder to write in, or - for standard output. Default: the study's exports folder.",
)
def export(name: str | None, folder: Path | None, file_format: str | None, output: Path | None) -> None:
    """Write a table, a network, a figure or a page of the explorer to a file, and print its path.

    `tag:python` and `ring:1` are networks, or pages with --format html. `user:ann`, `period:2021-W51`,
    `period:last-week` and a flag's id are pages. `figures` writes every figure.
    With no NAME, list what there is.
    """
    import duckdb

    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.explorer import exporting
    from delicious_assets.study.folder import open_folder

    study = open_folder(folder)
    with duckdb.connect() as connection, study.session(connection):
        lines = (
            exporting.list_exportable(study)
            if name is None
            else exporting.export(study, name, file_format, output)
        )
        for line in lines:
            click.echo(replace_controls(str(line)))
