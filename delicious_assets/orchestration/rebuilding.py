"""Decides whether the slow analyses may wait after new data. The schedule, the sensor and `status` ask here.

Only new data can wait. A table that is missing, damaged or redacted does not, nor one whose settings or code
have changed. A run by hand never asks.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from delicious_assets.build import graph
from delicious_assets.build.freshness import study_state
from delicious_assets.build.step import REPORT
from delicious_assets.orchestration.planning import plan
from delicious_assets.study.folder import StudyFolder

DIGEST = "digest"
"""The one step that is not live and yet never waits, since it reads only live tables."""
_COUNTED_TABLES = ("posts", "follows")


@dataclass(frozen=True)
class Postponement:
    """The time until which the slow analyses wait, unless the data grow enough before then."""

    due_at: datetime
    growth: dict[str, float]
    """For the posts and any follows, the share by which they have grown since the last whole run."""
    rebuild_share: float

    def __str__(self) -> str:
        """Say why the slow analyses wait, and when they will be rebuilt."""
        grown = " and ".join(f"{share:.1%} more {name}" for name, share in self.growth.items())
        return (
            f"The slow analyses wait, because only {grown} have been read since they were built. "
            f"The schedule or the sensor rebuilds them by {self.due_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC "
            f"(schedule.rebuild_hours), or at {self.rebuild_share * 100:g}% more (schedule.rebuild_share). "
            "`delicious run` rebuilds them now."
        )


def current_time() -> datetime:
    """Return the present time. Tests and benchmarks replace this function to move the clock."""
    return datetime.now(UTC)


def postponement(
    study: StudyFolder, *, expects_data: bool = False, until: datetime | None = None
) -> Postponement | None:
    """Return why the slow analyses wait, or None if those that are out of date should be rebuilt now.

    expects_data: whether there may be data that no run has read yet.
    until: when the caller can next ask. They do not wait if they would be overdue by then.
    """
    report, settings = study.store.manifest(REPORT), study.settings.schedule
    if not (report and report.study_state and report.built_at):
        return None
    then, now = report.study_state, study_state(study)
    # With the same data, a table is out of date for another reason, such as a moderator's decision.
    if now.recipe != then.recipe or (now.data == then.data and not expects_data):
        return None
    growth = {
        name: abs(now.rows.get(name, 0) - then.rows[name]) / max(then.rows[name], 1)
        for name in _COUNTED_TABLES
        if name == "posts" or then.rows[name] or now.rows.get(name)
    }
    due_at = report.built_at + timedelta(hours=settings.rebuild_hours)
    if max(growth.values()) >= settings.rebuild_share or due_at <= (until or current_time()):
        return None
    slow = [step for step in graph.steps() if not step.is_live]
    # A fault of the digest does not count, since automation mends the digest alone.
    if any(due.faults for step, due in plan(study, slow).items() if step.name != DIGEST):
        return None
    return Postponement(due_at, growth, settings.rebuild_share)
