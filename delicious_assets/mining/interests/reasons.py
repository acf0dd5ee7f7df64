"""Writes the reasons for suggestions as sentences, for a block of users at a time."""

from collections.abc import Callable

import numpy as np
import polars as pl

from delicious_assets.compute import engine
from delicious_assets.compute.engine import Query, spill, union
from delicious_assets.compute.kernels import thread_imap
from delicious_assets.compute.placeholders import NO_TEXT, PLACEHOLDER_PREFIX
from delicious_assets.compute.sparse import Array
from delicious_assets.mining.interests.names import NameTable
from delicious_assets.mining.interests.nearest import split_into_batches

ITEMS_PER_REASON = 3
"""The most bookmarks, or tags, that a reason names."""

_MAX_NAME_LENGTH = 60
# A row takes this much memory, with its reason and the names that go into it.
_BYTES_PER_ROW = 1000


def join_quoted_names(codes: pl.Series, names: NameTable) -> pl.Expr:
    """Return an expression that turns each array of codes into quoted names with commas between.

    A title is preferred to a name, long ones are shortened, and the padding code -1 is skipped.
    """
    flat = pl.Series(codes.to_numpy().ravel())
    found, name = names.look_up(flat), pl.col("name")
    if "title" in found.columns:
        name = pl.coalesce(
            "title", pl.when(name.str.starts_with(PLACEHOLDER_PREFIX)).then(pl.lit(NO_TEXT)), name
        )
    short = (
        pl.when(name.str.len_chars() > _MAX_NAME_LENGTH)
        .then(name.str.head(_MAX_NAME_LENGTH - 1) + "…")
        .otherwise(name)
    )
    quoted = found.select(pl.format("“{}”", short)).to_series()
    width = codes.to_numpy().shape[1]
    columns = [pl.lit(quoted.gather_every(width, offset)) for offset in range(width)]
    return pl.concat_str(columns, separator=", ", ignore_nulls=True)


def join_clauses(*clauses: pl.Expr) -> pl.Expr:
    """Join the clauses that are not null with semicolons, and add a capital letter and a full stop."""
    text = pl.concat_str(clauses, separator="; ", ignore_nulls=True)
    return text.str.head(1).str.to_uppercase() + text.str.slice(1) + "."


def build_user_rows(
    user_count: int,
    rows_per_user: int,
    find_rows: Callable[[Array], pl.DataFrame],
    decode: Callable[[pl.DataFrame], pl.DataFrame],
) -> Query:
    """Return every user's rows, found in codes by `find_rows` and turned into text by `decode`.

    The rows go to disk a block of users at a time, so that their text never fills the memory.
    """

    def build_range(users: range) -> Query:
        """Find, decode and spill the rows of one range of user codes."""
        blocks = min(len(users), 1 + len(users) * rows_per_user * _BYTES_PER_ROW // engine.block_bytes())
        return union(
            spill(decode(pl.concat(thread_imap(find_rows, split_into_batches(block)))))
            for block in np.array_split(np.array(users), blocks)
        )

    return engine.compute_in_ranges(build_range, user_count)
