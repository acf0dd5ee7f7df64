"""Prepares a study for a Dagster run and ends the run, however it was started."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from delicious_assets.orchestration import history, locate
from delicious_assets.orchestration.calendar import calendar_ends, widen_calendar
from delicious_assets.orchestration.cleanup import clean_up_if_idle
from delicious_assets.orchestration.partitions import monthly_partitions
from delicious_assets.sources.sites import texts
from delicious_assets.study import pseudonyms, withdrawals
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.ownership import refuse_foreign_files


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
    clean_up_if_idle(study, instance, current_run=run if saw_latest else None)
