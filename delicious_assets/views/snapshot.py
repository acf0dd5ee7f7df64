"""A study's tables as they stand at one moment."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import duckdb

from delicious_assets.compute.engine import Query, sql
from delicious_assets.errors import InputError
from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.recency import Recency
from delicious_assets.study import reviews
from delicious_assets.study.folder import open_folder
from delicious_assets.study.reviews.status import with_status
from delicious_assets.views.handles import Handles

T = TypeVar("T")

TABLES = {name: name for name in CATALOGUE} | {"review_queue": "alerts"}
"""What a lookup may read, and the stored table behind each. `review_queue` adds today's decisions."""


class NotBuilt(InputError):
    """A table is missing, or is from a release that lacked some of its columns."""


class Snapshot:
    """Files are taken on their manifests' word: hashing those of a large study would take minutes."""

    def __init__(self, folder: Path) -> None:
        self.study = open_folder(folder)
        self.stamp = self.present_stamp()
        self.settings, store = self.study.settings, self.study.store
        self.manifests = store.manifests()
        self.recency = Recency(self.manifests.get)
        self.table = cache(self._table)
        # A study is named after its first file, and a personal export after its user.
        self.name = "A pseudonymized community" if self.settings.posts.pseudonymize else folder.name
        self.study.refuse_real_names()

    def present_stamp(self) -> list[object]:
        """Changes with any table, setting or decision."""
        study = self.study
        files = [study.store.folder / name / "manifest.json" for name in CATALOGUE]
        return [_identity(file) for file in (*files, study.settings_file, study.reviews)]

    @cached_property
    def time_zone(self) -> str:
        with suppress(NotBuilt):
            return str(self.table("study_totals").pl()["time_zone"][0])
        return "UTC"

    @cached_property
    def handles(self) -> Handles:
        has_accounts = "accounts" in self.manifests and self.manifests["accounts"].rows
        return Handles(self.table("accounts") if has_accounts else None)

    def _table(self, name: str) -> Query:
        if name == "review_queue":
            flags = self.table("alerts").pl()
            queue = with_status(flags, reviews.history(self.study, flags), self.settings.of(AlertSettings))
            return sql("FROM queue", queue=queue.with_row_index("place"))
        if name in self.manifests:
            rows = self.study.store.view(name, self.manifests[name])
            if rows.types().keys() >= {column.name for column in CATALOGUE[name].columns}:
                return rows
        raise NotBuilt(
            f"{name} has not been built. Build it with `delicious run --study {self.study.folder}`."
        )


class Reader:
    """Follows a study through its runs, without a lock."""

    def __init__(self, folder: Path) -> None:
        self._snapshot = Snapshot(folder)

    def read(self, work: Callable[[Snapshot], T]) -> T:
        """Do some work on the latest tables, and again if a run deletes their files meanwhile."""
        while True:
            if self._snapshot.stamp != self._snapshot.present_stamp():
                self._snapshot = Snapshot(self._snapshot.study.folder)
            snapshot = self._snapshot
            try:
                return work(snapshot)
            except (duckdb.IOException, duckdb.InvalidInputException) as error:
                if snapshot.stamp == snapshot.present_stamp():
                    raise InputError("A table's file cannot be read. `delicious run` rebuilds it.") from error


def _identity(file: Path) -> tuple[int, ...]:
    with suppress(FileNotFoundError):
        stat = file.stat()
        return stat.st_ino, stat.st_size, stat.st_mtime_ns
    return ()
