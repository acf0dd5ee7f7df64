"""Makes what the Dagster UI shows of a table: its description, columns, preview and plot."""

import textwrap
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from delicious_assets.build import graph
from delicious_assets.compute.engine import sql
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.manifest import Manifest
from delicious_assets.store.schema import Table
from delicious_assets.store.tables import empty_rows
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views import converter, rendering, sections
from delicious_assets.views.exhibits import TOTAL, Figure, Listing

_PREVIEW_ROWS = 10
_CELL_LENGTH = 200
_CAPTION_WIDTH = 100


def description(table: Table) -> str:
    """Return a table's description, with the published method behind it."""
    return f"{table.description} Method: {table.cites}" if table.cites else table.description


def column_schema(table: Table) -> dg.TableSchema:
    """Return a table's columns and their meanings in Dagster's form."""
    return dg.TableSchema(
        [
            dg.TableColumn(c.name, c.type, c.meaning, dg.TableColumnConstraints(nullable=c.is_nullable))
            for c in table.columns
        ]
    )


def as_table(rows: Sequence[Mapping[str, Any]]) -> dg.TableMetadataValue:
    """Return rows as Dagster's table metadata. Unlike Markdown, this keeps users' text as text."""
    records = [dg.TableRecord({name: _cell_text(value) for name, value in row.items()}) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in rows[0]]))


def summary(study: StudyFolder, name: str, manifest: Manifest) -> dict[str, Any]:
    """Return the metadata for a table's page: its row count, note, plots and first rows."""
    shown: dict[str, Any] = {"dagster/row_count": manifest.rows}
    if manifest.note:
        shown["note"] = dg.MetadataValue.text(manifest.note)
    if manifest.rows:
        exhibits = [exhibit for exhibit in sections.exhibits() if exhibit.asset == name]
        for figure in (exhibit for exhibit in exhibits if isinstance(exhibit, Figure)):
            shown |= _plot_metadata(study, name, figure)
        # Only steps and figures read these tiers.
        if CATALOGUE[name].tier not in ("plot", "internal"):
            first = sql(f"FROM t LIMIT {_PREVIEW_ROWS}", t=study.store.view(name, manifest))
            shown["preview"] = as_table(first.pl().to_dicts())
        for listing in (exhibit for exhibit in exhibits if isinstance(exhibit, Listing)):
            shown[listing.name] = as_table(
                listing.make(study.rows(name)).drop(TOTAL, strict=False).to_dicts()
            )
    for file in manifest.side_files:
        shown[file] = dg.MetadataValue.path(study.folder / file)
    return shown


def _plot_metadata(study: StudyFolder, name: str, figure: Figure) -> dict[str, Any]:
    """Draw a figure as metadata with an embedded image, so that no user's text is read as Markdown."""
    if not converter.can_convert():
        return {}
    # Only what is upstream is sure to be current at this point of a run.
    current = {table for step in graph.steps([name]) for table in step.tables}
    panels = figure.of(
        {t: study.rows(t) if t in current else empty_rows(CATALOGUE[t]) for t in figure.tables}
    )
    if not panels:
        return {}
    svg = rendering.image(figure, panels, "svg", is_synthetic=study.settings.study.is_synthetic)
    picture = f"![{figure.title}](data:image/svg+xml;base64,{b64encode(svg).decode()})"
    # The UI's dialog grows as wide as its longest line.
    caption = "  \n".join(textwrap.wrap(figure.caption, _CAPTION_WIDTH))
    return {"plot": dg.MetadataValue.md(f"**{figure.title}**\n\n{picture}\n\n{caption}")}


def _cell_text(value: object) -> str:
    """Format one value for a preview, and shorten it if it is long."""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "" if value is None else str(value)[:_CELL_LENGTH]
