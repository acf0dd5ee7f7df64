"""Prepares a study before each run and cleans up after it, however the run was started."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg

from delicious_assets.orchestration import history, locate
from delicious_assets.orchestration.partitions import calendar_ends, monthly_partitions, widen_calendar
from delicious_assets.settings.tracking import hide_secret
from delicious_assets.sources.ingest.listing import last_content_hashes
from delicious_assets.sources.ingest.packs import ReadingCache
from delicious_assets.sources.ingest.scoping import stored_sources
from delicious_assets.sources.ingest.titles import titles_entry
from delicious_assets.sources.sites import texts
from delicious_assets.store import views
from delicious_assets.store.locks import LockTaken
from delicious_assets.study import pseudonyms, withdrawals
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.ownership import refuse_foreign_files

# A run that was killed stays "started". If one was only slow, it takes a new snapshot.
_ABANDONED_SECONDS = 3600


@contextmanager
def joining_run(folder: str | Path, run: str) -> Iterator[None]:
    """Hold the study's shared lock while this process runs steps. The first process takes the snapshot."""
    while True:
        with locate.study_to_run(folder).locked(shared=True):
            study = StudyFolder(folder)
            if not (study.snapshots / run).exists() and _is_ready_to_run(study):
                study.take_snapshot(run)
            if (study.snapshots / run).exists():
                yield
                return
        with study.locked():
            _make_ready_to_run(StudyFolder(folder), run)


def _is_ready_to_run(study: StudyFolder) -> bool:
    """Return whether the study exists, has a calendar, and holds nothing that its settings forbid."""
    refuse_foreign_files(study)
    is_there = study.store.exists() and study.settings_file.exists() and bool(calendar_ends(study))
    has_text = texts.crawls_with_forbidden_text(study.crawls, study.settings.posts)
    return is_there and not has_text and pseudonyms.is_enforced(study) and not history.may_hold_names(study)


def _make_ready_to_run(study: StudyFolder, run: str) -> None:
    """Create the study and its calendar, and delete what its settings forbid. Needs the study's lock."""
    if locate.is_new_demo(study):
        locate.make_demo(study)
    study.save()
    # The UI has offered this month for want of any other, so a backfill may name it.
    widen_calendar(study, monthly_partitions(study).get_partition_keys())
    texts.remove_forbidden_text(study.crawls, study.settings.posts)
    pseudonyms.enforce(study)
    history.forget_names(study, run)


def end_run(folder: str | Path, run: str, instance: dg.DagsterInstance) -> None:
    """Delete a run's snapshot, and clean up after it."""
    study, as_run = StudyFolder(folder), StudyFolder(folder, run).store
    # A study of bookmarks has no messages, and a run may leave that table out.
    has_messages = bool((messages := study.store.manifest("messages")) and messages.rows)
    # A run that another has overtaken drew its previews from older posts.
    saw_latest = all(
        as_run.is_pinned(name) and as_run.manifest(name) == study.store.manifest(name)
        for name in withdrawals.BASE_TABLES
        if name != "messages" or has_messages
    )
    shutil.rmtree(study.snapshots / run, ignore_errors=True)
    clean_up_if_idle(study, lambda: instance, current_run=run if saw_latest else None)


def clean_up_if_idle(
    study: StudyFolder, instance: Callable[[], dg.DagsterInstance], *, current_run: str | None = None
) -> None:
    """Remove withdrawn posts from all that is served and, if no other run is going, delete unused files.

    instance: opens the Dagster instance, which is slow and seldom needed.
    current_run: a run whose previews show the latest posts, and so can stay.
    """
    with suppress(LockTaken), study.locked(wait=False):
        has_withdrawn = _hide_withdrawn(study, current_run)
        # A killed run looks alive for a while, and withdrawn posts must not stay on disk for its sake.
        if has_withdrawn or not any(_is_run_alive(path, instance()) for path in study.snapshots.glob("*")):
            _clean_up(study, has_withdrawn=has_withdrawn)
            history.trim(study)
            return
    with study.locked(shared=True):
        _hide_withdrawn(study, current_run)
        views.refresh(study.store, study.database)


def _hide_withdrawn(study: StudyFolder, current_run: str | None) -> bool:
    """Redact the tables that are behind and Dagster's previews. Return whether anything was withdrawn."""
    if has_withdrawn := withdrawals.redact_tables(study):
        history.remove_previews(study, except_run=current_run)
    return has_withdrawn


def _is_run_alive(snapshot: Path, instance: dg.DagsterInstance) -> bool:
    """Return whether a snapshot's run is unfinished and recent. Between steps it may hold no lock."""
    run = instance.get_run_by_id(snapshot.name)
    return bool(run and not run.is_finished and time.time() - snapshot.stat().st_mtime < _ABANDONED_SECONDS)


def _clean_up(study: StudyFolder, *, has_withdrawn: bool) -> None:
    """Refresh the views, and delete what nothing refers to any more. Needs the study to itself."""
    store = study.store
    views.refresh(store, study.database)
    if has_withdrawn:
        views.forget_replaced(store)
    store.delete_files(keep=() if has_withdrawn else views.files_in_view(store))
    _hide_secrets_in_manifest(study)
    _trim_cache(study, has_withdrawn=has_withdrawn)
    shutil.rmtree(store.superseded, ignore_errors=True)
    store.hashes.save()


def _trim_cache(study: StudyFolder, *, has_withdrawn: bool) -> None:
    """Delete the cache entries that no table was made from, and those that may hold withdrawn posts."""
    store, cache, recency = study.store, study.cache_entries, study.store.recency()
    kept = [m for name, m in store.manifests().items() if not (has_withdrawn and recency.is_behind(name))]
    cache.keep_only("steps", {entry for manifest in kept for entry in manifest.cache_entries})
    if store.intact_manifest("sources"):
        scoped = stored_sources(study)
        merged = scoped.merged
        cache.keep_only("merged", {merged.folder.name, scoped.folder.name, titles_entry(merged.readings)})
        # Otherwise files were read after the sources were last built, and need not be read again.
        if set(last_content_hashes(study).values()) <= set(merged.sources["sha256"]):
            ReadingCache(study).keep_only(set(merged.sources["reading"]))
    # A cluster's task results hold previews.
    study.clear_cache(keep={"steps", "merged", "readings", "flags", *([] if has_withdrawn else ["tasks"])})


def _hide_secrets_in_manifest(study: StudyFolder) -> None:
    """Migrate the manifest of `crawls` from version 0.2.0, which recorded feeds' keys."""
    manifest = study.store.manifest("crawls")
    if manifest and isinstance(sites := manifest.settings.get("crawl.sites"), list):
        manifest.settings["crawl.sites"] = hide_secret(sites)
        study.store.publish("crawls", manifest)
