"""This module numbers names, and finds their numbers as quickly for one name as for a million."""

import numpy as np
import polars as pl

from delicious_assets.compute.sparse import Array


class Vocabulary:
    """A vocabulary numbers distinct names in the order of their 64-bit hashes."""

    def __init__(self, names: pl.Series) -> None:
        distinct = names.drop_nulls().unique()
        self.names = distinct.gather(distinct.hash().arg_sort())
        self.hashes = self.names.hash().to_numpy()

    def __len__(self) -> int:
        return len(self.names)

    def codes(self, names: pl.Series) -> Array:
        """Return each name's number, or -1 for a name outside the vocabulary."""
        if not len(self):
            return np.full(len(names), -1, np.int32)
        hashes = names.hash().to_numpy()
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self) - 1)
        return np.where(self.hashes[places] == hashes, places, -1).astype(np.int32)
