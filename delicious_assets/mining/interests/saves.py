"""Builds sparse matrices of users, bookmarks and tags from coded posts.

The posts stay in queries and are read a block at a time, so a train/test split is only a filter.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.common.codes import CodedPosts
from delicious_assets.common.codes.counting import count_matrix
from delicious_assets.compute import engine
from delicious_assets.compute.engine import Query, Rows, row_count, spill, sql
from delicious_assets.compute.sparse import Array, column_sizes, csr_from_pairs, largest_cap_within, unit_rows
from delicious_assets.mining.interests.names import NameTable

# A row takes this much memory while it is being added to a matrix.
_BYTES_PER_ROW = 64
# Every profile is as long as if it also held this many items that nobody else has. Otherwise a user with
# one post would be the perfect match of everyone who shares it.
_SHRINKAGE = 2


@dataclass(frozen=True)
class Saves:
    """The coded posts and tag assignments, from which interest matrices are built.

    Users, tags and the bookmarks with two or more savers are numbered in alphabetical order.
    """

    users: pl.Series
    tags: NameTable
    bookmarks: NameTable
    """The bookmarks with two or more savers, with their titles."""
    posts: Query
    """The columns are user, item and second. A bookmark with one saver is item -1 or -2, alternately."""
    assignments: Query
    """The same columns as `posts`, with a row for each `tag`."""
    note: str
    """A sentence on how the tag assignments were sampled, or nothing if they were not."""

    def where(self, condition: str) -> Self:
        """Keep the posts and tag assignments that meet an SQL condition."""
        filtered = f"FROM given WHERE {condition}"
        return replace(
            self, posts=sql(filtered, given=self.posts), assignments=sql(filtered, given=self.assignments)
        )

    @cached_property
    def post_counts(self) -> Array:
        """Return each user's number of posts, indexed by user code."""
        counts = sql('SELECT "user", count(*) AS posts FROM posts GROUP BY ALL', posts=self.posts).pl()
        return np.bincount(counts["user"], counts["posts"], len(self.users)).astype(np.int64)

    def sorted_times(self) -> Array:
        """Return the times of all the posts in epoch seconds, sorted."""
        return np.sort(sql("SELECT second FROM posts", posts=self.posts).pl()["second"].to_numpy())

    def save_matrix(self, weight: Callable[[Array], Array] | None = None) -> csr_array:
        """Return the users-by-bookmarks matrix of these posts.

        Each entry is 1, or the `weight` of the post's time in seconds, which must be positive.
        """
        shape = len(self.users), len(self.bookmarks)
        entries = sql('SELECT "user", item, second FROM t WHERE item >= 0', t=self.posts)
        total = csr_array(shape, dtype=np.float32)
        # Each entry comes from exactly one block, so the size of the blocks changes no value.
        for block in entries.batches(1 + engine.block_bytes() // _BYTES_PER_ROW):
            users, items, sorted_times = (part.to_numpy() for part in block)
            total = total + csr_from_pairs(users, items, shape, weight(sorted_times) if weight else None)
        return total

    def shared_save_matrix(self, weight: Callable[[Array], Array] | None = None) -> csr_array:
        """Return `save_matrix` without the bookmarks that have under two savers among these posts."""
        shared_save_matrix = self.save_matrix(weight)
        shared_save_matrix.data[(column_sizes(shared_save_matrix) < 2)[shared_save_matrix.indices]] = 0
        shared_save_matrix.eliminate_zeros()
        return shared_save_matrix

    def bookmark_profiles(self) -> csr_array:
        """Return the users-by-bookmarks tf-idf matrix.

        A bookmark that only one user saved has no entry, but counts in the length of that user's row.
        """
        shared_save_matrix = self.shared_save_matrix()
        return _tf_idf(shared_save_matrix, self.post_counts - np.diff(shared_save_matrix.indptr))

    def tag_profiles(self, owner: str = "user") -> csr_array:
        """Return the tf-idf matrix of users by tags, or of bookmarks by tags if `owner` is "item"."""
        shape = len(self.users if owner == "user" else self.bookmarks), len(self.tags)
        owned = sql(f'SELECT "{owner}" AS owner, tag FROM t WHERE owner >= 0', t=self.assignments)
        return _tf_idf(count_matrix(owned, "owner", "tag", shape))


def read_saves(coded: CodedPosts, titles: Rows | None, *, max_assignments: int, seed: int) -> Saves:
    """Prepare coded posts as `Saves`, sampling the busiest users' tags beyond `max_assignments`.

    Posts without times are all placed at the same instant.
    """
    users = coded.user_codes.pl().sort("code")["user_id"].rechunk()
    shared = sql("FROM codes WHERE users > 1", codes=coded.bookmark_codes)
    bookmarks = NameTable(
        sql(
            """SELECT code, bookmark AS name, title::VARCHAR AS title
               FROM shared LEFT JOIN titles USING (bookmark)""",
            shared=shared,
            titles=sql("SELECT '' AS bookmark, '' AS title WHERE false") if titles is None else titles,
        )
    )
    columns = f"""user_code AS "user", greatest(epoch_us(posted_at) // 1000000, 0)::UINTEGER AS second,
        if(bookmark_code < {len(bookmarks)}, bookmark_code, -1 - bookmark_code % 2) AS item"""
    assignments = sql(f"SELECT {columns}, tag_code AS tag FROM uses", uses=coded.coded_tags)
    note = ""
    if row_count(coded.coded_tags) > max_assignments:
        sizes = sql("SELECT user_code, count(*) AS size FROM uses GROUP BY ALL", uses=coded.coded_tags).pl()
        cap = largest_cap_within(sizes["size"].to_numpy(), max_assignments)
        sample_sql = f"""SELECT {columns}, tag_code AS tag FROM uses JOIN sizes USING (user_code)
            WHERE hash(hash(user_code, bookmark_code, {seed})) / 2 ** 64 * size <= {cap}"""
        assignments = spill(sql(sample_sql, uses=coded.coded_tags, sizes=sizes))
        note = f"Users with over {cap:,} tag assignments are described by a sample of about that many."
    tags = NameTable(sql("SELECT code, tag AS name FROM codes", codes=coded.tag_codes))
    return Saves(
        users, tags, bookmarks, sql(f"SELECT {columns} FROM t", t=coded.coded_posts), assignments, note
    )


def _tf_idf(counts: csr_array, unshared: Array | int = 0) -> csr_array:
    """Turn counts into sublinear tf-idf rows of length below one, overwriting `counts`.

    `unshared` is each row's number of items that have no entry. They count in its length, as does
    `_SHRINKAGE`.
    """
    # Empty rows do not count, so that a split knows nothing of what lies outside it.
    owners = np.count_nonzero(np.diff(counts.indptr) + unshared)
    idf = np.log1p(owners / np.maximum(column_sizes(counts), 1)).astype(np.float32)
    counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
    return unit_rows(counts, (unshared + _SHRINKAGE) * np.log1p(owners) ** 2)
