"""Defines a study's folder: its paths, settings, tables and locks."""

import logging
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import duckdb
import polars as pl
import tomlkit
from tomlkit.exceptions import TOMLKitError

from delicious_assets.compute import engine
from delicious_assets.errors import InputError
from delicious_assets.settings.model import Settings, validate
from delicious_assets.store.cache import Cache
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.files import Hashes, is_owner_only, write_text
from delicious_assets.store.locks import locked
from delicious_assets.store.tables import Store

log = logging.getLogger(__name__)

DEMO = Path("data/demo")


def default_folder() -> Path:
    """Return the folder that `DELICIOUS_STUDY` names, or else the demo's."""
    return Path(os.environ.get("DELICIOUS_STUDY") or DEMO)


def pseudonym_marker(folder: Path) -> Path:
    """Return the path of the file that says that a folder of derived data holds no real name."""
    return folder / "PSEUDONYMS"


class StudyFolder:
    """The settings and tables in a study's folder. Changes to `document` reach the disk with `save`.

    For a `run` that has taken its snapshot, they are as that run began with them or made them.
    """

    def __init__(self, folder: str | Path, run: str | None = None) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.settings_file = self.folder / "study.toml"
        self.inbox = self.folder / "inbox"
        self.crawls = self.folder / "crawls"
        self.cache = self.folder / ".delicious_cache"
        self.dagster_home = self.folder / ".dagster"
        self.database = self.folder / "delicious.duckdb"
        self.report = self.folder / "report.html"
        self.digest_page = self.folder / "digest.html"
        self.reviews = self.folder / "reviews.jsonl"
        self.ring_ids = self.folder / ".ring_ids.json"
        self.key_file = self.folder / ".pseudonym_key"
        self.lock_file = self.folder / ".lock"
        self.locks = self.cache / "locks"
        self.snapshots = self.cache / "runs"
        self.snapshot = self.snapshots / run if run else None
        nearest = next(path for path in (self.folder, *self.folder.parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{self.folder}: a study is a folder, and {nearest.name} is a file.")
        self.store = Store(self.folder / "tables", Hashes(self.cache / "hashes.json"), self.snapshot)
        self.cache_entries = Cache(self.cache, self.locks, self.store.hashes)
        self._validated: tuple[str, Settings] | None = None
        self._ages_told: set[str] = set()
        self.store.refuse_newer_format()

    @cached_property
    def document(self) -> tomlkit.TOMLDocument:
        """The parsed `study.toml`, with its comments."""
        pinned = self.snapshot and self.snapshot / self.settings_file.name
        file = pinned if pinned and pinned.exists() else self.settings_file
        if not file.exists():
            return tomlkit.document()
        try:
            return tomlkit.parse(file.read_text(encoding="utf-8-sig"))
        except (TOMLKitError, UnicodeDecodeError) as error:
            raise InputError(f"{self.settings_file}: not valid TOML: {error}") from None

    @property
    def settings(self) -> Settings:
        """The validated settings, which follow any change to `document`."""
        values = self.document.unwrap()
        # A step asks dozens of times, and comparing is far quicker than validating.
        if not self._validated or self._validated[0] != repr(values):
            self._validated = repr(values), validate(values, str(self.settings_file))
        return self._validated[1]

    @property
    def title(self) -> str:
        """The folder's name, with a label if the data are synthetic."""
        return self.folder.name + (" (synthetic data)" if self.settings.study.is_synthetic else "")

    @property
    def is_writable(self) -> bool:
        """Whether this process may write in the study's folder."""
        return os.access(self.folder, os.W_OK)

    def own_paths(self) -> list[Path]:
        """List every file and folder that a study keeps at its top level, whether it exists yet or not."""
        given = [self.settings_file, self.inbox, self.crawls, self.key_file, self.reviews, self.ring_ids]
        derived = [self.store.folder, self.database, self.report, self.cache, self.dagster_home]
        return [*given, *derived, self.digest_page, self.lock_file, self.folder / "synthetic"]

    def require_real(self) -> None:
        """Raise `InputError` if the study is synthetic, since real posts must not join it."""
        if self.settings.study.is_synthetic:
            raise InputError(
                f"{self.folder}: this study is synthetic. Choose another for real data with --study."
            )

    def reload(self) -> None:
        """Forget `document`, so that it is read again."""
        vars(self).pop("document", None)

    def save(self) -> None:
        """Create the study's folders if need be, and write `document` to `study.toml`."""
        self.inbox.mkdir(parents=True, exist_ok=True)
        self.store.create()
        self._write_settings(self.settings_file)

    def _write_settings(self, file: Path) -> None:
        """Write the settings. A feed's address may hold its key, so then only their owner may read them."""
        sites = self.document.unwrap().get("crawl", {}).get("sites", [])
        is_secret = any(site.get("site") == "feed" for site in sites) or is_owner_only(self.settings_file)
        write_text(file, tomlkit.dumps(self.document), is_secret=is_secret)

    def take_snapshot(self, run: str) -> None:
        """Copy the settings and manifests for a run to read, unless another of its steps just has."""
        draft = self.snapshots / uuid4().hex
        self._write_settings(draft / self.settings_file.name)
        Store(self.store.folder, self.store.hashes, draft).pin(CATALOGUE)
        with suppress(OSError):
            draft.rename(self.snapshots / run)
        shutil.rmtree(draft, ignore_errors=True)

    def clear_cache(self, *, keep: Collection[str]) -> None:
        """Delete every folder of the cache but the locks and those in `keep`. Needs the study's lock."""
        for folder in self.cache.glob("*"):
            if folder.is_dir() and folder.name not in {*keep, self.locks.name}:
                shutil.rmtree(folder, ignore_errors=True)

    def resolve(self, path: str | Path) -> Path:
        """Return the absolute form of a path from the settings, which may be relative to the study."""
        return Path(os.path.normpath(self.folder / Path(path).expanduser()))

    def digest(self, path: Path) -> str:
        """Return the SHA-256 of a file, or raise `InputError` if it cannot be read."""
        try:
            return self.store.hashes.of(path)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}.") from None

    def table(self, name: str) -> pl.DataFrame:
        """Return one table as a Polars frame."""
        return self.rows(name).pl()

    def rows(self, name: str) -> engine.Query:
        """Return one table as a query that has not run yet. Every analysis takes it in place of a frame."""
        if name not in CATALOGUE:
            raise InputError(f"There is no table {name}. The tables are {', '.join(sorted(CATALOGUE))}.")
        self.refuse_real_names()
        self.warn_if_behind([name])
        return self.store.view(name, self.store.require(name))

    def has_real_names_to_hide(self) -> bool:
        """Return whether pseudonyms were switched on after the tables were built."""
        if "posts" not in self.document or not self.settings.posts.pseudonymize:
            return False
        has_pseudonyms = pseudonym_marker(self.store.folder).exists() or self.store.hides_source_names()
        return not has_pseudonyms and bool(self.store.manifests())

    def refuse_real_names(self) -> None:
        """Raise `InputError` if pseudonyms were switched on after the tables were built."""
        if self.has_real_names_to_hide():
            raise InputError("Pseudonyms are on, but the tables still hold names. Run `delicious run` first.")

    def warn_if_behind(self, names: Iterable[str]) -> None:
        """Warn how old these tables are if the study has newer data, but only once for each age."""
        recency = self.store.recency()
        behind = [] if self.snapshot else sorted(filter(recency.is_behind, names))
        if behind and (age := recency.describe_age(behind)) not in self._ages_told:
            self._ages_told.add(age)
            log.warning("%s: %s", ", ".join(behind), age)

    def notes(self) -> dict[str, str]:
        """Return each table's note, which says why it is empty or how it was sampled."""
        return {name: manifest.note for name, manifest in self.store.manifests().items() if manifest.note}

    def locked(
        self, name: str | None = None, *, shared: bool = False, wait: bool = True
    ) -> AbstractContextManager[None]:
        """Hold the study's lock, or the smaller lock with this `name`. Running steps hold it `shared`.

        Without `wait`, raise `LockTaken` rather than queue.
        """
        if self.folder.exists() and not self.is_writable:
            raise InputError(f"{self.folder}: the study is read-only here. To change it, run a copy of it.")
        waiting = f"Another run is writing to {self.folder}. Waiting for it."
        return locked(
            self.locks / name if name else self.lock_file, shared=shared, wait=wait, waiting=waiting
        )

    @contextmanager
    def session(self, connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
        """Run the block's queries within the study's memory, spilling to its disk."""
        with self.open_session(connection) as opened, opened.in_use():
            yield

    def open_session(
        self, connection: duckdb.DuckDBPyConnection, processes: int = 1
    ) -> AbstractContextManager[engine.Session]:
        """Set a connection up with the study's disk, and with one process's share of its memory."""
        if self.is_writable:
            self.cache.mkdir(exist_ok=True)
        folder = self.cache if os.access(self.cache, os.W_OK) else None
        memory = (self.settings.resources.memory or engine.default_memory()) // processes
        return engine.open_session(connection, folder=folder, memory=memory)


def open_folder(path: str | Path | None = None) -> StudyFolder:
    """Open an existing study: by default the one that `DELICIOUS_STUDY` names, or else the demo."""
    study = StudyFolder(path or default_folder())
    if not study.settings_file.exists():
        raise no_study(study.folder)
    return study


def no_study(folder: Path) -> InputError:
    """Return the error for a folder that holds no study."""
    return InputError(
        f"{folder}: no study here. Start one with `delicious run PATH --study DIR`, "
        "or make the synthetic demo with `delicious run --demo --study DIR`."
    )
