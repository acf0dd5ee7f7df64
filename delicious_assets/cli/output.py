"""Rows on a terminal and in files, with users' text kept as text."""

import json
from datetime import date
from decimal import Decimal
from typing import Any

import click
import polars as pl
import polars.selectors as cs

from delicious_assets.cli.terminal import plain
from delicious_assets.report.exporting import for_spreadsheet
from delicious_assets.report.latex import tabular

__all__ = ["json_rows", "plain", "show", "show_json"]

_TABLE_ROWS = 200


def json_rows(rows: pl.DataFrame) -> list[dict[str, Any]]:
    """NaN and infinity become null, since JSON has neither."""
    return rows.with_columns(pl.when(cs.float().is_finite()).then(cs.float())).to_dicts()


def show_json(value: object) -> None:
    click.echo(json.dumps(value, default=_as_json, ensure_ascii=False))


def show(rows: pl.DataFrame, form: str = "table") -> None:
    if form == "json":
        show_json(json_rows(rows))
    elif form == "latex":
        click.echo(tabular(rows), nl=False)
    elif form == "csv":
        # Without `color`, Click would delete what looks like a colour code from a pipe or a file.
        click.echo(for_spreadsheet(rows).write_csv(), nl=False, color=True)
    else:
        with pl.Config(
            tbl_rows=_TABLE_ROWS,
            tbl_cols=-1,
            fmt_str_lengths=200,
            fmt_table_cell_list_len=10,
            tbl_hide_column_data_types=True,
            tbl_hide_dataframe_shape=len(rows) <= _TABLE_ROWS,
        ):
            click.echo(plain(str(rows)))


def _as_json(value: object) -> object:
    if isinstance(value, Decimal):
        # DuckDB's sums of integers arrive as decimals.
        return int(value) if value == int(value) else float(value)
    return value.isoformat() if isinstance(value, date) else str(value)
