"""Read the batches in which a crawl of Mastodon or Bluesky stores its messages."""

from contextlib import suppress

import duckdb

from delicious_assets.compute.engine import Query, sql
from delicious_assets.sources.file import File
from delicious_assets.sources.records import Part
from delicious_assets.sources.sites.rows import MESSAGE_SCHEMA
from delicious_assets.sources.tables import parquet


def read(file: File) -> list[Part]:
    """Read a crawl's batch of messages, or return nothing if the file is not one."""
    if file.head.startswith(b"PAR1"):
        with suppress(duckdb.Error):  # The reader of tables explains what is wrong with a damaged file.
            batch = parquet.scan(file)
            *names, source_id, row = file.group.types(batch.rows)
            if set(names) >= set(MESSAGE_SCHEMA):
                columns = ", ".join(f'"{name}"' for name in MESSAGE_SCHEMA)
                labels = f"{source_id} AS source_id, {row} AS row"
                rows = sql(f"SELECT {columns}, private AS is_private, {labels} FROM batch", batch=batch.rows)
                return [messages_to_part("Crawled messages", rows, batch.count)]
    return []


def messages_to_part(format: str, rows: Query, count: int) -> Part:
    """Build a Part from rows with the fields of `Message`, each of which gives one post and one message."""
    # A message lists all of its links, but only the first, which is its `bookmark`, gives a post.
    renamed = sql("SELECT * RENAME (links AS carried_links, reposts AS reposted) FROM rows", rows=rows)
    return Part(format, "posts", renamed, count, is_verbatim=True, is_messages=True)
