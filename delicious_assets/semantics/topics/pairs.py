"""This module counts the posts that each pair of tags shares, by month and over all months."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.codes import CodeBook
from delicious_assets.compute.engine import Query, Rows, partitions, row_count, sql
from delicious_assets.compute.kernels import kernel, thread_map
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.semantics.posts import Array, offsets_from_lengths

_BYTES_PER_PAIR = 48


def tag_pairs(posts: Rows, *, max_tags: int) -> Query:
    """Count, per month, the posts that hold each pair of tags. Skip posts with over `max_tags` tags."""
    return sql(
        f"""
        SELECT month, tag_a, tag_b, count(*) AS posts
        FROM (
            SELECT month, tag_a, unnest(tags[place + 1:]) AS tag_b
            FROM (
                SELECT month, tags, unnest(tags) AS tag_a, generate_subscripts(tags, 1) AS place
                FROM (SELECT month, list_sort(tags) AS tags FROM posts)
                WHERE len(tags) BETWEEN 2 AND {max_tags:d}
            )
        )
        GROUP BY ALL
        """,
        posts=posts,
    )


def cooccurrence_blocks(
    pairs: Rows, tags: CodeBook, months: CodeBook, *, among: int
) -> Iterator[tuple[csr_array, Array]]:
    """Sum the monthly pairs into a tag-by-tag CSR matrix of shared posts, and yield it in blocks.

    Each block has the whole shape, with some rows filled and only the first `among` columns. Entries within a
    row are not sorted. With each block comes the code of each entry's first month.
    """
    keyed = sql(
        f"""SELECT {tags.key("tag_a")} AS a, {tags.key("tag_b")} AS b, {months.key("month")} AS month,
                posts::INTEGER AS posts FROM pairs""",
        pairs=pairs,
    )
    coded = SpillBuffer(
        [pl.DataFrame(schema={"a": pl.Int32, "b": pl.Int32, "month": pl.Int16, "posts": pl.Int32})]
    )
    for batch in keyed.batches():
        codes = thread_map(
            lambda lookup: lookup[0].codes(lookup[1]), list(zip((tags, tags, months), batch, strict=False))
        )
        coded.add(batch.with_columns(a=codes[0], b=codes[1], month=codes[2].astype(np.int16)))
    both_ways = sql(
        f"FROM (FROM t UNION ALL SELECT b, a, month, posts FROM t) WHERE b < {among:d}", t=coded.rows()
    )
    for part in partitions(both_ways, "a", size=2 * row_count(pairs) * _BYTES_PER_PAIR):
        starts = offsets_from_lengths(np.bincount(part["a"], minlength=len(tags)))
        entries = np.empty((len(part), 3), np.int32)
        next_free = starts.copy()
        for chunk in part.iter_slices(1_000_000):
            _scatter_into_rows(
                next_free, entries, *(chunk[name].to_numpy() for name in ("a", "b", "posts", "month"))
            )
        sizes = _merge_duplicate_entries(starts, entries, len(tags))
        starts = offsets_from_lengths(sizes).astype(np.int32)
        others, posts, first_months = (
            np.ascontiguousarray(entries[: starts[-1], column]) for column in range(3)
        )
        del entries
        yield csr_array((posts, others, starts), shape=(len(tags), len(tags))), first_months


@kernel()
def _scatter_into_rows(
    next_free: Array, entries: Array, rows: Array, others: Array, posts: Array, months: Array
) -> None:
    """Write each (other tag, posts, month) to its row's next free slot in `entries` (a counting sort)."""
    for place in range(len(rows)):
        entry = np.uint64(next_free[np.uint32(rows[place])])
        entries[entry, 0], entries[entry, 1], entries[entry, 2] = others[place], posts[place], months[place]
        next_free[np.uint32(rows[place])] += 1


@kernel()
def _merge_duplicate_entries(starts: Array, entries: Array, tag_count: int) -> Array:
    """Merge each row's entries for the same tag in place, summing posts and keeping the first month.

    The merged entries are packed at the front of `entries`. Return each row's new size.
    """
    sizes, places, size = np.zeros(len(starts) - 1, np.int64), np.full(tag_count, -1, np.int32), 0
    for row in range(len(sizes)):
        first = size
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            other, posts, month = np.uint32(entries[entry, 0]), entries[entry, 1], entries[entry, 2]
            place = places[other]
            if place >= first:
                entries[np.uint32(place), 1] += posts
                entries[np.uint32(place), 2] = min(month, entries[np.uint32(place), 2])
            else:
                entries[size, 0], entries[size, 1], entries[size, 2] = other, posts, month
                places[other], size = size, size + 1
        sizes[row] = size - first
    return sizes
