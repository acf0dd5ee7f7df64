"""Read the batches in which a crawl of Mastodon or Bluesky stores its messages."""

from contextlib import suppress

import duckdb

from delicious_assets.compute.engine import Query, parquet, row_count, sql
from delicious_assets.sources.file import File
from delicious_assets.sources.records import Part
from delicious_assets.sources.sites.rows import MESSAGE_SCHEMA


def read(file: File) -> list[Part]:
    """Read a crawl's batch of messages, or return nothing if the file is not one."""
    if file.head.startswith(b"PAR1"):
        with suppress(duckdb.Error):  # The reader of tables explains what is wrong with a damaged file.
            rows = sql("SELECT *, private AS is_private FROM batch", batch=parquet([file.path]))
            if rows.types().keys() >= set(MESSAGE_SCHEMA):
                return [messages_to_part("Crawled messages", rows)]
    return []


def messages_to_part(format: str, rows: Query) -> Part:
    """Build a Part from rows with the fields of `Message`, each of which gives one post and one message."""
    # A message lists all of its links, but only the first, which is its `bookmark`, gives a post.
    renamed = sql("SELECT * RENAME (links AS carried_links, reposts AS reposted) FROM rows", rows=rows)
    return Part(format, "posts", renamed, row_count(rows), is_verbatim=True, is_messages=True)
