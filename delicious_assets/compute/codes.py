"""Turns names into integer codes: by a study's code table (`CodeBook`), or locally (`encode`)."""

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import Array, kernel

_SALTS = ("", "1", "2", "3")


class CodeBook:
    """A hash table that looks up names' integer codes by their 64-bit hashes.

    This takes under half the time of joining on text. `rows` must hold every name that will be looked up, in
    `column`, with a `code` from 0. If two names' hashes collide, all are hashed again with another salt.
    """

    def __init__(self, rows: Rows, column: str) -> None:
        for self._salt in _SALTS:
            keyed = sql(f"SELECT code, {self.key(column)} AS key FROM t", t=rows).pl()
            self._hashes = np.empty(len(keyed), np.uint64)
            self._hashes[keyed["code"].to_numpy()] = keyed["key"].to_numpy()
            self._slots = np.full(2 * len(keyed) + 1, -1, np.int32)
            if _insert_keys(self._hashes, self._slots):
                return
        raise ValueError(f"A {column} has more than one code.")

    def __len__(self) -> int:
        return len(self._hashes)

    def key(self, name: str) -> str:
        """Return SQL that hashes the SQL expression `name` into the key that `codes` takes."""
        return f"hash('{self._salt}' || {name})" if self._salt else f"hash({name}::VARCHAR)"

    def codes(self, keys: pl.Series) -> Array:
        """Return the code of each hashed name, or raise ValueError if a name has none."""
        codes = np.empty(len(keys), np.int32)
        _look_up_codes(self._hashes, self._slots, np.require(keys.to_numpy(), np.uint64, ("C", "W")), codes)
        if codes.min(initial=0) < 0:
            raise ValueError(f"A name in {keys.name} has no code.")
        return codes


def encode(values: pl.Series) -> Array:
    """Return an integer code for each value: equal values get equal codes, from 0 and in no set order."""
    # This goes through Polars, because Arrow's own conversion to NumPy imports pandas if it is installed.
    return pl.Series(values.to_arrow().dictionary_encode().indices).to_numpy()


def encode_in_order(values: pl.Series) -> tuple[pl.Series, Array]:
    """Return the distinct values in sorted order, and each value's position among them."""
    encoded = values.to_arrow().dictionary_encode()
    distinct = pl.Series(values.name, encoded.dictionary)
    positions = (distinct.rank("ordinal") - 1).cast(pl.Int32).to_numpy()
    return distinct.sort(), positions[pl.Series(encoded.indices).to_numpy()]


@kernel(inline="always")
def _probe(keys: Array, slots: Array, key: np.uint64) -> np.uint64:
    """Return the slot that holds `key`, or the free slot where it belongs, by linear probing."""
    size = np.uint64(len(slots))
    slot = (key >> np.uint64(32)) * size >> np.uint64(32)
    while slots[slot] >= 0 and keys[np.uint32(slots[slot])] != key:
        slot = slot + np.uint64(1) if slot + np.uint64(1) < size else np.uint64(0)
    return slot


@kernel()
def _insert_keys(keys: Array, slots: Array) -> bool:
    """Fill the hash table `slots` with each key's code. Return False if two keys are equal."""
    for code in range(len(keys)):
        slot = _probe(keys, slots, keys[code])
        if slots[slot] >= 0:
            return False
        slots[slot] = code
    return True


@kernel()
def _look_up_codes(keys: Array, slots: Array, wanted: Array, codes: Array) -> None:
    """Fill `codes` with the code of each wanted key, or -1 if it is not in the hash table."""
    for i in range(len(wanted)):
        codes[i] = slots[_probe(keys, slots, wanted[i])]
