"""The JSON of Delicious's and Pinboard's API: `href`, `time`, and `tag` or `tags` split by spaces."""

from delicious_assets.sources import tags
from delicious_assets.sources.records import Part
from delicious_assets.sources.tables.table import Table


def read(table: Table) -> Part | None:
    is_api = table.has("description") or table.has("shared") or table.has("hash") or "user" not in table.roles
    if table.saved_as != "JSON" or not table.has("href", "time") or not is_api:
        return None
    is_pinboard = table.has("toread") or (table.has("tags") and not table.has("private"))
    text = table["tags" if table.has("tags") else "tag"]
    found = tags.split_as_written(table.cells.rows, text, " ")
    return table.part(
        "Pinboard JSON" if is_pinboard else "Delicious JSON",
        "posts",
        bookmark=table["href"],
        title=f"nullif({table['title' if table.has('title') else 'description']}, 'false')",
        time=table["time"],
        **(tags.without_dotted(found) if is_pinboard else {"tags": found}),
    )
