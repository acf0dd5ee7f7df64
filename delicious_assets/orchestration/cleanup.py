"""Cleans up after a run: it hides withdrawn posts, refreshes the views and deletes unused files."""

import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from delicious_assets.orchestration import history
from delicious_assets.settings.tracking import hide_secret
from delicious_assets.sources.ingest.listing import last_content_hashes
from delicious_assets.sources.ingest.packs import ReadingCache
from delicious_assets.sources.ingest.scoping import stored_sources
from delicious_assets.sources.ingest.titles import titles_entry
from delicious_assets.store import views
from delicious_assets.store.locks import LockTaken
from delicious_assets.study import withdrawals
from delicious_assets.study.folder import StudyFolder

if TYPE_CHECKING:
    import dagster as dg

# A run that was killed stays "started". If one was only slow, it takes a new snapshot.
_ABANDONED_SECONDS = 3600


def clean_up_if_idle(
    study: StudyFolder, instance: "dg.DagsterInstance | None" = None, *, current_run: str | None = None
) -> None:
    """Remove withdrawn posts from all that is served and, if no other run is going, delete unused files.

    instance: the Dagster instance, if it is open. Otherwise it is opened only if another run may be going.
    current_run: a run whose previews show the latest posts, and so can stay.
    """
    with suppress(LockTaken), study.locked(wait=False):
        has_withdrawn = _hide_withdrawn(study, current_run)
        # A killed run looks alive for a while, and withdrawn posts must not stay on disk for its sake.
        if has_withdrawn or not any(
            _is_run_alive(study, path, instance) for path in study.snapshots.glob("*")
        ):
            _clean_up(study, has_withdrawn=has_withdrawn)
            history.trim(study)
            return
    with study.locked(shared=True):
        _hide_withdrawn(study, current_run)
        views.refresh(study.store, study.database)


def _hide_withdrawn(study: StudyFolder, current_run: str | None) -> bool:
    """Redact the tables that are behind and Dagster's previews. Return whether anything was withdrawn."""
    if has_withdrawn := withdrawals.redact_tables(study):
        from delicious_assets.orchestration import purging

        purging.remove_previews(study, except_run=current_run)
    return has_withdrawn


def _is_run_alive(study: StudyFolder, snapshot: Path, instance: "dg.DagsterInstance | None") -> bool:
    """Return whether a snapshot's run is unfinished and recent. Between steps it may hold no lock."""
    from delicious_assets.orchestration.instance import open_instance

    run = (instance or open_instance(study)).get_run_by_id(snapshot.name)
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
