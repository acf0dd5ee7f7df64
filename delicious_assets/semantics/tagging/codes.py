"""Names as the columns of sparse matrices."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.sparse import Array, csr_from_pairs


class Codes:
    """In alphabetical order, so that no sum depends on which requests come together."""

    def __init__(self, names: pl.Series) -> None:
        self.names = names.drop_nulls().unique().sort()

    def __len__(self) -> int:
        return len(self.names)

    def of(self, names: pl.Series) -> Array:
        """-1 for an unknown name."""
        return (
            names.cast(pl.Enum(self.names), strict=False)
            .to_physical()
            .cast(pl.Int32)
            .fill_null(-1)
            .to_numpy()
        )

    def each(self, names: pl.Series) -> csr_array:
        """A row for each name."""
        return self._marked(np.arange(len(names)), names, len(names))

    def lists(self, lists: pl.Series) -> csr_array:
        """A row for each list of names."""
        flat = lists.to_frame("name").with_row_index("row").explode("name")
        return self._marked(flat["row"].to_numpy(), flat["name"], len(lists))

    def _marked(self, rows: Array, names: pl.Series, height: int) -> csr_array:
        codes = self.of(names)
        return csr_from_pairs(rows[codes >= 0], codes[codes >= 0], (height, len(self)))
