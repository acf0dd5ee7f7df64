"""Writes the reasons for suggestions as sentences, for a block of users at a time."""

from collections.abc import Callable

import numpy as np
import polars as pl

from delicious_assets.compute import engine
from delicious_assets.compute.engine import Query, Rows, spill, sql, union
from delicious_assets.compute.kernels import Array
from delicious_assets.compute.placeholders import readable_sql

ITEMS_PER_REASON = 3
"""The most bookmarks, or tags, that a reason names."""

_MAX_NAME_LENGTH = 60
# A row takes this much memory, with its reason and the names that go into it.
_BYTES_PER_ROW = 1000


def titles_or_none(titles: Rows | None) -> Query:
    """Return the bookmark and title columns of `titles`, with no rows if it is None."""
    if titles is None:
        return sql("SELECT '' AS bookmark, '' AS title WHERE false")
    return sql("SELECT bookmark::VARCHAR AS bookmark, title::VARCHAR AS title FROM t", t=titles)


def label_sql(name: str = f"coalesce(title, {readable_sql()})") -> str:
    """Return SQL that quotes a name for a reason, and shortens a long one. By default it is a bookmark's."""
    short = f"if(length({name}) > {_MAX_NAME_LENGTH}, left({name}, {_MAX_NAME_LENGTH - 1}) || '…', {name})"
    return f"'“' || {short} || '”'"


def join_labels(labels: pl.Series, positions: Array) -> pl.Expr:
    """Return an expression that joins, with commas, the labels at each row of `positions`.

    The padding -1 is skipped, and a row without any label gives null.
    """
    columns = [pl.lit(labels.gather(pl.Series(column).replace(-1, None))) for column in positions.T]
    return pl.when(columns[0].is_not_null()).then(pl.concat_str(columns, separator=", ", ignore_nulls=True))


def join_clauses(*clauses: pl.Expr) -> pl.Expr:
    """Join the clauses that are not null with semicolons, and add a capital letter and a full stop."""
    text = pl.concat_str(clauses, separator="; ", ignore_nulls=True)
    return text.str.head(1).str.to_uppercase() + text.str.slice(1) + "."


def build_user_rows(users: Array, rows_per_user: int, find_rows: Callable[[Array], pl.DataFrame]) -> Query:
    """Return the rows that `find_rows` gives for these users.

    The rows go to disk a block of users at a time, so that their text never fills the memory.
    """

    def build_range(positions: range) -> Query:
        """Find and spill the rows of one range of the users."""
        size = len(positions) * rows_per_user * _BYTES_PER_ROW
        blocks = np.array_split(users[positions], min(len(positions), 1 + size // engine.block_bytes()))
        return union(spill(find_rows(block)) for block in blocks)

    return engine.compute_in_ranges(build_range, len(users))
