"""Changes a study's settings, and saves them only once its sources prove readable with them."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TypeAlias

import duckdb

from delicious_assets.build import graph
from delicious_assets.orchestration.calendar import widen_calendar
from delicious_assets.orchestration.cluster import require_extra
from delicious_assets.sources import discover
from delicious_assets.sources.ingest import reading
from delicious_assets.sources.ingest.listing import content_hash, last_content_hashes_of
from delicious_assets.sources.ingest.merging import MergedSources
from delicious_assets.sources.ingest.packs import ReadingCache
from delicious_assets.sources.ingest.reading import IngestStatus
from delicious_assets.sources.ingest.scoping import ScopedSources
from delicious_assets.sources.ingest.source_table import source_rows
from delicious_assets.sources.sites import texts
from delicious_assets.store import views
from delicious_assets.study import pseudonyms, source_list
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.ownership import refuse_foreign_files

log = logging.getLogger(__name__)

Edit: TypeAlias = Callable[[StudyFolder], None]
# Whoever starts a run by hand knows that the copy has ended; this only catches a plain mistake.
_QUIET_SECONDS = 1.0


def prepare(folder: Path, edit: Edit) -> None:
    """Change the settings with `edit` and read the sources, but compute nothing."""
    with _removed_if_never_saved(StudyFolder(folder)), edited(folder, edit) as study:
        read_and_save(study)


@contextmanager
def queued(folder: Path, queue: str) -> Iterator[None]:
    """Wait for earlier runs by hand in this queue, so that each ends with the tables of its own settings."""
    study = StudyFolder(folder)
    with _removed_if_never_saved(study), study.locked(queue):
        yield


@contextmanager
def edited(folder: Path, edit: Edit, *, is_urgent: bool = False) -> Iterator[StudyFolder]:
    """Lock the study, apply `edit` to its settings without saving them, and yield it.

    With `is_urgent`, this does not wait for other runs, which keep their own settings. It still waits if the
    stored data disagree with `posts.pseudonymize` or its key, because they must then be erased.
    """
    study = StudyFolder(folder)
    with ExitStack() as locks:
        locks.enter_context(study.locked(shared=is_urgent))
        locks.enter_context(study.locked(graph.step_of("sources").lock))
        # Read under the lock, so that a run which had to queue edits the settings that the other one left.
        study.reload()
        if study.store.exists():
            # First, so that a copied study is mended even if its sources were left behind.
            views.refresh(study.store, study.database)
        edit(study)
        _follow_moved_sources(study)
        for step in graph.steps():
            # Refuses a setting that names a missing file, before it is saved.
            if step.watch and not step.deps:
                step.watch(study)
        if is_urgent and not pseudonyms.is_enforced(study):
            locks.close()
            locks.enter_context(study.locked())
        yield study


@contextmanager
def _removed_if_never_saved(study: StudyFolder) -> Iterator[None]:
    """Delete what the block created if it ends with no `study.toml`, so that no half study is left."""
    refuse_foreign_files(study)
    folders = [folder for folder in (study.folder, *study.folder.parents) if not folder.exists()]
    files = [path for path in study.own_paths() if not path.exists()]
    try:
        yield
    finally:
        if not os.path.exists(study.settings_file):  # noqa: PTH110 (Path raises on a name that is too long.)
            for path in filter(os.path.exists, files):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            with suppress(OSError):
                for folder in filter(os.path.exists, folders):
                    folder.rmdir()


def read_and_save(study: StudyFolder) -> IngestStatus:
    """Read the new files and every database under the edited settings, and save those if that succeeds."""
    quiet_seconds = min(_QUIET_SECONDS, study.settings.schedule.quiet_seconds)
    with duckdb.connect() as connection, study.session(connection), _shared_with_workers(study):
        status = reading.read_new_sources(study, quiet_seconds=quiet_seconds, query_again=True)
        scoped = ScopedSources(MergedSources(study, source_rows(study, status)))
        digests = scoped.month_digests()
        if unknown := scoped.scope.unknown_users:
            message = "scope.exclude_users: no single user is called %s, so nobody is left out for that."
            log.warning(message, " or ".join(unknown), extra={"is_notice": True})
    widen_calendar(study, digests)
    study.store.hashes.save()
    source_list.update_paths(study)
    study.save()
    # This cannot be undone, so it waits until the setting that asks for it has been saved.
    if texts.remove_forbidden_text(study.crawls, study.settings.posts):
        return read_and_save(study)
    packs = ReadingCache(study).packs_of(found.key for found in status.readings.values())
    pseudonyms.enforce(study, readings=packs)
    reading.record_sources(study, status)
    return status


def _follow_moved_sources(study: StudyFolder) -> None:
    """Treat a missing source whose content is all in another listed one as having moved there."""
    entries = source_list.file_entries(study)
    listed = [path.resolve() for _, path in entries]
    for (entry, _), missing in zip(entries, listed, strict=True):
        held = set() if missing.exists() else last_content_hashes_of(study, entry)
        for path in (path for path in reversed(listed) if held and path.exists()):
            if held <= {content_hash(study, source) for source in discover(path)}:
                source_list.move_source(study, missing, path)
                break


def _shared_with_workers(study: StudyFolder) -> AbstractContextManager[None]:
    """Return a context in which a cluster's workers share the reading. Elsewhere it does nothing."""
    if study.settings.resources.executor != "cluster":
        return nullcontext()
    require_extra()
    from delicious_assets.orchestration.cluster.tasks import sharing_the_reading

    return sharing_the_reading(study)
