"""Who used what, as a sparse matrix of bounded size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.sparse import Array, largest_cap_within
from delicious_assets.compute.spilling import disk_backed_copy


@dataclass(frozen=True)
class Profile:
    """Who used which items (bookmarks, tags, days or friends) how often.

    Columns run from the rarest item to the commonest. An item of one user alone links nobody, so it has no
    column, but it counts in `sizes` and `norms`.
    """

    names: pl.Series
    counts: csr_array
    times: Array
    """When, in days, for each entry of `counts`; empty where that is not known."""
    users: Array
    """For each item, how many users have it."""
    sizes: Array
    """For each user, how many items they have."""
    kept: Array
    """The same, after any thinning to `max_entries`."""
    norms: Array
    """For each user, the Euclidean length of their counts."""

    @cached_property
    def rarity(self) -> Array:
        return 1 / self.users

    @property
    def is_thinned(self) -> bool:
        return bool((self.kept < self.sizes).any())


def read_profile(
    uses: Rows, codes: pl.DataFrame, *, max_entries: int, names: Rows | None = None, is_timed: bool = False
) -> Profile:
    """Encode rows of (user_code, item, uses, and day if timed). Items are integers, with `names` or without.

    `codes` gives each user's `code` from zero.
    """
    sizes, norms = _totals(uses, codes)
    kept = sizes
    if sizes.sum() > max_entries:
        uses = _thin(uses, codes.with_columns(size=sizes), max_entries)
        kept, norms = _totals(uses, codes)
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
    return Profile(
        names=named["name"].rechunk(),
        counts=csr_array((values, places, starts.astype(np.int32)), shape=(len(codes), len(named))),
        times=disk_backed_copy(entries["day"].to_numpy()) if is_timed else np.empty(0, np.float32),
        users=named["users"].to_numpy(),
        sizes=sizes,
        kept=kept,
        norms=norms,
    )


def _totals(uses: Rows, codes: pl.DataFrame) -> tuple[Array, Array]:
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


def _thin(uses: Rows, users: pl.DataFrame, max_entries: int) -> Query:
    """Cut the busiest users down to one common allowance, favouring the items that they use most.

    Items are drawn by their hash, so two users who are both cut down keep the same ones.
    """
    allowance = largest_cap_within(users["size"].to_numpy(), max_entries)
    return spill(
        sql(
            f"""SELECT uses.* FROM uses JOIN users USING (user_code)
                WHERE hash(item) / 2 ** 64 * size <= {allowance} * sqrt(uses.uses)""",
            uses=uses,
            users=users,
        )
    )
