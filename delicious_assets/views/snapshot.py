"""Reads a study's tables as they are at one moment, without taking a lock."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

import duckdb

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.compute.periods import study_time_zone
from delicious_assets.errors import InputError
from delicious_assets.settings.model import Settings
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.manifest import WHOLE
from delicious_assets.store.recency import Recency
from delicious_assets.study.folder import StudyFolder, open_folder
from delicious_assets.study.reviews.queue import FlagQueue
from delicious_assets.views.handles import Handles
from delicious_assets.views.index_coverage import IndexCoverage
from delicious_assets.views.words import Terms

T = TypeVar("T")

MAX_POSTS_COUNTED = 2_000_000
"""The most posts that a page groups by user, tag or bookmark in about a second."""

_SORTED_POSTS = {
    "posts_by_user": "FROM posts",
    "posts_by_bookmark": "FROM posts",
    "posts_by_tag": "SELECT * EXCLUDE (tags), unnest(tags) AS tag FROM posts",
}
"""The sorted copies of the posts, each with the SQL that gives the same rows from `posts` itself."""

READABLE_TABLES = {name: name for name in CATALOGUE} | dict.fromkeys(
    ["review_queue", "review_history"], "alerts"
)
"""Maps each name that a lookup may read to its stored table. `review_queue` is the alerts with the current
decisions, and `review_history` has each one's past."""
READABLE_TABLES |= dict.fromkeys([*_SORTED_POSTS, "study_span"], "posts")


class NotBuilt(InputError):
    """Raised when a table is missing, or was built by a release that lacked some of its columns."""


class Snapshot:
    """A study's settings and published tables at one moment. `table(name)` returns a table's rows.

    It trusts the manifests, because hashing the files of a large study would take minutes.
    """

    def __init__(self, study: Path | StudyFolder) -> None:
        """Open the study in a folder. A step passes its own `study`, to read the tables of its run."""
        self.study = study if isinstance(study, StudyFolder) else open_folder(study)
        folder = self.study.folder if isinstance(study, StudyFolder) else study
        # These are plain strings, since every request looks at them all and `Path` would take most of the time.
        self._watched = [f"{self.study.store.folder}/{name}/manifest.json" for name in CATALOGUE]
        self._watched += [str(self.study.settings_file), str(self.study.reviews)]
        self.stamp = self.current_stamp()
        self.settings, store = self.study.settings, self.study.store
        self.manifests = store.manifests()
        self.recency = Recency(self.manifests.get)
        self.table = cache(self._table)
        self.coverage = cache(self._coverage)
        self.terms = Terms(has_messages="messages" in self.manifests and self.manifests["messages"].rows > 0)
        self._suggesters: dict[object, Any] = {}
        # A study is named after its first file, and a personal export after its user.
        self.name = "A pseudonymized community" if self.settings.posts.pseudonymize else folder.name
        self.study.refuse_real_names()

    def current_stamp(self) -> list[object]:
        """Return a value that changes whenever a table, a setting or a review decision changes on disk."""
        return list(map(_file_signature, self._watched))

    def suggester(self, kind: Callable[[Callable[[str], Query], Settings], T]) -> T:
        """Return the snapshot's one instance of a class such as `TagSuggester`, so its model loads once."""
        if (kept := self._suggesters.get(kind)) is None:
            kept = self._suggesters.setdefault(kind, kind(self.table, self.settings))
        return cast(T, kept)

    def release_suggesters(self) -> None:
        """Free the suggesters' models now. The snapshot itself waits for the cycle collector."""
        self._suggesters.clear()

    @cached_property
    def time_zone(self) -> str:
        """Return the time zone in which the study's months are counted, or UTC if nothing is built."""
        with suppress(NotBuilt):
            return study_time_zone(self.table("sources"))
        return "UTC"

    def is_current(self, name: str) -> bool:
        """Tell whether a stored table is built, and was made from the study's present posts."""
        return name in self.manifests and not self.recency.is_behind(name)

    def if_built(self, name: str) -> Query | None:
        """Return a table's rows, or None if it is not built."""
        with suppress(NotBuilt):
            return self.table(name)
        return None

    def in_months(self, name: str, first: str, last: str) -> Query:
        """Return a monthly table's rows from month `first` to `last`, without opening the others' files."""
        if name not in self.manifests:
            raise self._not_built(name)
        parts = self.manifests[name].parts
        return self.study.store.scan(name, {month: parts[month] for month in parts if first <= month <= last})

    def posts_instead_of(self, name: str) -> Query:
        """Return the posts, for a page to count in place of a table of the whole study that is not built.

        Raise `NotBuilt` for that table if there are too many to count while someone waits.
        """
        if "posts" in self.manifests and self.manifests["posts"].rows <= MAX_POSTS_COUNTED:
            return self.table("posts")
        raise self._not_built(name)

    def _coverage(self, index: str) -> IndexCoverage:
        """Return the months that an index holds as they now stand. One that is not built holds none."""
        with suppress(NotBuilt):
            rows = self._stored(index)
            # A table that was withheld after a withdrawal has no file, and so lacks every month.
            if (part := self.manifests[index].parts[WHOLE]).file or not part.is_redacted:
                return IndexCoverage(
                    self.study.store, self.manifests, rows, self.manifests[index].input_months
                )
        return IndexCoverage(self.study.store, self.manifests)

    @cached_property
    def handles(self) -> Handles:
        """Return the translator from users' ids to handles for this snapshot."""
        has_accounts = "accounts" in self.manifests and self.manifests["accounts"].rows
        return Handles(self.table("accounts") if has_accounts else None)

    @cached_property
    def queue(self) -> FlagQueue:
        """Return the moderator's queue, or raise `NotBuilt` if the alerts have not been built."""
        if "alerts" not in self.manifests:
            raise self._not_built("alerts")
        return FlagQueue(self.study, self.study.store.view("alerts", self.manifests["alerts"]).pl())

    def _table(self, name: str) -> Query:
        """Return the rows of a stored table, of the queue or its history, or of `study_span`.

        The sorted copies of the posts are completed from `posts`, so they are never behind.
        Raise `NotBuilt` if they are unavailable.
        """
        if name == "review_queue":
            return sql("FROM queue", queue=self.queue.flags.with_row_index("place"))
        if name == "review_history":
            return sql("FROM events", events=self.queue.events(self.queue.flags))
        if name in _SORTED_POSTS:
            self.table("posts")  # This raises NotBuilt if there are no posts to complete a copy from.
            coverage = self.coverage(name)
            return coverage.complete(sql(_SORTED_POSTS[name], posts=coverage.uncovered("posts")))
        if name == "study_span":
            self.table("posts")  # This raises NotBuilt if there are no posts.
            last = max(self.manifests["posts"].part_digests, default="")
            text = f"SELECT max(posted_at) AS last_post_at, {literal(self.time_zone)} AS time_zone FROM t"
            return sql("FROM span", span=sql(text, t=self.in_months("posts", last, last)).pl())
        return self._stored(name)

    def _stored(self, name: str) -> Query:
        """Return a table's rows as they are stored, or raise `NotBuilt`."""
        if name in self.manifests:
            rows = self.study.store.view(name, self.manifests[name])
            if rows.types().keys() >= {column.name for column in CATALOGUE[name].columns}:
                return rows
        raise self._not_built(name)

    def _not_built(self, name: str) -> NotBuilt:
        """Return the error that says how to build a missing table."""
        return NotBuilt(
            f"{name} has not been built. Build it with `delicious run --study {self.study.folder}`."
        )


class SnapshotReader:
    """Gives access to the latest snapshot of a study while runs change it, without taking a lock."""

    def __init__(self, folder: Path) -> None:
        self._snapshot = Snapshot(folder)
        self._replacing = Lock()

    def read(self, work: Callable[[Snapshot], T]) -> T:
        """Call `work` on the latest snapshot, and retry if a run deletes the files that it was reading."""
        while True:
            snapshot = self._latest()
            try:
                return work(snapshot)
            except (duckdb.IOException, duckdb.InvalidInputException) as error:
                if snapshot.stamp == snapshot.current_stamp():
                    raise InputError("A table's file cannot be read. `delicious run` rebuilds it.") from error

    def _latest(self) -> Snapshot:
        """Return the kept snapshot, after replacing it if the study has changed."""
        kept = self._snapshot
        if kept.stamp == kept.current_stamp():
            return kept
        # Requests that arrive together share one new snapshot, and so one copy of each model.
        with self._replacing:
            kept = self._snapshot
            if kept.stamp != kept.current_stamp():
                kept.release_suggesters()
                self._snapshot = Snapshot(kept.study.folder)
            return self._snapshot


def _file_signature(file: str) -> tuple[int, ...]:
    """Return a file's inode, size and modification time, or an empty tuple if it is missing."""
    try:
        stat = os.stat(file)  # noqa: PTH116
    except FileNotFoundError:
        return ()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
