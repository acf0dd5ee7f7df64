"""What the Dagster UI shows of a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from delicious_assets.engine import sql
from delicious_assets.store.catalogue.schema import Table
from delicious_assets.store.manifest import Manifest
from delicious_assets.study import Study

_PREVIEW_ROWS = 10
_CELL_LENGTH = 200


def column_schema(table: Table) -> dg.TableSchema:
    return dg.TableSchema(
        [
            dg.TableColumn(c.name, c.type, c.meaning, dg.TableColumnConstraints(nullable=c.is_nullable))
            for c in table.columns
        ]
    )


def as_table(rows: Sequence[Mapping[str, Any]]) -> dg.TableMetadataValue:
    """Records rather than Markdown, so that users' text stays text."""
    records = [dg.TableRecord({name: _cell(value) for name, value in row.items()}) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in rows[0]]))


def summary(study: Study, name: str, manifest: Manifest) -> dict[str, Any]:
    """The row count, the note and a preview."""
    shown: dict[str, Any] = {"dagster/row_count": manifest.rows}
    if manifest.note:
        shown["note"] = dg.MetadataValue.text(manifest.note)
    if manifest.rows:
        first = sql(f"FROM t LIMIT {_PREVIEW_ROWS}", t=study.store.view(name, manifest))
        shown["preview"] = as_table(first.pl().to_dicts())
    return shown


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "" if value is None else str(value)[:_CELL_LENGTH]
