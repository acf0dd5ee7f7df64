"""Posts as one small index a month: who saved each bookmark that more than one user saved."""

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
Lists: TypeAlias = tuple[Integers, Codes]
"""List i is `items[starts[i] : starts[i + 1]]`, in rising order."""
Result = TypeVar("Result")

_SWEPT_SHARE = 0.1
_SWEEPER_TIMES = 5


@dataclass(frozen=True, eq=False)
class Month:
    """Users are numbered from 0 in the order of their ids; bookmarks from the least saved to the most."""

    name: str
    users: pl.Series
    """Each user's id."""
    posts: Integers
    """Each user's number of posts, unshared bookmarks included."""
    saved: Lists
    """The shared bookmarks of each user."""

    @cached_property
    def popularity(self) -> Integers:
        return np.bincount(self.saved[1])

    @cached_property
    def savers(self) -> Lists:
        """The users of each shared bookmark."""
        from scipy.sparse import csr_array

        starts, bookmarks = self.saved
        shape = len(self.users), len(self.popularity)
        by_bookmark = csr_array((np.ones(len(bookmarks), np.bool_), bookmarks, starts), shape=shape).tocsc()
        return by_bookmark.indptr.astype(np.int64), by_bookmark.indices.astype(np.int32)

    def is_swept(self, a: Integers, b: Integers) -> Mask:
        """Whether the busier user of each pair sweeps the site, which says nothing about the quieter.

        The null model takes it to choose at random. A real one takes what is new, and so meets the
        users who are first to things more often than chance would have it.
        """
        bookmarks = self.posts.sum() - self.popularity.sum() + len(self.popularity)
        busier, quieter = np.maximum(self.posts[a], self.posts[b]), np.minimum(self.posts[a], self.posts[b])
        swept: Mask = (busier >= _SWEPT_SHARE * bookmarks) & (busier >= _SWEEPER_TIMES * quieter)
        return swept

    def uncrowded(self, crowd: int) -> int:
        """How many shared bookmarks have at most `crowd` savers. They come first."""
        return int(np.searchsorted(self.popularity, crowd, side="right"))


def map_months(task: Callable[[Month], Result], posts: Rows) -> Iterator[Result]:
    """Run a task on each month's index, in order."""
    saves = sql("SELECT month, user_id::VARCHAR AS user_id, bookmark FROM posts", posts=posts)
    return map_monthly_frames(lambda rows: task(_index(rows)), saves)


def _index(posts: pl.DataFrame) -> Month:
    from scipy.sparse import coo_array

    name = posts["month"][0]
    ids, user = encode_in_order(posts["user_id"])
    bookmark = encode(posts["bookmark"])

    # Only shared bookmarks are indexed, by their place in order of savers.
    savers = np.bincount(bookmark)
    shared = np.flatnonzero(savers > 1)
    place = np.zeros(len(savers), np.int32)
    place[shared[np.argsort(savers[shared])]] = np.arange(len(shared))
    is_shared = savers[bookmark] > 1
    cells = (user[is_shared], place[bookmark[is_shared]])
    by_user = coo_array((np.ones(len(cells[0]), np.bool_), cells), shape=(len(ids), len(shared))).tocsr()
    if by_user.nnz < len(cells[0]):
        raise InputError(f"A user has two posts of one bookmark in {name}. Keep one row for each.")
    return Month(
        name, ids, np.bincount(user), (by_user.indptr.astype(np.int64), by_user.indices.astype(np.int32))
    )
