"""Coded posts, from which matrices are built a block at a time. A split is then a filter."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.common.codes import Coded
from delicious_assets.common.codes.counting import count_matrix
from delicious_assets.compute import engine
from delicious_assets.compute.engine import Query, Rows, row_count, spill, sql
from delicious_assets.compute.sparse import Array, column_sizes, csr_from_pairs, largest_cap_within, unit_rows
from delicious_assets.mining.interests.names import Names

# What a row takes on its way into a matrix.
_ROW_BYTES = 64
# Every profile is as long as if it also held this many items that nobody else has. Otherwise a user with
# one post would be the perfect match of everyone who shares it.
_SHRINKAGE = 2


@dataclass(frozen=True)
class Saves:
    """Users, tags and the bookmarks with two or more savers are numbered in alphabetical order."""

    users: pl.Series
    tags: Names
    bookmarks: Names
    """With their titles."""
    posts: Query
    """user, item, second. An item that only one user saved is -1 or -2, in turns."""
    assignments: Query
    """The same, with a row for each `tag`."""
    note: str

    def where(self, condition: str) -> Self:
        kept = f"FROM given WHERE {condition}"
        return replace(self, posts=sql(kept, given=self.posts), assignments=sql(kept, given=self.assignments))

    @cached_property
    def posts_by_user(self) -> Array:
        counts = sql('SELECT "user", count(*) AS posts FROM posts GROUP BY ALL', posts=self.posts).pl()
        return np.bincount(counts["user"], counts["posts"], len(self.users)).astype(np.int64)

    def seconds(self) -> Array:
        """The posts' times, in order."""
        return np.sort(sql("SELECT second FROM posts", posts=self.posts).pl()["second"].to_numpy())

    def all_saved(self, weight: Callable[[Array], Array] | None = None) -> csr_array:
        """Users by bookmarks. `weight` takes the posts' seconds, and must be positive."""
        shape = len(self.users), len(self.bookmarks)
        entries = sql('SELECT "user", item, second FROM t WHERE item >= 0', t=self.posts)
        total = csr_array(shape, dtype=np.float32)
        # A weight is added to nothing, so the size of the blocks changes no value.
        for block in entries.batches(1 + engine.block_bytes() // _ROW_BYTES):
            users, items, seconds = (part.to_numpy() for part in block)
            total = total + csr_from_pairs(users, items, shape, weight(seconds) if weight else None)
        return total

    def saved(self, weight: Callable[[Array], Array] | None = None) -> csr_array:
        """The same, of the bookmarks that two users saved among these posts."""
        saved = self.all_saved(weight)
        saved.data[(column_sizes(saved) < 2)[saved.indices]] = 0
        saved.eliminate_zeros()
        return saved

    def bookmark_profiles(self) -> csr_array:
        """Users by bookmarks, as tf-idf. What they alone saved has no column, but counts in the length."""
        saved = self.saved()
        return _tf_idf(saved, self.posts_by_user - np.diff(saved.indptr))

    def tag_profiles(self, owner: str = "user") -> csr_array:
        """Users, or items, by tags, as tf-idf."""
        shape = len(self.users if owner == "user" else self.bookmarks), len(self.tags)
        owned = sql(f'SELECT "{owner}" AS owner, tag FROM t WHERE owner >= 0', t=self.assignments)
        return _tf_idf(count_matrix(owned, "owner", "tag", shape))


def read_saves(coded: Coded, titles: Rows | None, *, max_assignments: int, seed: int) -> Saves:
    """Posts without times all stand at one instant."""
    users = coded.user_codes.pl().sort("code")["user_id"].rechunk()
    shared = sql("FROM codes WHERE users > 1", codes=coded.bookmark_codes)
    bookmarks = Names(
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
        most = largest_cap_within(sizes["size"].to_numpy(), max_assignments)
        drawn = f"""SELECT {columns}, tag_code AS tag FROM uses JOIN sizes USING (user_code)
            WHERE hash(hash(user_code, bookmark_code, {seed})) / 2 ** 64 * size <= {most}"""
        assignments = spill(sql(drawn, uses=coded.coded_tags, sizes=sizes))
        note = f"Users with over {most:,} tag assignments are described by a sample of about that many."
    tags = Names(sql("SELECT code, tag AS name FROM codes", codes=coded.tag_codes))
    return Saves(
        users, tags, bookmarks, sql(f"SELECT {columns} FROM t", t=coded.coded_posts), assignments, note
    )


def _tf_idf(counts: csr_array, alone: Array | int = 0) -> csr_array:
    # Empty rows do not count, so that a split knows nothing of what lies outside it.
    owners = np.count_nonzero(np.diff(counts.indptr) + alone)
    rarity = np.log1p(owners / np.maximum(column_sizes(counts), 1)).astype(np.float32)
    counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
    return unit_rows(counts, (alone + _SHRINKAGE) * np.log1p(owners) ** 2)
