"""This module counts the posts that each pair of tags shares, by month and over all months.

The counts over all months are the product of the post-by-tag matrix with its transpose. Gustavson's algorithm
computes it from the posts a row at a time, which is quicker than summing the monthly counts.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.codes import CodeBook
from delicious_assets.compute.engine import Query, Rows, block_bytes, sql
from delicious_assets.compute.kernels import kernel, thread_imap
from delicious_assets.compute.spilling import disk_backed_array
from delicious_assets.semantics.posts import Array, offsets_from_lengths

Kept = TypeVar("Kept")

MONTH_NUMBER = "(month[:4]::INTEGER * 12 + month[6:]::INTEGER)"
"""This SQL turns the column `month` into a positive integer that grows by one each month."""

_BYTES_PER_POST = 400
# Several blocks are in memory at once, each with the arrays that its reader derives from it.
_BYTES_PER_PAIR = 256


@dataclass(frozen=True)
class PairBlock:
    """A block holds consecutive rows of the tag-by-tag matrix of shared posts, starting at `first_tag`."""

    first_tag: int
    shared: csr_array
    """The entries within a row are not sorted."""
    first_months: Array
    """For each entry, this is the `MONTH_NUMBER` of the pair's earliest post."""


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


def count_pairs(
    posts: Rows, tags: pl.DataFrame, keep: Callable[[PairBlock], Kept], *, max_tags: int
) -> Iterator[Kept]:
    """Count the posts that each pair of tags shares, and yield `keep(block)` for each block of rows in order.

    `posts` has month and tags. `tags` has tag and posts for every tag, and its order gives the codes. `keep`
    runs on threads, so it must run no SQL. There is always at least one block.
    """
    packed = _pack_posts(posts, tags, max_tags)
    uses, most_pairs = _count_uses(packed, len(tags))
    tag_offsets = offsets_from_lengths(uses)
    post_starts = disk_backed_array(tag_offsets[-1], np.uint32 if len(packed) < 2**32 else np.uint64)
    _index_posts_by_tag(packed, tag_offsets, post_starts)
    room = offsets_from_lengths(np.minimum(most_pairs, len(tags)))

    def count_block(rows: tuple[int, int]) -> Kept:
        """Count the rows from the first up to the end, and return what the caller keeps of them."""
        first, end = rows
        entries = np.empty((3, room[end] - room[first] + 1), np.int32)
        starts = _fill_rows(packed, tag_offsets, post_starts, first, end, entries)
        others, shared, first_months = entries[:, : starts[-1]]
        matrix = csr_array((shared, others, starts), shape=(end - first, len(tags)))
        return keep(PairBlock(first, matrix, first_months))

    cuts = 1 + np.flatnonzero(np.diff(room[:-1] // (1 + block_bytes() // _BYTES_PER_PAIR)))
    return thread_imap(count_block, list(pairwise([0, *cuts.tolist(), len(tags)])))


def _pack_posts(posts: Rows, tags: pl.DataFrame, max_tags: int) -> Array:
    """Return the posts that make pairs as one array: each post's negated month number, then its tags' codes.

    A post ends at the next negative number, so reading one costs a single cache miss.
    """
    book = CodeBook(tags.with_row_index("code"), "tag")
    hashed = sql(
        f"""SELECT -{MONTH_NUMBER} AS month, list_transform(tags, lambda tag: {book.key("tag")}) AS tags
            FROM posts WHERE len(tags) BETWEEN 2 AND {max_tags:d}""",
        posts=posts,
    )
    # A post has at least two tags for its one month.
    packed, size = disk_backed_array(int(tags["posts"].sum()) * 3 // 2 + 1, np.int32), 0
    for batch in hashed.batches(1 + block_bytes() // _BYTES_PER_POST):
        starts = offsets_from_lengths(batch["tags"].list.len().to_numpy())[:-1]
        part = np.insert(book.codes(batch["tags"].explode()), starts, batch["month"].to_numpy())
        packed[size : size + len(part)] = part
        size += len(part)
    packed[size] = -1
    return packed[: size + 1]


@kernel()
def _count_uses(packed: Array, tag_count: int) -> tuple[Array, Array]:
    """Return each tag's number of posts, and the summed lengths of those, which bound its row's entries."""
    uses, lengths = np.zeros(tag_count, np.int64), np.zeros(tag_count, np.int64)
    start = 1
    for end in range(1, len(packed)):
        if packed[end] < 0:
            for index in range(start, end):
                uses[packed[index]] += 1
                lengths[packed[index]] += end - start
            start = end + 1
    return uses, lengths


@kernel()
def _index_posts_by_tag(packed: Array, tag_offsets: Array, post_starts: Array) -> None:
    """Fill `post_starts` with the positions in `packed` of each tag's posts, laid out by `tag_offsets`."""
    next_slot, start = tag_offsets.copy(), 0
    for index in range(len(packed)):
        if packed[index] < 0:
            start = index
        else:
            tag = np.uint32(packed[index])
            post_starts[np.uint64(next_slot[tag])] = start
            next_slot[tag] += 1


@kernel()
def _fill_rows(
    packed: Array, tag_offsets: Array, post_starts: Array, first: int, end: int, entries: Array
) -> Array:
    """Fill `entries` with some rows' other tags, shared posts and first months. Return their offsets."""
    others, shared, first_months = entries[0], entries[1], entries[2]
    # Each tag has a count of shared posts and the highest negated month, side by side in one cache line.
    sums, starts = np.zeros((len(tag_offsets), 2), np.int32), np.zeros(end - first + 1, np.int32)
    # Unsigned indices let Numba skip its check for negative ones.
    size, one = np.uint64(0), np.uint64(1)
    for tag in range(first, end):
        row_start = size
        sums[tag, 0] = 1  # This keeps the tag out of its own row.
        for start in post_starts[tag_offsets[tag] : tag_offsets[tag + 1]]:
            month, index = packed[start], np.uint64(start) + one
            while packed[index] >= 0:
                other = np.uint32(packed[index])
                is_new = sums[other, 0] == 0
                others[size] = other
                size += np.uint64(is_new)
                sums[other, 0] += 1
                sums[other, 1] = month if is_new else max(month, sums[other, 1])
                index += one
        for entry in range(row_start, size):
            other = np.uint32(others[entry])
            shared[entry], first_months[entry] = sums[other, 0], -sums[other, 1]
            sums[other, 0] = 0
        sums[tag, 0], starts[tag - first + 1] = 0, size
    return starts
