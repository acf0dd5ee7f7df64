"""Converts between CSR matrices and columns of lists, which is how a table stores a matrix."""

import numpy as np
import polars as pl
import pyarrow as pa
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array


def row_lists(rows: csr_array, values: Array | pl.Series) -> pl.Series:
    """Return a list for each row of a matrix, from `values`, which has one value for each stored entry."""
    # Given a NumPy array, PyArrow would import pandas.
    starts = pl.Series(rows.indptr, dtype=pl.Int64).to_arrow()
    return pl.Series(pa.LargeListArray.from_arrays(starts, pl.Series(values).to_arrow()))


def csr_from_lists(lists: pl.Series, columns: Array, width: int, values: Array | None = None) -> csr_array:
    """Return a float32 matrix with a row for each list, and an entry for each of the lists' items.

    `columns` and `values` are in the order of the items. Values default to one.
    """
    starts = np.append(0, lists.list.len().to_numpy().cumsum()).astype(np.int32)
    values = np.ones(len(columns), np.float32) if values is None else np.require(values, np.float32, "W")
    return csr_array((values, np.require(columns, np.int32, "W"), starts), shape=(len(lists), width))
