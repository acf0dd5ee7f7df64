"""MovieLens's tags.csv."""

from delicious_assets.sources.records import NotData, Part
from delicious_assets.sources.tables.table import Table


def read(table: Table) -> Part | None:
    if table.has("userId", "movieId", "tag", "timestamp"):
        return table.part("MovieLens", bookmark=table["movieId"], tag=table["tag"], time=table["timestamp"])
    if table.has("userId", "movieId", "rating", "timestamp") and not table.roles.keys() & {"tag", "tags"}:
        raise NotData("holds MovieLens's ratings, which are not posts. Give its tags.csv")
    return None
