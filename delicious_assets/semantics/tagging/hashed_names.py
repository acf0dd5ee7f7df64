"""This module numbers names, and finds their numbers as quickly for one name as for a million."""

import numpy as np
import polars as pl

from delicious_assets.compute.kernels import Array


def hashes_of(names: pl.Series) -> Array:
    """Return the names' 64-bit hashes, which stand for them wherever they are only compared."""
    return names.hash().to_numpy(writable=True)


class HashedNames:
    """This vocabulary numbers distinct names in the order of their hashes."""

    def __init__(self, names: pl.Series) -> None:
        self.hashes, first = np.unique(hashes_of(names), return_index=True)
        self.names = names.gather(first)

    def __len__(self) -> int:
        return len(self.hashes)

    def codes(self, names: pl.Series | Array) -> Array:
        """Return the number of each name, or of each name's hash, or -1 if it is outside the vocabulary."""
        if not len(self):
            return np.full(len(names), -1, np.int32)
        hashes = hashes_of(names) if isinstance(names, pl.Series) else names
        places = np.minimum(self.hashes.searchsorted(hashes), len(self) - 1)
        return np.where(self.hashes[places] == hashes, places, -1).astype(np.int32)
