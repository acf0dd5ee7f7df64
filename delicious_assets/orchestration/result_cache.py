"""Results that a step keeps one by one, such as each scenario's."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from delicious_assets.engine import Query, Rows, frame, parquet
from delicious_assets.orchestration.freshness import step_version
from delicious_assets.orchestration.step import Step
from delicious_assets.store.cache import caching, is_cached, keep_only
from delicious_assets.store.files import fingerprint
from delicious_assets.study.folder import StudyFolder


class ResultCache:
    """What a step gets for its parameter `cache`. It may be called from threads."""

    def __init__(self, step: Step, study: StudyFolder) -> None:
        self._parent = study.cache / "results" / step.name
        self._version, self._hashes = step_version(step), study.store.hashes
        self._used: set[str] = set()

    def __call__(self, key: Any, compute: Callable[[], Mapping[str, Rows]]) -> dict[str, pl.DataFrame]:
        return {name: pl.read_parquet(file, glob=False) for name, file in self._files(key, compute).items()}

    def rows(self, key: Any, compute: Callable[[], Mapping[str, Rows]]) -> dict[str, Query]:
        """For results that should stay on disk. Not from threads."""
        return {name: parquet([file]) for name, file in self._files(key, compute).items()}

    def _files(self, key: Any, compute: Callable[[], Mapping[str, Rows]]) -> dict[str, Path]:
        folder = self._parent / fingerprint(self._version, key)
        self._used.add(folder.name)
        if not is_cached(folder, self._hashes):
            with caching(folder, self._hashes) as draft:
                for name, rows in compute().items():
                    file = draft / f"{name}.parquet"
                    rows.write(file) if isinstance(rows, Query) else frame(rows).write_parquet(file)
        return {file.stem: file for file in sorted(folder.glob("*.parquet"))}

    def drop_unused(self) -> None:
        keep_only(self._parent, self._used)
