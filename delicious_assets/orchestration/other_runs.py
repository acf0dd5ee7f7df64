"""Tells the schedule and the sensor what the study's other runs are doing."""

import time
from dataclasses import dataclass
from functools import cached_property

import dagster as dg

from delicious_assets.build import graph
from delicious_assets.build.step import LIVE, Step
from delicious_assets.orchestration.names import asset_keys
from delicious_assets.orchestration.partitions import LAUNCHER
from delicious_assets.store.locks import is_held
from delicious_assets.study.folder import StudyFolder

TIER = "delicious/tier"
SLOW = "slow"

# A run that holds no lock and has been silent for this long was killed.
_SILENT_SECONDS = 120
_TICK_SECONDS = 20
_Status = dg.DagsterRunStatus
_UNFINISHED = [_Status.QUEUED, _Status.NOT_STARTED, _Status.STARTING, _Status.STARTED, _Status.CANCELING]


@dataclass(frozen=True)
class OtherRuns:
    """The study's queued, running and recent runs, as one tick sees them."""

    study: StudyFolder
    instance: dg.DagsterInstance | None
    """A tick that is evaluated by hand may have none."""

    @cached_property
    def going(self) -> list[dg.DagsterRun]:
        """The runs of the study's tables that are queued or alive."""
        runs = self.instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)) if self.instance else []
        return [run for run in runs if _steps_of(run) and self._is_alive(run)]

    def is_at_live_steps(self, run: dg.DagsterRun) -> bool:
        """Return whether a run still has live steps to finish.

        The sensor's slow runs do not count: they include live steps only so that their inputs agree.
        """
        assert self.instance
        stats = self.instance.get_run_step_stats(run.run_id)
        ended = {step.step_key: step.status.name for step in stats if step.end_time and step.status}
        live = [step.name for step in _steps_of(run) if step.is_live]
        # After a failure, the steps that needed it never start.
        has_failed = any(ended.get(name) == "FAILURE" for name in live)
        return run.tags.get(TIER) != SLOW and not has_failed and not ended.keys() >= set(live)

    def has_slow_steps(self) -> bool:
        """Return whether a run with slow steps is going. One in another instance shows only by its lock."""
        if not self.going:
            return is_held(self.study.lock_file)
        return any(not step.is_live for run in self.going for step in _steps_of(run))

    def is_deciding(self, name: str) -> bool:
        """Return whether the schedule or sensor of this name is in a tick, and so may be launching a run."""
        if not (self.instance and self.instance.schedule_storage):
            return False
        states = [state for state in self.instance.all_instigator_state() if state.instigator_name == name]
        since = time.time() - _SILENT_SECONDS
        return any(
            tick.status.name == "STARTED"
            for state in states
            for tick in self.instance.get_ticks(state.instigator_origin_id, state.selector_id, after=since)
        )

    def wait_for_tick(self, name: str) -> None:
        """Wait a little for a tick of that name to end, so that a run which it launches can be seen."""
        deadline = time.monotonic() + _TICK_SECONDS
        while self.is_deciding(name) and time.monotonic() < deadline:
            time.sleep(0.5)

    def was_stopped(self, tier: str) -> bool:
        """Return whether the sensor's last run of this tier neither succeeded nor failed."""
        return any(
            run.status not in (_Status.SUCCESS, _Status.FAILURE)
            for run in self._last_sensor_run({TIER: tier})
        )

    def was_live_last(self) -> bool:
        """Return whether the sensor's last run was a live one, and succeeded."""
        return any(run.tags.get(TIER) == LIVE and run.is_success for run in self._last_sensor_run({}))

    def _last_sensor_run(self, tags: dict[str, str]) -> list[dg.DagsterRun]:
        """Return the sensor's latest run that has these tags, in a list that may be empty."""
        own = dg.RunsFilter(tags={LAUNCHER: "sensor", **tags})
        return list(self.instance.get_runs(own, limit=1)) if self.instance else []

    def _is_alive(self, run: dg.DagsterRun) -> bool:
        """Return whether an unfinished run is queued, has logged lately or holds the lock."""
        assert self.instance
        last = self.instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
        is_recent = any(time.time() - record.timestamp < _SILENT_SECONDS for record in last)
        has_lock = (self.study.snapshots / run.run_id).exists() and is_held(self.study.lock_file)
        return run.status == _Status.QUEUED or is_recent or has_lock


def _steps_of(run: dg.DagsterRun) -> list[Step]:
    """Return the study's steps that a run includes."""
    chosen = run.asset_selection
    return [step for step in graph.steps() if not chosen or chosen & set(asset_keys([step]))]
