"""From names to their codes through 64-bit keys, which takes under half the time of joining on text."""

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array

_SALTS = ("", "1", "2", "3")


class CodeBook:
    """`rows` hold every name that will be asked for, in `column`, and a `code` from 0 for each.

    Should two of them share a key, all get other keys, so no two names are ever taken for one.
    """

    def __init__(self, rows: Rows, column: str) -> None:
        for self._salt in _SALTS:
            keyed = sql(f"SELECT code, {self.key(column)} AS key FROM t", t=rows).pl()
            self._keys = np.empty(len(keyed), np.uint64)
            self._keys[keyed["code"].to_numpy()] = keyed["key"].to_numpy()
            self._slots = np.full(2 * len(keyed) + 1, -1, np.int32)
            if _fill(self._keys, self._slots):
                return
        raise ValueError(f"A {column} has more than one code.")

    def __len__(self) -> int:
        return len(self._keys)

    def key(self, name: str) -> str:
        """SQL for the key of a name."""
        return f"hash('{self._salt}' || {name})" if self._salt else f"hash({name}::VARCHAR)"

    def codes(self, keys: pl.Series) -> Array:
        codes = np.empty(len(keys), np.int32)
        _find(self._keys, self._slots, np.require(keys.to_numpy(), np.uint64, ("C", "W")), codes)
        if codes.min(initial=0) < 0:
            raise ValueError(f"A name in {keys.name} has no code.")
        return codes


def encode(values: pl.Series) -> Array:
    """For values in memory: equal ones get equal numbers, from 0 up and in no particular order."""
    # Arrow's own way to NumPy imports pandas, if that is installed.
    return pl.Series(values.to_arrow().dictionary_encode().indices).to_numpy()


def encode_in_order(values: pl.Series) -> tuple[pl.Series, Array]:
    """Return the distinct values in sorted order, and each value's position among them."""
    encoded = values.to_arrow().dictionary_encode()
    distinct = pl.Series(values.name, encoded.dictionary)
    places = (distinct.rank("ordinal") - 1).cast(pl.Int32).to_numpy()
    return distinct.sort(), places[pl.Series(encoded.indices).to_numpy()]


@kernel(inline="always")
def _slot(keys: Array, slots: Array, key: np.uint64) -> np.uint64:
    """Where the key is, or else the free slot where it belongs."""
    size = np.uint64(len(slots))
    slot = (key >> np.uint64(32)) * size >> np.uint64(32)
    while slots[slot] >= 0 and keys[np.uint32(slots[slot])] != key:
        slot = slot + np.uint64(1) if slot + np.uint64(1) < size else np.uint64(0)
    return slot


@kernel()
def _fill(keys: Array, slots: Array) -> bool:
    """False if two keys are equal."""
    for code in range(len(keys)):
        slot = _slot(keys, slots, keys[code])
        if slots[slot] >= 0:
            return False
        slots[slot] = code
    return True


@kernel()
def _find(keys: Array, slots: Array, wanted: Array, codes: Array) -> None:
    for place in range(len(wanted)):
        codes[place] = slots[_slot(keys, slots, wanted[place])]
