"""Posts as one small index a month: who saved each bookmark that more than one user saved."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from delicious_assets.engine import Rows, block_bytes, literal, sql
from delicious_assets.errors import InputError
from delicious_assets.mining.threads import thread_map

Codes: TypeAlias = NDArray[np.int32]
Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Lists: TypeAlias = tuple[Integers, Codes]
"""List i is `items[starts[i] : starts[i + 1]]`, in rising order."""
Result = TypeVar("Result")

_BYTES_PER_POST = 64


@dataclass(frozen=True, eq=False)
class Month:
    """Users are numbered from 0 in the order of their ids; bookmarks from the least saved to the most."""

    name: str
    users: Codes
    """The code that each of the month's users has in the whole study."""
    posts: Integers
    """Each user's number of posts, unshared bookmarks included."""
    savers: Lists
    """The users of each shared bookmark."""
    saved: Lists
    """The shared bookmarks of each user."""

    @property
    def popularity(self) -> Integers:
        return np.diff(self.savers[0])

    def uncrowded(self, crowd: int) -> int:
        """How many shared bookmarks have at most `crowd` savers. They come first."""
        return int(np.searchsorted(self.popularity, crowd, side="right"))


def user_histories(posts: Rows) -> pl.DataFrame:
    """user_id, code (the row number), and the first and last month with a post, counted from year 0."""
    return sql(
        """
        SELECT user_id, (row_number() OVER (ORDER BY user_id) - 1)::INTEGER AS code,
            12 * first[:4]::INTEGER + first[6:]::INTEGER AS first,
            12 * last[:4]::INTEGER + last[6:]::INTEGER AS last
        FROM (SELECT user_id, min(month) AS first, max(month) AS last FROM posts GROUP BY user_id)
        ORDER BY code
        """,
        posts=posts,
    ).pl()


def map_months(task: Callable[[Month], Result], posts: Rows, users: pl.DataFrame) -> Iterator[Result]:
    """Run a task on each month with a shared bookmark, in order, holding a few months at a time."""
    for first, last in _batches(posts):
        coded = sql(
            f"""
            SELECT month, bookmark, code FROM posts JOIN users USING (user_id)
            WHERE month BETWEEN {literal(first)} AND {literal(last)}
            """,
            posts=posts,
            users=users.select("user_id", "code"),
        )
        activity = sql("SELECT month, code, count(*) AS posts FROM coded GROUP BY ALL", coded=coded)
        shared = sql(
            "SELECT month, list(code) AS codes FROM coded GROUP BY month, bookmark HAVING count(*) > 1",
            coded=coded,
        )
        active = activity.pl().partition_by("month", as_dict=True)
        parts = sorted(shared.pl().partition_by("month", as_dict=True).items())
        months = [(key[0], active[key], rows["codes"]) for key, rows in parts]
        yield from thread_map(lambda month: task(_index(*month)), months)


def _batches(posts: Rows) -> Iterator[tuple[str, str]]:
    sizes = sql("SELECT month, count(*) AS posts FROM posts GROUP BY month ORDER BY month", posts=posts).pl()
    batch = pl.col("posts").cum_sum() // max(block_bytes() // _BYTES_PER_POST, 1)
    ends = sizes.group_by(batch, maintain_order=True).agg(first=pl.first("month"), last=pl.last("month"))
    return ends.select("first", "last").iter_rows()


def _index(name: str, activity: pl.DataFrame, codes: pl.Series) -> Month:
    from scipy.sparse import csr_array

    order = np.argsort(activity["code"].to_numpy())
    users = activity["code"].to_numpy()[order]
    place = np.empty(users[-1] + 1, np.int32)
    place[users] = np.arange(len(users))
    popularity = codes.list.len().to_numpy()
    savers = place[codes.explode().to_numpy()]
    starts = np.concatenate([[0], np.cumsum(popularity, dtype=np.int64)])
    matrix = csr_array((np.ones(len(savers), np.bool_), savers, starts), shape=(len(codes), len(users)))
    # Each transposition leaves the lists sorted.
    by_user = matrix[np.argsort(popularity)].tocsc()
    if not by_user.has_canonical_format:
        raise InputError(f"A user has two posts of one bookmark in {name}. Keep one row for each.")
    by_bookmark = by_user.tocsr()
    return Month(
        name,
        users,
        activity["posts"].to_numpy()[order],
        savers=(by_bookmark.indptr.astype(np.int64), by_bookmark.indices.astype(np.int32)),
        saved=(by_user.indptr.astype(np.int64), by_user.indices.astype(np.int32)),
    )
