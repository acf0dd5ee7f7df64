"""Describes the users who are to get suggestions, in the numbering of a model."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.common.codes.counting import count_matrix
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import Array
from delicious_assets.compute.sparse import csr_from_pairs, top_k_per_row
from delicious_assets.mining.interests.saves import Saves
from delicious_assets.mining.recommendations.model import LATEST_POSTS, ModelCodes, ModelNames


class Histories(NamedTuple):
    """What some users saved, how they tagged, and whom they follow, with a row for each user."""

    voters: Array
    """Each user's own position among the model's voters, or -1."""
    ticks: csr_array
    """When they saved each of the model's bookmarks."""
    tags: csr_array
    """How often they used each of the model's tags in their latest posts."""
    follows: csr_array
    """Which of the model's voters they follow."""

    def take(self, rows: Array) -> "Histories":
        """Return the histories of some of the users."""
        return Histories(*(part[rows] for part in self))


def coded_histories(saves: Saves, follows: Rows | None, users: Array, codes: ModelCodes) -> Histories:
    """Return the histories of the users with these codes, each of whom has a post."""
    ticks = saves.ticks[users]
    latest = top_k_per_row(ticks, LATEST_POSTS)
    since = pl.DataFrame({"user": users, "since": np.minimum.reduceat(latest.data, latest.indptr[:-1])})
    uses = sql(
        'SELECT position, tag FROM uses JOIN since USING ("user") WHERE tick >= since',
        uses=saves.assignments,
        since=since.cast(pl.Int32).with_row_index("position"),
    )
    tags = count_matrix(uses, "position", "tag", (len(users), saves.tag_count))
    voters = np.full(len(saves.users), -1)
    voters[codes.users] = np.arange(len(codes.users))
    followed = saves.follow_matrix(follows)[users][:, codes.users]
    return Histories(voters[users], ticks[:, codes.bookmarks], tags[:, codes.tags], followed)


class HistoryEncoder:
    """Turns one user's posts, given by name, into the history that `coded_histories` gives."""

    def __init__(self, names: ModelNames, follows: Rows) -> None:
        self._follows = sql("SELECT fan_id, user_id FROM t", t=follows).pl().sort("fan_id").rechunk()
        self._users, self._bookmarks, self._tags = (
            {name: position for position, name in enumerate(column.to_list())}
            for column in (names.users, names.bookmarks["bookmark"], names.tags["tag"])
        )

    def encode(self, user: str, posts: pl.DataFrame) -> Histories:
        """Return the history of a user whose `posts` have the columns bookmark, tick and tags."""
        ticks = posts["tick"].to_numpy()
        since = np.sort(ticks)[-LATEST_POSTS:].min(initial=np.iinfo(np.int32).max)
        bookmarks = _positions(posts["bookmark"], self._bookmarks)
        known = np.flatnonzero(bookmarks >= 0)
        saved = ticks[known], (np.zeros(len(known), np.int32), bookmarks[known])
        first, end = (self._follows["fan_id"].search_sorted(user, side) for side in ("left", "right"))
        return Histories(
            np.array([self._users.get(user, -1)]),
            csr_array(saved, shape=(1, len(self._bookmarks))),
            _count_row(posts["tags"].filter(ticks >= since).explode(empty_as_null=False), self._tags),
            _count_row(self._follows["user_id"][first:end], self._users),
        )


def _positions(names: pl.Series, known: dict[str, int]) -> Array:
    """Return each name's position, or -1 if it is not known."""
    return np.array([known.get(name, -1) for name in names.to_list()], np.int32)


def _count_row(names: pl.Series, known: dict[str, int]) -> csr_array:
    """Return a matrix of one row that counts each known name."""
    columns = _positions(names, known)
    columns = columns[columns >= 0]
    return csr_from_pairs(0 * columns, columns, (1, len(known)))
