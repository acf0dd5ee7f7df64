"""This module builds one index per month of who saved each shared bookmark (one with several savers)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from delicious_assets.compute.codes import encode, encode_in_order
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.months import map_monthly_frames
from delicious_assets.errors import InputError

Codes: TypeAlias = NDArray[np.int32]
Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
CsrLists: TypeAlias = tuple[Integers, Codes]
"""This is (starts, items) in compressed sparse row form: list i is `items[starts[i] : starts[i + 1]]`."""
Result = TypeVar("Result")

# An aggregator saves this fraction of a month's bookmarks, and this many times as many as the other user.
_AGGREGATOR_FRACTION = 0.1
_AGGREGATOR_RATIO = 5


@dataclass(frozen=True, eq=False)
class MonthIndex:
    """A month's index is a sparse matrix of its users by its shared bookmarks.

    Users are numbered from 0 in the order of their ids, and bookmarks from the least saved to the most.
    """

    name: str
    users: pl.Series
    """This is each user's id."""
    posts: Integers
    """This is each user's number of posts, unshared bookmarks included."""
    saved: CsrLists
    """This lists each user's shared bookmarks, in rising order."""

    @cached_property
    def popularity(self) -> Integers:
        """Count the savers of each shared bookmark."""
        return np.bincount(self.saved[1])

    @cached_property
    def savers(self) -> CsrLists:
        """List the users who saved each shared bookmark, in rising order. This is `saved` transposed."""
        from scipy.sparse import csr_array

        starts, bookmarks = self.saved
        shape = len(self.users), len(self.popularity)
        by_bookmark = csr_array((np.ones(len(bookmarks), np.bool_), bookmarks, starts), shape=shape).tocsc()
        return by_bookmark.indptr.astype(np.int64), by_bookmark.indices.astype(np.int32)

    def has_aggregator(self, a: Integers, b: Integers) -> Mask:
        """Tell for each pair whether its busier user is an aggregator, who saves much of the whole site.

        Such a pair's overlap says nothing about the quieter user. The null model assumes that the aggregator
        chooses at random, but a real one saves what is new, and so overlaps with early savers more than
        chance predicts.
        """
        bookmarks = self.posts.sum() - self.popularity.sum() + len(self.popularity)
        busier, quieter = np.maximum(self.posts[a], self.posts[b]), np.minimum(self.posts[a], self.posts[b])
        is_aggregator: Mask = (busier >= _AGGREGATOR_FRACTION * bookmarks) & (
            busier >= _AGGREGATOR_RATIO * quieter
        )
        return is_aggregator

    def count_uncrowded(self, crowd: int) -> int:
        """Count the shared bookmarks with at most `crowd` savers. They have the lowest numbers."""
        return int(np.searchsorted(self.popularity, crowd, side="right"))


def map_month_indexes(task: Callable[[MonthIndex], Result], posts: Rows) -> Iterator[Result]:
    """Build the index of each month of `posts`, and yield the result of `task` on it, in month order."""
    saves = sql("SELECT month, user_id::VARCHAR AS user_id, bookmark FROM posts", posts=posts)
    return map_monthly_frames(lambda rows: task(_build_index(rows)), saves)


def _build_index(posts: pl.DataFrame) -> MonthIndex:
    """Build the user-by-bookmark index of one month's posts. Refuse a user's duplicate of a bookmark."""
    from scipy.sparse import coo_array

    name = posts["month"][0]
    ids, user = encode_in_order(posts["user_id"])
    bookmark = encode(posts["bookmark"])

    # Only shared bookmarks are indexed, and they are renumbered from the fewest savers to the most.
    savers = np.bincount(bookmark)
    shared = np.flatnonzero(savers > 1)
    renumbered = np.zeros(len(savers), np.int32)
    renumbered[shared[np.argsort(savers[shared])]] = np.arange(len(shared))
    is_shared = savers[bookmark] > 1
    cells = (user[is_shared], renumbered[bookmark[is_shared]])
    by_user = coo_array((np.ones(len(cells[0]), np.bool_), cells), shape=(len(ids), len(shared))).tocsr()
    if by_user.nnz < len(cells[0]):
        raise InputError(f"A user has two posts of one bookmark in {name}. Keep one row for each.")
    return MonthIndex(
        name, ids, np.bincount(user), (by_user.indptr.astype(np.int64), by_user.indices.astype(np.int32))
    )
