"""Decides which steps a run should include. The command line, the schedule and the sensor all ask here."""

from collections.abc import Iterable
from dataclasses import dataclass

from delicious_assets.build.freshness import staleness
from delicious_assets.build.step import STEP_OF_TABLE, Step
from delicious_assets.sources.sites.settings import CrawlSettings
from delicious_assets.study.folder import StudyFolder

MANUAL_QUEUES = {False: "by-hand", True: "live-by-hand"}
"""The queues of runs by hand, by whether they are live. So a live one does not wait for a slow one."""


@dataclass(frozen=True)
class Due:
    """The reasons why a step is part of the next run."""

    reasons: list[str]
    is_certain: bool
    """False if it will be reused should its inputs come out the same."""


def plan(study: StudyFolder, steps: Iterable[Step]) -> dict[Step, Due]:
    """Return the stale steps and those downstream, with reasons. A crawl of sites is never due by itself."""
    due: dict[Step, Due] = {}
    manifests = study.store.manifests()
    for step in steps:
        if step.name == "crawls" and study.settings.of(CrawlSettings).sites:
            continue
        waits_for = [table for table in step.inputs + step.deps if STEP_OF_TABLE[table] in due]
        if not all(table in manifests for table in step.tables):
            due[step] = Due(["not built yet"], is_certain=True)
        elif waits_for and step.watch and step.is_monthly:
            # Its months cannot be told before its parent has run.
            due[step] = Due([f"may change with {waits_for[0]}"], is_certain=False)
        else:
            stale = staleness(
                step, study, {name: manifests[name] for name in step.inputs if name in manifests}
            )
            if stale.reasons:
                due[step] = Due(stale.reasons, is_certain=True)
            elif waits_for:
                due[step] = Due([f"may change with {', '.join(waits_for[:3])}"], is_certain=False)
    return due


@dataclass(frozen=True)
class Launch:
    """The steps of one run by hand, and how to run them."""

    steps: list[Step]
    wanted: list[Step]
    """These and the fresh ones that were asked for, which Dagster may have to be told about."""
    queue: str
    processes: int = 1
    """How many steps run at once."""
