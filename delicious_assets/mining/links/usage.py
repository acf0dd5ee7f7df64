"""Builds users-by-items count matrices of bounded size, with the rarest items first."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.sparse import Array, largest_cap_within
from delicious_assets.compute.spilling import disk_backed_copy


@dataclass(frozen=True)
class UsageMatrix:
    """How often each user used each item of one kind: bookmarks, tags or days.

    Columns run from the rarest item to the commonest. An item of one user alone links nobody, so it has no
    column, but it counts in `sizes` and `norms`.
    """

    names: pl.Series
    counts: csr_array
    times: Array
    """The time in days of each entry of `counts`, or an empty array if times were not read."""
    users: Array
    """For each item, how many users have it."""
    sizes: Array
    """For each user, how many items they have."""
    kept: Array
    """For each user, how many items remain after any sampling down to `max_entries`."""
    norms: Array
    """For each user, the Euclidean length of their counts."""

    @cached_property
    def rarity(self) -> Array:
        """Return one over each item's number of users."""
        return 1 / self.users

    @property
    def is_sampled(self) -> bool:
        """Return whether any user's items were sampled to stay within `max_entries`."""
        return bool((self.kept < self.sizes).any())


def read_usage_matrix(
    uses: Rows, codes: pl.DataFrame, *, max_entries: int, names: Rows | None = None, is_timed: bool = False
) -> UsageMatrix:
    """Build a `UsageMatrix` from rows of user_code, item, uses and, if `is_timed`, day.

    `codes` maps each user_code to its matrix row, `code`. Items are integers, which `names` may map to text.
    """
    sizes, norms = _sizes_and_norms(uses, codes)
    kept = sizes
    if sizes.sum() > max_entries:
        uses = _sample_busiest_users(uses, codes.with_columns(size=sizes), max_entries)
        kept, norms = _sizes_and_norms(uses, codes)
    items = spill(
        sql(
            """SELECT item, users, (row_number() OVER (ORDER BY users, item) - 1)::INTEGER AS place
               FROM (SELECT item, count(*) AS users FROM uses GROUP BY item HAVING users > 1)""",
            uses=uses,
        )
    )
    entries = sql(
        f"""SELECT code, place, uses::FLOAT AS uses {", day::FLOAT AS day" if is_timed else ""}
            FROM uses JOIN items USING (item) JOIN codes USING (user_code) ORDER BY code, place""",
        uses=uses,
        items=items,
        codes=codes,
    ).pl()
    named = sql(
        "SELECT name, users FROM items JOIN names n(item, name) USING (item) ORDER BY place",
        items=items,
        names=sql("SELECT item, item FROM items", items=items) if names is None else names,
    ).pl()
    starts = np.searchsorted(entries["code"].to_numpy(), np.arange(len(codes) + 1, dtype=np.int32))
    values, places = (
        disk_backed_copy(entries.drop_in_place(column).to_numpy()) for column in ("uses", "place")
    )
    return UsageMatrix(
        names=named["name"].rechunk(),
        counts=csr_array((values, places, starts.astype(np.int32)), shape=(len(codes), len(named))),
        times=disk_backed_copy(entries["day"].to_numpy()) if is_timed else np.empty(0, np.float32),
        users=named["users"].to_numpy(),
        sizes=sizes,
        kept=kept,
        norms=norms,
    )


def _sizes_and_norms(uses: Rows, codes: pl.DataFrame) -> tuple[Array, Array]:
    """Return each user's number of items, and the Euclidean length of their counts."""
    totals = sql(
        """SELECT coalesce(size, 0) AS size, sqrt(coalesce(squares, 0)) AS norm
           FROM codes LEFT JOIN (
               SELECT user_code, count(*) AS size, sum(uses::BIGINT * uses::BIGINT) AS squares
               FROM uses GROUP BY ALL
           ) USING (user_code) ORDER BY code""",
        uses=uses,
        codes=codes,
    ).pl()
    return totals["size"].to_numpy(), totals["norm"].to_numpy()


def _sample_busiest_users(uses: Rows, users: pl.DataFrame, max_entries: int) -> Query:
    """Sample the busiest users' rows down to one common cap, favouring the items that they use most.

    Items are drawn by their hash, so two users who are both cut down keep the same ones.
    """
    cap = largest_cap_within(users["size"].to_numpy(), max_entries)
    return spill(
        sql(
            f"""SELECT uses.* FROM uses JOIN users USING (user_code)
                WHERE hash(item) / 2 ** 64 * size <= {cap} * sqrt(uses.uses)""",
            uses=uses,
            users=users,
        )
    )
