"""Prints the summary at the end of a run, which fits in 40 lines of a terminal."""

import json
import os
import shlex
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from math import ceil
from pathlib import Path
from typing import Any, Self

import click
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from delicious_assets.cli.terminal import replace_controls
from delicious_assets.compute.engine import sql
from delicious_assets.orchestration.summary import RunSummary
from delicious_assets.report.findings import skipped_analyses
from delicious_assets.sources.ingest.report import with_first_posts_in_terms
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views.headlines import MAX_HEADLINES
from delicious_assets.views.words import Terms, count_phrase, join_with_and

# Of the 40 lines, progress takes one and `delicious report` adds two.
_LINES = 37
_NARROWEST, _WIDEST = 80, 110
_ITEM_LINES, _NEXT_LINES, _UNREADABLE_LINES = 3, 6, 4
_DETAILS_BY_IMPORTANCE = ("rejected", "columns", "first", "ignored", "encoding")


@dataclass(frozen=True)
class StateBefore:
    """What a study held before a run, so that the summary can say what the run changed."""

    posts: int | None = None
    findings: Collection[str] | None = None
    """The report's sentences, if the run changes settings. The summary then lists those that differ."""

    @classmethod
    def of(cls, study: StudyFolder, *, changes_settings: bool) -> Self:
        """Describe a study that is about to be run. It need not exist yet."""
        posts = study.store.manifest("posts")
        report = study.store.intact_manifest("report") if changes_settings else None
        findings = set(study.store.scan("report", report.parts).pl()["sentence"]) if report else None
        return cls(posts.rows if posts else None, findings or None)


def print_summary(
    study: StudyFolder,
    summary: RunSummary,
    notices: Sequence[str],
    *,
    as_json: bool,
    before: StateBefore = StateBefore(),
) -> None:
    """Print a run's errors, and then its sources, headlines, warnings and next commands, as text or JSON."""
    rows = {name: manifest.rows for name, manifest in study.store.manifests().items()}
    sources = study.table("sources").drop("reading").to_dicts() if "sources" in rows else []
    left_out = [
        f"Warning: left out {source['source']}: {source['problem']}"
        for source in sources
        if source["format"] == "unreadable"
    ]
    errors = [f"Error: {error}" for error in summary.errors]
    if as_json:
        _echo([*notices, *left_out, *errors], err=True)
        extras = {"study": str(study.folder), "sources": sources, "notes": study.notes(), "notices": notices}
        click.echo(json.dumps(asdict(summary) | extras))
        return

    more_files = "Warning: left out {:,} more; the table `sources` says why."
    # A problem names its way out, so it is printed whole, for the terminal to wrap.
    left_out = _fit([[line] for line in left_out], _UNREADABLE_LINES, more_files, at_least=1)
    _echo([*left_out, *errors], err=True)

    computed = count_phrase(len(summary.computed), "table") if summary.computed else "no tables"
    title = ["", f"{study.title}: {computed} computed.{_describe_growth(before.posts, rows.get('posts'))}"]
    results, next_steps = _result_lines(study, summary, rows, before), _next_lines(study, summary, rows)
    room = _LINES - _height([*left_out, *title, *results, *next_steps])
    failed_checks = map(Terms(has_messages=bool(rows.get("messages"))), summary.warnings_in_words())
    warnings = [_wrap(text, "  - ", limit=None) for text in (*notices, *failed_checks)]
    # The sources keep their heading and two lines, and the warnings' heading takes two more.
    warned = _fit(warnings, min(room - 6, 10), "  {:,} more warnings are not shown.")
    warned = ["", "Warnings", *warned] if warned else []
    sources = with_first_posts_in_terms(study.rows("sources")).pl().to_dicts() if sources else []
    read = ["", "Sources", *_source_lines(sources, _rejections(study, sources), room - len(warned) - 2)]
    _echo([*title, *read, *results, *warned, *next_steps])


def _describe_growth(before: int | None, now: int | None) -> str:
    """Return a sentence on how the number of posts changed, with a space before it, or "" if it did not."""
    if before is None or now is None or before == now:
        return ""
    return (
        f" It has {count_phrase(now, 'post')}, {abs(now - before):,} {'more' if now > before else 'fewer'}."
    )


def _result_lines(
    study: StudyFolder, summary: RunSummary, rows: dict[str, int], before: StateBefore
) -> list[str]:
    """Return the headlines, or the findings that new settings changed, and a line on what was skipped."""
    if not summary.is_report_current:
        return ["", "The report is out of date until a whole run ends."] if "report" in rows else []
    report = study.table("report")
    if before.findings is None:
        sentences = report.filter("is_headline")["sentence"]
        lines = ["", "Headlines", *(line for sentence in sentences for line in _wrap(sentence, "  - "))]
    elif changed := [_wrap(one, "  - ") for one in report["sentence"] if one not in before.findings]:
        listed = _fit(changed, MAX_HEADLINES * _ITEM_LINES, "  {:,} more are in the report.")
        lines = ["", "Findings that changed", *listed]
    else:
        lines = ["", "The settings are saved. The report has no new finding."]
    skipped = skipped_analyses({name for name, count in rows.items() if not count})
    for named in range(len(skipped), 0, -1):
        rest = [f"{len(skipped) - named} more"] if named < len(skipped) else []
        line = f"Skipped for lack of data: {join_with_and([*skipped[:named], *rest])}."
        if len(line) <= _width():
            return [*lines, "", line]
    return lines


def _next_lines(study: StudyFolder, summary: RunSummary, built: Collection[str]) -> list[str]:
    """Return the commands that work on the tables that are built, the most useful first."""
    at = f"--study {_shell_path(study.folder)}"
    table = next((name for name in ("tag_popularity", "posts", "sources") if name in built), None)
    commands = {
        f"open {_shell_path(study.report)} in a browser": summary.is_report_current,
        f"delicious run {at}  # build the rest": not summary.is_report_current,
        f"delicious review {at}  # {count_phrase(len(summary.unreviewed), 'flag')} to review": bool(
            summary.unreviewed
        ),
        f"delicious explore {at}": "posts" in built,
        f'delicious query {at} "FROM {table} LIMIT 10"': table is not None,
        f"delicious ui {at}": True,
    }
    usable = [[f"  {command}"] for command, works in commands.items() if works]
    return ["", "Next", *_fit(usable, _NEXT_LINES, at_least=1)]


def _rejections(study: StudyFolder, sources: Sequence[dict[str, Any]]) -> dict[str, str]:
    """Map each source that has rejected rows to their reasons and counts, the commonest first."""
    if not any(source["rows_rejected"] for source in sources):
        return {}
    return dict(
        sql(
            """SELECT source, string_agg(format('{} ({:,})', reason, size), ', ' ORDER BY size DESC, reason)
               FROM (SELECT source, reason, count(*) AS size FROM t GROUP BY ALL) GROUP BY source""",
            t=study.rows("rejected_rows"),
        )
        .pl()
        .rows()
    )


def _source_lines(sources: Sequence[dict[str, Any]], rejections: Mapping[str, str], room: int) -> list[str]:
    """Say how each source was read, with as many kinds of detail as fit in `room` lines."""
    counts, details = [], []
    for source in sources:
        line = f"{source['source']}: {source['format']}"
        if source["rows_read"]:
            used = count_phrase(source["rows_used"], "row")
            line += f", {used} used, {source['rows_rejected']:,} rejected, {source['rows_private']:,} private"
        counts.append(_wrap(line, "  "))
        details.append(
            {
                "encoding": source["encoding"],
                "columns": ", ".join(source["roles"]),
                "ignored": ", ".join(source["ignored_columns"]),
                "first": source["first_post"],
                "rejected": rejections.get(source["source"]),
            }
        )
    for kept in range(len(_DETAILS_BY_IMPORTANCE), 0, -1) if len(sources) <= room else ():
        lines = []
        for count, texts in zip(counts, details, strict=True):
            shown = [label for label in texts if texts[label] and label in _DETAILS_BY_IMPORTANCE[:kept]]
            lines += count + [
                line for label in shown for line in _wrap(texts[label], f"    {label + ':':<10}")
            ]
        if len(lines) <= room:
            return lines
    return _fit(counts, room, "  {:,} more are in the table `sources`.")


def _fit(items: Sequence[list[str]], room: int, rest: str = "", *, at_least: int = 0) -> list[str]:
    """Return the first items that fit in `room` lines, and then `rest` with the number of the others."""
    for count in range(min(len(items), max(room, at_least)), -1, -1):
        lines = [line for item in items[:count] for line in item]
        lines += [rest.format(len(items) - count)] if rest and count < len(items) else []
        if _height(lines) <= room or count <= at_least:
            break
    return lines


def _wrap(text: str, prefix: str, *, limit: int | None = _ITEM_LINES) -> list[str]:
    """Wrap text after a prefix to the terminal's width, and cut it with an ellipsis after `limit` lines."""
    width = _width() - len(prefix)
    wrapped = Text(" ".join(replace_controls(text).split())).wrap(Console(), width)
    lines = [line.plain.rstrip() for line in wrapped]
    if limit and len(lines) > limit:
        last = Text(f"{lines[limit - 1]} {lines[limit]}")
        last.truncate(width, overflow="ellipsis")
        lines[limit - 1 :] = [last.plain]
    return [(" " * len(prefix) if number else prefix) + line for number, line in enumerate(lines)]


def _height(lines: Sequence[str]) -> int:
    """Count the lines that a terminal shows, where a long one takes several."""
    return sum(ceil(cell_len(part) / _width()) or 1 for line in lines for part in line.split("\n"))


def _width() -> int:
    """Return the number of columns to fill. A file or a pipe gets the narrowest."""
    return min(max(shutil.get_terminal_size((_NARROWEST, _LINES)).columns, _NARROWEST), _WIDEST)


def _echo(lines: Sequence[str], *, err: bool = False) -> None:
    """Print lines with their control characters replaced."""
    for line in lines:
        click.echo(replace_controls(line), err=err)


def _shell_path(path: Path) -> str:
    """Return the shorter of a path and its relative form, quoted for a shell."""
    return shlex.quote(min(str(path), os.path.relpath(path), key=len))
