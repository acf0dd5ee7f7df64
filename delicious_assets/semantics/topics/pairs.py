"""The pairs of tags that share posts: counted month by month, and summed over the months."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.engine import Query, Rows, Shelf, block_bytes, partitions, row_count, sql
from delicious_assets.kernels import kernel, thread_map
from delicious_assets.lexicon import Lexicon, encode_in_order
from delicious_assets.mining.codes.counting import counted
from delicious_assets.months import map_frames
from delicious_assets.semantics.posts import Array, offsets_of
from delicious_assets.sparse import row_of_entries

_NO_PAIRS = pl.DataFrame(
    schema={"month": pl.String, "tag_a": pl.String, "tag_b": pl.String, "posts": pl.Int32}
)
_BYTES_A_PAIR = 32


def tag_pairs(posts: Rows, *, max_tags: int) -> Query:
    """Per month, the posts that hold each pair of tags. Posts with over `max_tags` tags are left out."""
    kept = f"SELECT month, tags::VARCHAR[] AS tags FROM posts WHERE len(tags) BETWEEN 2 AND {max_tags:d}"
    months = map_frames(_coded, sql(kept, posts=posts))
    return Shelf(chain([_NO_PAIRS], (rows for month in months for rows in _counted(*month)))).rows()


def _coded(posts: pl.DataFrame) -> tuple[str, pl.Series, Array, Array]:
    names, codes = encode_in_order(posts["tags"].explode())
    return posts["month"][0], names, offsets_of(posts["tags"].list.len().to_numpy()), codes


def _counted(month: str, names: pl.Series, offsets: Array, codes: Array) -> Iterator[pl.DataFrame]:
    """A range of first tags at a time, so that their pairs fit a block however long the posts are."""
    sizes = _later_tags(offsets, codes, len(names))
    firsts = np.flatnonzero(np.diff(sizes.cumsum() // (1 + block_bytes() // _BYTES_A_PAIR), prepend=-1))
    for first, end in pairwise([*firsts, len(names)]):
        _list_pairs(offsets, codes, first, end, keys := np.empty(sizes[first:end].sum(), np.int64))
        counts = counted(keys, (len(names), len(names)))
        tags = {"tag_a": names.gather(row_of_entries(counts)), "tag_b": names.gather(counts.indices)}
        yield pl.DataFrame(tags).select(
            pl.lit(month).alias("month"), pl.all(), posts=counts.data.astype(np.int32)
        )


def company(pairs: Rows, tags: Lexicon, months: Lexicon, *, among: int) -> Iterator[tuple[csr_array, Array]]:
    """For a share of the tags at a time: the posts that each has with each of the first `among` tags.

    The rows are not sorted. Beside them comes the first month of each entry.
    """
    keyed = sql(
        f"""SELECT {tags.key("tag_a")} AS a, {tags.key("tag_b")} AS b, {months.key("month")} AS month,
                posts::INTEGER AS posts FROM pairs""",
        pairs=pairs,
    )
    coded = Shelf([pl.DataFrame(schema={"a": pl.Int32, "b": pl.Int32, "month": pl.Int16, "posts": pl.Int32})])
    for batch in keyed.batches():
        codes = thread_map(
            lambda lookup: lookup[0].codes(lookup[1]), list(zip((tags, tags, months), batch, strict=False))
        )
        coded.add(batch.with_columns(a=codes[0], b=codes[1], month=codes[2].astype(np.int16)))
    both_ways = sql(
        f"FROM (FROM t UNION ALL SELECT b, a, month, posts FROM t) WHERE b < {among:d}", t=coded.rows()
    )
    for part in partitions(both_ways, "a", size=2 * row_count(pairs) * _BYTES_A_PAIR):
        starts = offsets_of(np.bincount(part["a"], minlength=len(tags)))
        entries = np.empty((len(part), 3), np.int32)
        free = starts.copy()
        for chunk in part.iter_slices(1_000_000):
            _deal(*(chunk[name].to_numpy() for name in ("a", "b", "posts", "month")), free, entries)
        sizes = _sum_rows(starts, entries, len(tags))
        starts = offsets_of(sizes).astype(np.int32)
        others, posts, firsts = (np.ascontiguousarray(entries[: starts[-1], column]) for column in range(3))
        del entries
        yield csr_array((posts, others, starts), shape=(len(tags), len(tags))), firsts


@kernel()
def _later_tags(offsets: Array, codes: Array, tags: int) -> Array:
    """For each tag, the pairs in which it sorts first."""
    sizes = np.zeros(tags, np.int64)
    for post in range(len(offsets) - 1):
        for one in range(offsets[post], offsets[post + 1]):
            for other in range(one + 1, offsets[post + 1]):
                sizes[np.uint32(min(codes[one], codes[other]))] += 1
    return sizes


@kernel()
def _list_pairs(offsets: Array, codes: Array, first: int, end: int, keys: Array) -> None:
    size = 0
    for post in range(len(offsets) - 1):
        for one in range(offsets[post], offsets[post + 1]):
            for other in range(one + 1, offsets[post + 1]):
                a, b = min(codes[one], codes[other]), max(codes[one], codes[other])
                if first <= a < end:
                    keys[size] = np.int64(a) << 32 | b
                    size += 1


@kernel()
def _deal(rows: Array, others: Array, posts: Array, months: Array, free: Array, entries: Array) -> None:
    for place in range(len(rows)):
        entry = np.uint64(free[np.uint32(rows[place])])
        entries[entry, 0], entries[entry, 1], entries[entry, 2] = others[place], posts[place], months[place]
        free[np.uint32(rows[place])] += 1


@kernel()
def _sum_rows(starts: Array, entries: Array, tags: int) -> Array:
    """Merge each row's entries of one tag, moving all to the front. Gives the rows' new sizes."""
    sizes, places, size = np.zeros(len(starts) - 1, np.int64), np.full(tags, -1, np.int32), 0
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
