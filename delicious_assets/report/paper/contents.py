"""Chooses the tables and figures of a paper's export, and refuses those that are out of date."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from delicious_assets.build import graph
from delicious_assets.build.freshness import staleness
from delicious_assets.build.step import Step
from delicious_assets.compute.engine import Query, sql
from delicious_assets.errors import InputError, did_you_mean
from delicious_assets.report.comparison.periods import tables_for_periods
from delicious_assets.report.drawing import Drawing, draw
from delicious_assets.report.exporting import rows_to_export
from delicious_assets.sources.ingest.scoping import stored_sources
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views.sections import figures
from delicious_assets.views.words import shortened

NOT_REBUILT = frozenset({"sources", "crawls", "alerts", "alert_deliveries", "report"})
"""These tables also depend on files' names, crawls or moderators' decisions, so no rebuild repeats them."""
_TITLES = {column.name for table in CATALOGUE.values() for column in table.columns if column.shows == "title"}


@dataclass(frozen=True)
class PaperContents:
    """The tables and figures to write, and the steps that made them."""

    tables: dict[str, Query]
    drawings: list[Drawing]
    steps: list[Step]
    compared: list[str]
    """The tables that a rebuild must match: those written, drawn or compared by period, and the data."""
    left_out: list[str]
    """The tables and columns that the default choice omits, because they hold posts or messages' text."""


def choose_contents(study: StudyFolder, names: Sequence[str], *, has_periods: bool) -> PaperContents:
    """Return the named tables and figures, or with no names every built result and every figure."""
    for name in names:
        _refuse_name(name)
    built = study.store.manifests().keys()
    results = [name for name, table in CATALOGUE.items() if table.tier == "result" and name in built]
    with_posts = [] if names else [name for name in results if _lists_posts(name)]
    tables = [
        name
        for name in dict.fromkeys(names or results)
        if name in CATALOGUE and name not in {*with_posts, *NOT_REBUILT}
    ]
    chosen = [
        figure
        for figure in figures().values()
        if (figure.name in names if names else set(figure.tables) <= built - (NOT_REBUILT - {"sources"}))
    ]
    needed = {"posts", "follows", *tables, *(tables_for_periods(study) if has_periods else ())}
    needed |= {"messages"} & built
    refuse_stale(study, graph.steps_behind(needed.union(*(figure.tables for figure in chosen))))

    settings = study.settings.posts
    has_text = settings.keep_text and not settings.pseudonymize and bool(stored_sources(study).messages())
    hidden = {name: _text_columns(name) if has_text and not names else [] for name in built}
    drawings = []
    for figure in chosen:
        if names:
            drawings.append(draw(study, figure.name))
        # A figure may label a point with a title, but draws no prose.
        elif panels := figure.of(
            {n: _blanked(study.rows(n), [c for c in hidden[n] if c in _TITLES]) for n in figure.tables}
        ):
            drawings.append(Drawing(figure, panels, study.settings.study.is_synthetic))
    needed = needed.union(*(drawing.figure.tables for drawing in drawings))
    return PaperContents(
        {name: _blanked(rows_to_export(study, name), hidden[name]) for name in sorted(tables)},
        drawings,
        [step for step in graph.steps_behind(needed) if step.name != "crawls"],
        sorted(needed - NOT_REBUILT),
        sorted([*with_posts, *(f"{name}.{column}" for name in tables for column in hidden[name])]),
    )


def without_text(name: str, rows: Query) -> Query:
    """Return a table's rows as the default choice writes them in a study that holds messages' text."""
    return _blanked(rows, _text_columns(name))


def refuse_stale(study: StudyFolder, steps: Collection[Step]) -> None:
    """Raise InputError unless every step's tables are what today's sources, settings and code give.

    Tables that pass were all built under the same settings, and none has been redacted.
    """
    study.refuse_real_names()
    manifests = study.store.manifests()
    for step in steps:
        inputs = {name: manifests[name] for name in step.inputs if name in manifests}
        # A crawl is always due. What it saved is checked as a source.
        if step.name != "crawls" and (reasons := staleness(step, study, inputs).reasons):
            raise InputError(
                f"A paper's export needs current tables, and {step.tables[0]} is not: "
                f"{shortened('; '.join(reasons[:3]))}. Run `delicious run --study {study.folder}`, "
                "after undoing any change that the paper did not use."
            )


def _refuse_name(name: str) -> None:
    """Raise InputError unless this names a table or figure that can be rebuilt."""
    if name not in CATALOGUE and name not in figures():
        hint = did_you_mean(name, [*CATALOGUE, *figures()]) or "`delicious export` lists them."
        raise InputError(f"There is no table or figure {shortened(name)}. {hint}")
    if name in NOT_REBUILT or (name in figures() and "alerts" in figures()[name].tables):
        raise InputError(
            f"{name} depends on files' names, crawls or moderators' decisions, so it cannot be rebuilt. "
            f"Write it by itself with `delicious export {name}`."
        )


def _lists_posts(name: str) -> bool:
    """Tell whether a table's rows are single posts: who saved which bookmark, and when."""
    columns = CATALOGUE[name].columns
    has_time = any(column.name == "posted_at" for column in columns)
    return has_time and {"user", "bookmark"} <= {column.shows for column in columns}


@cache
def _text_columns(name: str) -> list[str]:
    """Return the columns of a table that may quote a message. A message's text is also its title."""
    reads_text = any(table == "messages" or _text_columns(table) for table in graph.step_of(name).inputs)
    return [
        column.name
        for column in CATALOGUE[name].columns
        if (reads_text and column.shows in ("title", "prose")) or (name, column.name) == ("titles", "title")
    ]


def _blanked(rows: Query, columns: Sequence[str]) -> Query:
    """Return the rows with these text columns emptied."""
    if not columns:
        return rows
    types = rows.types()
    empty = ", ".join(f'NULL::{types[name]} AS "{name}"' for name in columns)
    return sql(f"SELECT * REPLACE ({empty}) FROM t", t=rows)
