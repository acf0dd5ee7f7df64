"""The dump of Delicious's feed: JSON Lines with `author`, `link`, `updated` and `tags: [{term}]`."""

from delicious_assets.sources import tags
from delicious_assets.sources.records import Part
from delicious_assets.sources.tables.table import Table


def read(table: Table) -> Part | None:
    if not table.saved_as.startswith("JSON") or not table.has("author", "link", "updated"):
        return None
    return table.part(
        "Delicious feed dump",
        user=table["author"],
        bookmark=table["link"],
        title=table["title"],
        time=table["updated"],
        tags=tags.split_as_written(table.cells.rows, table["tags"], " "),
    )
