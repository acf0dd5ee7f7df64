"""Shows a run's progress on standard error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from delicious_assets.cli.terminal import replace_controls


class _ProgressHandler(logging.Handler):
    """Turns the package's log records into updates of a progress bar and printed lines."""

    def __init__(self, bar: Progress) -> None:
        super().__init__()
        self._bar, self._task = bar, bar.add_task("Starting", total=None)

    def emit(self, record: logging.LogRecord) -> None:
        """Set the bar's total, advance it or name the running step; print any other record as a line."""
        match vars(record):
            case {"steps": steps}:
                self._bar.update(self._task, total=steps, completed=0)
            case {"step": step, "is_computed": is_computed, "cost": cost}:
                self._bar.advance(self._task)
                if is_computed:
                    self._bar.console.print(f"{cost['seconds']:6.1f} s  {step.group}: {step.name}")
            case {"step": step}:
                self._bar.update(self._task, description=step.name)
            case _:
                self._bar.console.print(replace_controls(record.getMessage()))


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the package's log as a progress bar and plain lines while the block runs."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    logger = logging.getLogger("delicious_assets")
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        handler = _ProgressHandler(bar)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
        try:
            yield
        finally:
            logger.removeHandler(handler)
