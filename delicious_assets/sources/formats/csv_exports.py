"""The CSV exports of Pocket, Diigo and Raindrop, known by their columns."""

from typing import NamedTuple

from delicious_assets.sources import tags
from delicious_assets.sources.records import Part
from delicious_assets.sources.tables.table import Table


class _Export(NamedTuple):
    format: str
    time: str
    own_columns: tuple[str, ...]
    separator: str
    untagged: str = ""


_EXPORTS = (
    _Export("Pocket CSV", "time_added", ("status",), "|"),
    _Export("Diigo CSV", "created_at", ("comments", "annotations"), ",", untagged="no_tag"),
    _Export("Raindrop CSV", "created", ("note", "excerpt"), ","),
)


def read(table: Table) -> Part | None:
    for export in _EXPORTS:
        if table.has("url", "tags", export.time, *export.own_columns):
            found = tags.split(f"nullif(trim({table['tags']}), '{export.untagged}')", export.separator)
            time = table[export.time]
            return table.part(
                export.format, bookmark=table["url"], title=table["title"], time=time, tags=found
            )
    return None
