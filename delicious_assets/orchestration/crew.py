"""Builds a run's steps side by side, in its own process and in helpers, where cores and memory allow.

Dagster still goes through the steps one at a time, and records each as it comes to it.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from threading import Condition, Thread

from delicious_assets.engine import default_memory
from delicious_assets.helper import Helper, hire, room_for_helpers
from delicious_assets.orchestration import graph
from delicious_assets.orchestration.builder import Outcome, build
from delicious_assets.orchestration.step import STEP_OF_TABLE, Step
from delicious_assets.study.folder import StudyFolder

# Fewer are done before a helper has loaded its libraries.
_FEWEST_STEPS = 5
_POLL_SECONDS = 1


class Crew:
    """A step goes to the first process that is free once its parents are built, live steps first."""

    def __init__(self, steps: Collection[Step], helpers: list[Helper], memory: int) -> None:
        self.memory = memory // (1 + len(helpers))
        """Of each process."""
        self._steps = set(steps)
        self._waiting = sorted(filter(steps.__contains__, graph.steps()), key=lambda step: not step.is_live)
        self._ended: dict[Step, Outcome | Exception] = {}
        self._news = Condition()
        self._helpers = helpers
        self._threads: list[Thread] = []
        self._is_dismissed = False

    def outcome(self, step: Step, study: StudyFolder, run: str, may_go_on: Callable[[], None]) -> Outcome:
        """Of a step whose turn has come. While a helper has it, this process builds others."""
        if not self._threads:  # The run has its snapshot only now.
            self._threads = [Thread(target=self._lead, args=(one, study, run)) for one in self._helpers]
            for thread in self._threads:
                thread.start()
        while step not in self._ended:
            if taken := self._take(step):
                try:
                    self._end(taken, build(taken, study, may_go_on=may_go_on))
                except Exception as error:
                    self._end(taken, error)
            may_go_on()
        if isinstance(result := self._ended[step], Exception):
            raise result
        return result

    def dismiss(self) -> None:
        with self._news:
            self._is_dismissed = True
            self._news.notify_all()
        for helper in self._helpers:
            helper.kill()
        for thread in self._threads:
            thread.join()

    def _lead(self, helper: Helper, study: StudyFolder, run: str) -> None:
        """A helper that fails or is killed leaves its step to the run's own process, which can say why."""
        step = None
        with suppress(EOFError, OSError):
            helper.wait_until_ready()
            while not self._is_dismissed:
                if step := self._take():
                    self._end(step, helper.build(step.name, study.folder, run, self.memory))
        with self._news:
            self._waiting[:0] = [step] if step and step not in self._ended else []
            self._news.notify_all()

    def _take(self, due: Step | None = None) -> Step | None:
        """None, after a wait, if no step is ready."""
        with self._news:
            if due in self._ended or self._is_dismissed:
                return None
            step = due if due in self._waiting else next(filter(self._is_ready, self._waiting), None)
            if step:
                self._waiting.remove(step)
            else:
                self._news.wait(_POLL_SECONDS)
            return step

    def _is_ready(self, step: Step) -> bool:
        parents = map(self._ended.get, self._steps & {STEP_OF_TABLE[table] for table in step.parents})
        return all(isinstance(parent, Outcome) and not parent.is_blocked for parent in parents)

    def _end(self, step: Step, result: Outcome | Exception) -> None:
        with self._news:
            self._ended[step] = result
            self._news.notify_all()


CREW: ContextVar[Crew | None] = ContextVar("crew", default=None)


@contextmanager
def with_a_crew(study: StudyFolder, steps: Collection[Step], rows: int) -> Iterator[None]:
    """For a run in this thread, of a study with at most so many posts and follows."""
    memory = study.settings.resources.memory or default_memory()
    helpers = hire(room_for_helpers(memory, rows) if len(steps) >= _FEWEST_STEPS else 0)
    token = CREW.set(Crew(steps, helpers, memory) if helpers else None)
    try:
        yield
    finally:
        dismiss_crew()
        CREW.reset(token)


def dismiss_crew() -> None:
    if crew := CREW.get():
        crew.dismiss()
