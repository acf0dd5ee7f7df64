"""What is done around every run, however it starts and wherever its steps are."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg

from delicious_assets.orchestration import history
from delicious_assets.orchestration.partitions import calendar_ends, monthly_partitions, widen_calendar
from delicious_assets.sources.ingest.listing import last_contents
from delicious_assets.sources.ingest.scoping import stored_sources
from delicious_assets.sources.ingest.titles import titles_folder
from delicious_assets.store import views
from delicious_assets.store.cache import keep_only
from delicious_assets.store.locks import LockTaken
from delicious_assets.study import locate, pseudonyms
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.ownership import refuse_foreign_files

# A run that was killed stays "started". If one was only slow, it takes a new snapshot.
_ABANDONED_SECONDS = 3600


@contextmanager
def taking_part(folder: str | Path, run: str) -> Iterator[None]:
    """Keep clean-ups away while this process runs steps. The run's first process takes its snapshot."""
    while True:
        with locate.study_to_run(folder).locked(shared=True):
            study = StudyFolder(folder)
            if not (study.snapshots / run).exists() and _is_ready(study):
                study.take_snapshot(run)
            if (study.snapshots / run).exists():
                yield
                return
        with study.locked():
            _make_ready(StudyFolder(folder), run)


def _is_ready(study: StudyFolder) -> bool:
    refuse_foreign_files(study)
    is_there = study.store.exists() and study.settings_file.exists() and bool(calendar_ends(study))
    return is_there and pseudonyms.is_enforced(study) and not history.may_hold_names(study)


def _make_ready(study: StudyFolder, run: str) -> None:
    if locate.is_new_demo(study):
        locate.make_demo(study)
    study.save()
    # The UI has offered this month for want of any other, so a backfill may name it.
    widen_calendar(study, monthly_partitions(study).get_partition_keys())
    pseudonyms.enforce(study)
    history.forget_names(study, run)


def end_run(folder: str | Path, run: str, instance: dg.DagsterInstance) -> None:
    study = StudyFolder(folder)
    shutil.rmtree(study.snapshots / run, ignore_errors=True)
    clean_up_if_idle(study, lambda: instance)


def clean_up_if_idle(study: StudyFolder, instance: Callable[[], dg.DagsterInstance]) -> None:
    """The views are refreshed even beside another run. Opening the instance is slow, and seldom needed."""
    with suppress(LockTaken), study.locked(wait=False):
        if not any(_is_going(snapshot, instance()) for snapshot in study.snapshots.glob("*")):
            _clean_up(study)
            history.trim(study)
            return
    with study.locked(shared=True):
        views.refresh(study.store, study.database)


def _is_going(snapshot: Path, instance: dg.DagsterInstance) -> bool:
    """Between its steps, a run on several processes holds no lock."""
    run = instance.get_run_by_id(snapshot.name)
    return bool(run and not run.is_finished and time.time() - snapshot.stat().st_mtime < _ABANDONED_SECONDS)


def _clean_up(study: StudyFolder) -> None:
    """Refresh the views, and delete what nothing refers to any more. Needs the study to itself."""
    store = study.store
    views.refresh(store, study.database)
    store.delete_files(keep=views.files_in_view(store))
    if store.whole("sources"):
        scoped = stored_sources(study)
        merged = scoped.merged
        in_use = merged.folder, scoped.folder, titles_folder(study, merged.readings)
        keep_only(study.cache / "merged", {folder.name for folder in in_use})
        # Otherwise files were read after the sources were last built, and need not be read again.
        if set(last_contents(study).values()) <= set(merged.sources["sha256"]):
            keep_only(study.cache / "readings", set(merged.sources["reading"]))
    for scratch in (*study.cache.glob("tmp*"), study.snapshots, study.cache / "pieces"):
        shutil.rmtree(scratch, ignore_errors=True)
    store.hashes.save()
