"""Decides which steps a run should include. The command line, the schedule and the sensor all ask here."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from delicious_assets.build.freshness import staleness
from delicious_assets.build.step import STEP_OF_TABLE, Step
from delicious_assets.compute.engine import default_memory
from delicious_assets.compute.kernels import thread_count
from delicious_assets.settings.model import Settings
from delicious_assets.sources.sites.settings import CrawlSettings
from delicious_assets.study.folder import StudyFolder

MANUAL_QUEUES = {False: "by-hand", True: "live-by-hand"}
"""The queues of runs by hand, by whether they are live. So a live one does not wait for a slow one."""

# Each step's process takes seconds to start, and one step keeps two cores busy by itself.
_FEWEST_ROWS, _FEWEST_SLOW_STEPS, _CORES_A_PROCESS, _MOST_PROCESSES = 2_000_000, 5, 2, 4
# A process needs this much whatever its budget: for its libraries, and for results that are not in blocks.
_BYTES_A_PROCESS, _BYTES_A_ROW = 1_000_000_000, 300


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


def process_count(settings: Settings, steps: Collection[Step], rows: int) -> int:
    """Return how many of these steps to run at once, in a study with this many posts and follows."""
    if rows < _FEWEST_ROWS or sum(not step.is_live for step in steps) < _FEWEST_SLOW_STEPS:
        return 1
    by_memory = (settings.resources.memory or default_memory()) // (_BYTES_A_PROCESS + _BYTES_A_ROW * rows)
    return max(1, min(_MOST_PROCESSES, thread_count() // _CORES_A_PROCESS, by_memory))


@dataclass(frozen=True)
class Launch:
    """The steps of one run by hand, and how to run them."""

    steps: list[Step]
    wanted: list[Step]
    """These and the fresh ones that were asked for, which Dagster may have to be told about."""
    queue: str
    processes: int = 1
    """How many steps run at once."""
