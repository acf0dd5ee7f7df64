"""Reasons in words, and rows that hold them without filling the memory."""

from collections.abc import Callable

import numpy as np
import polars as pl

from delicious_assets.compute import engine
from delicious_assets.compute.engine import Query, spill, union
from delicious_assets.compute.kernels import thread_imap
from delicious_assets.compute.sparse import Array
from delicious_assets.mining.interests.names import Names
from delicious_assets.mining.interests.nearest import batches

NAMED = 3
"""Bookmarks, or tags, that a reason names."""

_LETTERS = 60
# A row with its reason, and the names that go into it.
_ROW_BYTES = 1000


def listed(codes: pl.Series, names: Names) -> pl.Expr:
    """The quoted titles, or else names, of each array of codes, with commas between. -1 is padding."""
    flat = pl.Series(codes.to_numpy().ravel())
    name = pl.coalesce(pl.col("^title$"), "name")
    short = pl.when(name.str.len_chars() > _LETTERS).then(name.str.head(_LETTERS - 1) + "…").otherwise(name)
    quoted = names.of(flat).select(pl.format("“{}”", short)).to_series()
    width = codes.to_numpy().shape[1]
    places = [pl.lit(quoted.gather_every(width, place)) for place in range(width)]
    return pl.concat_str(places, separator=", ", ignore_nulls=True)


def sentence(*clauses: pl.Expr) -> pl.Expr:
    """Those of the clauses that are not null."""
    text = pl.concat_str(clauses, separator="; ", ignore_nulls=True)
    return text.str.head(1).str.to_uppercase() + text.str.slice(1) + "."


def in_words(
    users: int,
    rows_each: int,
    coded: Callable[[Array], pl.DataFrame],
    worded: Callable[[pl.DataFrame], pl.DataFrame],
) -> Query:
    """Every user's rows. They are found as codes, worded, and sent to disk a block at a time."""

    def of_range(some: range) -> Query:
        blocks = min(len(some), 1 + len(some) * rows_each * _ROW_BYTES // engine.block_bytes())
        return union(
            spill(worded(pl.concat(thread_imap(coded, batches(block)))))
            for block in np.array_split(np.array(some), blocks)
        )

    return engine.compute_in_ranges(of_range, users)
