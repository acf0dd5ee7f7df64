"""A step's access to the study's cache, for columns that follow from some months and for whole tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from delicious_assets.compute.engine import Query, Rows, collect, parquet
from delicious_assets.compute.months import CacheKey, Columns, Key
from delicious_assets.store.cache import Cache
from delicious_assets.store.files import fingerprint
from delicious_assets.store.manifest import Manifest

_COLUMNS = "columns.arrow"


class StepCache:
    """What a step gets for its parameter `cache`. Steps of one module share their entries.

    version: the version of the step's code, which is part of every entry's name.
    inputs: the step's input manifests. Those of `posts` and `messages` tell whether a month has changed.
    """

    def __init__(self, cache: Cache, version: str, inputs: Mapping[str, Manifest]) -> None:
        self._cache, self._version = cache, version
        self._digests: dict[str, str] = {}
        for name in ("posts", "messages"):
            for month, part in inputs[name].parts.items() if name in inputs else ():
                self._digests[month] = self._digests.get(month, "") + part.digest
        self.used: set[str] = set()
        """The names of the entries that were asked for. Clean-up keeps those that a manifest lists."""

    def __call__(
        self, kind: str, keys: Mapping[Key, CacheKey], compute: Callable[[list[Key]], Iterable[Columns]]
    ) -> Iterator[Columns]:
        """Yield the columns of each key, in order, and call `compute` once for those that are not cached."""
        names = {
            key: self._name(kind, key, self._digests_of(months), months.facts) for key, months in keys.items()
        }
        missing = [key for key, name in names.items() if not self._cache.has("steps", name)]
        computed, is_missing = iter(compute(missing) if missing else ()), set(missing).__contains__
        for key, name in names.items():
            if is_missing(key):
                self._cache.get("steps", name, partial(_write_columns, next(computed)))
            row = pl.read_ipc((self._cache.path("steps", name) / _COLUMNS).read_bytes())
            yield {column.name: column[0].rename(column.name) for column in row}

    def frames(self, key: Any, compute: Callable[[], Mapping[str, Rows]]) -> dict[str, pl.DataFrame]:
        """Return the named frames for a key of JSON data, computing them if need be. Threads may call it."""
        return {file.stem: pl.read_parquet(file, glob=False) for file in self._table_files(key, compute)}

    def tables(self, key: Any, compute: Callable[[], Mapping[str, Rows]]) -> dict[str, Query]:
        """Do as `frames` does, but leave the rows on disk. Threads may not call it, since it runs SQL."""
        return {file.stem: parquet([file]) for file in self._table_files(key, compute)}

    def _table_files(self, key: Any, compute: Callable[[], Mapping[str, Rows]]) -> list[Path]:
        """Return the Parquet files of one entry, which has one file for each table."""

        def write(folder: Path) -> None:
            for name, rows in compute().items():
                file = folder / f"{name}.parquet"
                rows.write(file) if isinstance(rows, Query) else collect(rows).write_parquet(file)

        return sorted(self._cache.get("steps", self._name(key), write).glob("*.parquet"))

    def _digests_of(self, key: CacheKey) -> dict[str, str]:
        """Return the digest of the posts and messages of each month that a key covers."""
        return {m: digest for m, digest in self._digests.items() if key.first_month <= m <= key.last_month}

    def _name(self, *facts: object) -> str:
        """Return the name of the entry that these facts decide, and record that it is in use."""
        self.used.add(name := fingerprint(self._version, *facts))
        return name


def _write_columns(columns: Columns, folder: Path) -> None:
    """Store columns of different lengths as one row of lists."""
    row = pl.DataFrame({name: values.implode() for name, values in columns.items()})
    (folder / _COLUMNS).write_bytes(row.write_ipc(None, compression="lz4").getvalue())
