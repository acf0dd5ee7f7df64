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
@click.option(
    "--include",
    multiple=True,
    metavar="TABLE_OR_FIGURE",
    help="With `paper`, a table or figure that the paper uses. Default: all results and figures.",
)
@click.option(
    "--periods", nargs=2, metavar="EARLIER LATER", help="With `paper`, add a comparison of two periods."
)
def export(
    name: str | None,
    folder: Path | None,
    file_format: str | None,
    output: Path | None,
    include: tuple[str, ...],
    periods: tuple[str, str] | None,
) -> None:
    """Write a table, a network, a figure or a page of the explorer to a file, and print its path.

    `tag:python` and `ring:1` are networks, or pages with --format html. `user:ann`, `period:2021-W51`,
    `period:last-week` and a flag's id are pages.
    `figures` writes every figure, and `paper` a new folder or zip with all that a referee needs.
    With no NAME, list what there is.
    """
    import duckdb

    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.explorer import exporting
    from delicious_assets.study.folder import open_folder

    if name != "paper" and (include or periods):
        raise click.UsageError("--include and --periods go with `delicious export paper`.")
    study = open_folder(folder)
    with duckdb.connect() as connection, study.session(connection):
        if name == "paper":
            from delicious_assets.report.paper.writing import write_paper

            click.echo(replace_controls(str(write_paper(study, include, periods, file_format, output))))
            return
        lines = (
            exporting.list_exportable(study)
            if name is None
            else exporting.export(study, name, file_format, output)
        )
        for line in lines:
            click.echo(replace_controls(str(line)))
