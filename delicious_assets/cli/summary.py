"""Prints the summary at the end of a run."""

import json
import logging
import os
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from delicious_assets.cli.terminal import replace_controls
from delicious_assets.orchestration.summary import RunSummary
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views.words import count_phrase

_SOURCES_SHOWN = 20


class _NoticeHandler(logging.Handler):
    """Collects the messages of the log records that are marked `is_notice`."""

    def __init__(self) -> None:
        super().__init__()
        self.notices: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        """Keep the record's message if it is a notice."""
        if getattr(record, "is_notice", False):
            self.notices.append(record.getMessage())


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """Yield a list that collects the warnings about settings that are logged in the block.

    The summary repeats them, since a run's progress scrolls them away.
    """
    logger, handler = logging.getLogger("delicious_assets"), _NoticeHandler()
    logger.addHandler(handler)
    try:
        yield handler.notices
    finally:
        logger.removeHandler(handler)


def print_summary(study: StudyFolder, summary: RunSummary, notices: Sequence[str], *, as_json: bool) -> None:
    """Print a run's errors, and then its sources, findings, warnings and next commands, as text or JSON."""
    built = study.store.manifests()
    sources = study.table("sources").drop("reading").to_dicts() if "sources" in built else []
    for source in sources:
        if source["format"] == "unreadable":
            click.echo(
                replace_controls(f"Warning: left out {source['source']}: {source['problem']}"), err=True
            )
    for error in summary.errors:
        click.echo(replace_controls(f"Error: {error}"), err=True)
    if as_json:
        extras = {"study": str(study.folder), "sources": sources, "notes": study.notes(), "notices": notices}
        click.echo(json.dumps(asdict(summary) | extras))
        return

    computed = count_phrase(len(summary.computed), "table") if summary.computed else "no tables"
    lines = [f"\n{study.title}: {computed} computed.", "\nSources"]
    lines += (line for source in sources[:_SOURCES_SHOWN] for line in _source_lines(source))
    if len(sources) > _SOURCES_SHOWN:
        lines.append(f"  and {len(sources) - _SOURCES_SHOWN:,} more, in the table `sources`")
    if summary.is_report_current:
        lines += ["\nFindings", *(_format_bullet(sentence) for sentence in study.table("report")["sentence"])]
    elif "report" in built:
        lines += ["\nThe report is out of date until a whole run ends."]
    if warnings := [*notices, *summary.warnings_in_words()]:
        lines += ["\nWarnings", *map(_format_bullet, warnings)]
    study_argument, flag_count = (
        f"--study {_shell_path(study.folder)}",
        count_phrase(len(summary.unreviewed), "flag"),
    )
    lines += [
        "\nNext",
        *([f"  open {_shell_path(study.report)} in a browser"] if summary.is_report_current else []),
        *([f"  delicious explore {study_argument}"] if "posts" in built else []),
        *([f"  delicious review {study_argument}  # {flag_count} to review"] if summary.unreviewed else []),
        f'  delicious query {study_argument} "FROM tag_popularity LIMIT 10"',
        f"  delicious ui {study_argument}",
    ]
    for line in lines:
        click.echo(replace_controls(line))


def _source_lines(source: dict[str, Any]) -> Iterator[str]:
    """Yield the summary's lines for one source: its format, row counts, encoding, columns and first post."""
    line = f"  {source['source']}: {source['format']}"
    if source["rows_read"]:
        used = count_phrase(source["rows_used"], "row")
        line += f", {used} used, {source['rows_rejected']:,} rejected, {source['rows_private']:,} private"
    yield line
    details = {
        "encoding": source["encoding"],
        "columns": ", ".join(source["roles"]),
        "ignored": textwrap.shorten(", ".join(source["ignored_columns"]), 200, placeholder=" ..."),
        "first": source["first_post"],
    }
    for label, text in details.items():
        if text:
            yield f"    {label + ':':<10}{text}"


def _format_bullet(sentence: str) -> str:
    """Format a sentence as an indented bullet point, wrapped to 100 columns."""
    return textwrap.fill(
        sentence, width=100, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False
    )


def _shell_path(path: Path) -> str:
    """Return the shorter of a path and its relative form, quoted for a shell."""
    return shlex.quote(min(str(path), os.path.relpath(path), key=len))
