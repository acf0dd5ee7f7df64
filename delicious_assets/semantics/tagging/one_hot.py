"""This module one-hot encodes names as the rows of sparse matrices."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.sparse import Array, csr_from_pairs


class OneHotEncoder:
    """An encoder gives each name of a fixed vocabulary a matrix column, and ignores all other names.

    Columns are in alphabetical order, so that no sum depends on which requests share a batch.
    """

    def __init__(self, names: pl.Series) -> None:
        self.names = names.drop_nulls().unique().sort()

    def __len__(self) -> int:
        return len(self.names)

    def columns(self, names: pl.Series) -> Array:
        """Return each name's column, or -1 for a name outside the vocabulary."""
        return (
            names.cast(pl.Enum(self.names), strict=False)
            .to_physical()
            .cast(pl.Int32)
            .fill_null(-1)
            .to_numpy()
        )

    def one_hot(self, names: pl.Series) -> csr_array:
        """Return a matrix with a row for each name and a 1 in its column. Unknown names get empty rows."""
        return self._count_matrix(np.arange(len(names)), names, len(names))

    def multi_hot(self, lists: pl.Series) -> csr_array:
        """Return a matrix with a row for each list and a 1 in the column of each known name in it."""
        flat = lists.to_frame("name").with_row_index("row").explode("name")
        return self._count_matrix(flat["row"].to_numpy(), flat["name"], len(lists))

    def _count_matrix(self, rows: Array, names: pl.Series, height: int) -> csr_array:
        """Return a matrix of `height` rows that counts each (row, name) pair whose name is known."""
        codes = self.columns(names)
        return csr_from_pairs(rows[codes >= 0], codes[codes >= 0], (height, len(self)))
