"""Defines `delicious query`, which runs SQL over a study's tables."""

import re
from pathlib import Path

import click

from delicious_assets.cli.options import study_option
from delicious_assets.errors import InputError


@click.command()
@click.argument("sql")
@study_option
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "json", "latex"]),
    default="table",
    show_default=True,
)
def query(sql: str, folder: Path | None, output_format: str) -> None:
    """Run SQL over the study's tables. "SHOW TABLES" lists them."""
    import duckdb
    import polars as pl

    from delicious_assets.cli.output import show
    from delicious_assets.store.catalogue import CATALOGUE
    from delicious_assets.study.folder import open_folder
    from delicious_assets.study.querying import run_query

    study = open_folder(folder)
    try:
        show(run_query(study, sql), output_format)
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        # DuckDB would suggest one of its own tables in place of one that is only not built.
        if (missing := re.search(r"Table with name (\w+)", str(error))) and missing[1] in CATALOGUE:
            raise InputError(
                f"{missing[1]} is not built or is damaged. Run `delicious run --study {study.folder}`."
            ) from None
        raise InputError(str(error).replace(" Error:", ":", 1)) from None
