"""Builds users-by-items count matrices of bounded size, with the rarest items first."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array
from delicious_assets.compute.sparse import largest_cap_within, with_values
from delicious_assets.compute.spilling import SpillBuffer, disk_backed_copy

_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class UsageMatrix:
    """How often each user used each item of one kind: bookmarks, tags or days.

    Columns run from the rarest item to the commonest. An item of one user alone links nobody, so it has no
    column, but it counts in `sizes` and `norms`.
    """

    items: Array
    """The code of each column's item."""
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


def usage_matrix(uses: SpillBuffer, user_count: int, *, max_entries: int) -> UsageMatrix:
    """Build a `UsageMatrix` from distinct entries with the columns row, item, uses and perhaps day."""
    sizes = np.sum([np.bincount(part["row"].to_numpy(), minlength=user_count) for part in uses], axis=0)
    cap = largest_cap_within(sizes, max_entries) if sizes.sum() > max_entries else None
    entries = pl.concat(_sample_busiest_users(part, sizes, cap) if cap else part for part in uses)
    rows, items, counts = (entries.drop_in_place(name).to_numpy() for name in ("row", "item", "uses"))
    kept = np.bincount(rows, minlength=user_count) if cap else sizes
    norms = np.sqrt(np.bincount(rows, np.square(counts, dtype=np.float64), user_count))

    users = np.bincount(items)
    shared = np.flatnonzero(users > 1)
    shared = shared[np.argsort(users[shared], kind="stable")]
    column_of_item = np.full(len(users), -1, np.int32)
    column_of_item[shared] = np.arange(len(shared))
    columns = column_of_item[items]
    positions = np.flatnonzero(columns >= 0).astype(np.int32)
    # The matrix holds each entry's position, so that SciPy's sort orders the counts and the times alike.
    order = csr_array((positions, (rows[positions], columns[positions])), shape=(user_count, len(shared)))
    order.indices = disk_backed_copy(order.indices)
    times = entries["day"].to_numpy()[order.data] if "day" in entries.columns else np.empty(0, np.float32)
    return UsageMatrix(
        items=shared,
        counts=with_values(order, disk_backed_copy(counts[order.data])),
        times=disk_backed_copy(times),
        users=users[shared],
        sizes=sizes.astype(np.float32),
        kept=kept.astype(np.float32),
        norms=norms.astype(np.float32),
    )


def _sample_busiest_users(entries: pl.DataFrame, sizes: Array, cap: int) -> pl.DataFrame:
    """Sample each user's entries down to about `cap`, favouring the items that they use most.

    Items are drawn by a multiplicative hash, so two users who are both cut down keep the same ones.
    """
    rows, items, uses = (entries[name].to_numpy() for name in ("row", "item", "uses"))
    return entries.filter(items * _GOLDEN_RATIO % 1 * sizes[rows] <= cap * np.sqrt(uses))
