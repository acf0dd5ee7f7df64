"""Prints rows as a table, CSV, JSON or LaTeX, without letting users' text drive the terminal."""

import click
import polars as pl

from delicious_assets.cli.terminal import replace_controls
from delicious_assets.compute.placeholders import NO_TEXT, PLACEHOLDER_PREFIX
from delicious_assets.views.json_text import to_json
from delicious_assets.views.table_view import TableView, Value

_TABLE_ROWS, _LIST_ITEMS = 200, 10


def show_json(value: object) -> None:
    """Print a value as JSON on one line. Frames within it become lists of objects."""
    click.echo(to_json(value))


def show(rows: pl.DataFrame, form: str = "table") -> None:
    """Print rows under their own column names, as a terminal table or as `json`, `latex` or `csv`."""
    if form == "json":
        show_json(rows)
    elif form == "latex":
        from delicious_assets.report.latex import tabular

        click.echo(tabular(rows), nl=False)
    elif form == "csv":
        from delicious_assets.report.exporting import for_spreadsheet

        # Without `color`, Click would delete what looks like a colour code from a pipe or a file.
        click.echo(for_spreadsheet(rows).write_csv(), nl=False, color=True)
    else:
        with pl.Config(
            tbl_rows=_TABLE_ROWS,
            tbl_cols=-1,
            fmt_str_lengths=200,
            fmt_table_cell_list_len=_LIST_ITEMS,
            tbl_hide_column_data_types=True,
            tbl_hide_dataframe_shape=len(rows) <= _TABLE_ROWS,
        ):
            click.echo(replace_controls(str(rows)))


def without_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """Remove the ids that tell a reader nothing. A message's placeholder gives way to the row's title."""
    rows = rows.drop("version", "message_id", "original_id", strict=False)
    if not {"bookmark", "title"} <= set(rows.columns):
        return rows
    is_message = pl.col("bookmark").str.starts_with(PLACEHOLDER_PREFIX)
    return rows.with_columns(
        title=pl.coalesce("title", pl.when(is_message).then(pl.lit(NO_TEXT))),
        bookmark=pl.when(~is_message).then("bookmark"),
    )


def show_view(view: TableView) -> None:
    """Print a table view on the terminal, with its numbers aligned to the right."""
    columns = {}
    for column in view.columns:
        texts = list(map(_cell_text, column.cells))
        width = max(map(len, [column.heading, *texts])) if column.kind == "number" else 0
        columns[column.heading] = [text.rjust(width) for text in texts]
    show(pl.DataFrame(columns))


def _cell_text(cell: list[Value]) -> str:
    """Join a cell's first values with commas, and say how many more there are."""
    more = f" and {len(cell) - _LIST_ITEMS:,} more" if len(cell) > _LIST_ITEMS else ""
    return ", ".join(value.text for value in cell[:_LIST_ITEMS]) + more if cell else "–"
