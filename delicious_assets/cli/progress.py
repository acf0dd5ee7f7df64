"""Shows a run's progress on standard error, in one line."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from delicious_assets.cli.terminal import replace_controls
from delicious_assets.views.words import count_phrase, shortened

_ACTIVITIES = ("Reading ", "Querying ")


class _ProgressHandler(logging.Handler):
    """Turns the package's log records into updates of a progress bar, and keeps the notices among them."""

    def __init__(self, bar: Progress) -> None:
        super().__init__()
        self._bar, self._task = bar, bar.add_task("Starting", total=None)
        self.notices: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        """Update the bar, or keep a notice for the summary. Print any other record, such as a long wait."""
        # Reading logs a line for each source, of which there may be thousands.
        is_about_source = record.name.startswith("delicious_assets.sources.ingest.")
        match vars(record):
            case {"steps": steps}:
                self._bar.update(self._task, total=steps, completed=0)
                if self._bar.disable:
                    self._bar.console.print(f"Running {count_phrase(steps, 'step')}.")
            case {"is_computed": _}:
                self._bar.advance(self._task)
            case facts if "step" in facts or (is_about_source and str(record.msg).startswith(_ACTIVITIES)):
                self._bar.update(self._task, description=replace_controls(shortened(record.getMessage())))
            case facts if "is_notice" in facts or is_about_source:
                self.notices.append(record.getMessage())
            case _:
                self._bar.console.print(replace_controls(record.getMessage()))


@contextmanager
def show_progress() -> Iterator[list[str]]:
    """Show the package's log as a progress bar while the block runs, and yield the list of its notices.

    The caller prints the notices, unless the block fails. A file or a pipe gets one line in place of the bar.
    """
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    doing = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=40))
    columns = (BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), doing)
    logger = logging.getLogger("delicious_assets")
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        handler = _ProgressHandler(bar)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
        try:
            yield handler.notices
        except BaseException:
            for notice in handler.notices:
                console.print(replace_controls(notice))
            raise
        finally:
            logger.removeHandler(handler)
