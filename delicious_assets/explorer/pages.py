"""Renders the explorer's pages: a subject's overview, one lookup's rows in full, and those rows as CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, partial
from itertools import chain
from typing import Any
from urllib.parse import parse_qsl

import jinja2
import polars as pl
from starlette.responses import HTMLResponse, Response, StreamingResponse

from delicious_assets.compute.engine import sql
from delicious_assets.compute.periods import period_of
from delicious_assets.compute.placeholders import is_placeholder
from delicious_assets.explorer import templates
from delicious_assets.explorer.index.search import has_phrase
from delicious_assets.explorer.lookup_runner import LookupResult, LookupRunner, run_in_parallel
from delicious_assets.explorer.period_filter import date_column
from delicious_assets.explorer.periods.opening import PeriodOpening
from delicious_assets.explorer.periods.series import join_tags, split_tags
from delicious_assets.explorer.periods.span import data_span
from delicious_assets.report.exporting import for_spreadsheet
from delicious_assets.report.page import html
from delicious_assets.views import rendering
from delicious_assets.views.addresses import NUMBERED_SUBJECTS, PATH_SEGMENTS, address
from delicious_assets.views.exhibits import Chart, Figure
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.snapshot import Snapshot
from delicious_assets.views.table_view import TableView, bookmark_link, lookup_view, period_address, safe_url
from delicious_assets.views.words import Terms, join_with_and, quoted, shortened

PAGE_ROWS = 50
_CSV_ROWS = 50_000
_ONE_PANEL = Figure(list, "", "", columns=1)


@dataclass(frozen=True, eq=False)
class PageSection:
    """One lookup's part of a page: its rows, their table view, its charts and its notes."""

    result: LookupResult
    view: TableView
    specs: list[Chart]
    key: str | None
    """The `table` parameter in the section's links. A stored table's page has one section, and needs none."""
    empty_reason: str
    staleness_note: str

    @property
    def lookup(self) -> Lookup:
        return self.result.lookup

    @property
    def is_empty(self) -> bool:
        """Tell whether the section has neither rows nor charts."""
        return not (self.specs or len(self.result.rows))

    @property
    def date_heading(self) -> str:
        """Return the heading of the column that a filter by period goes by, or "" if there is none."""
        name = date_column(self.result.rows.schema)
        return (self.lookup.heading(name) or name) if name else ""

    @property
    def shows_dates(self) -> bool:
        """Tell whether any of the section's cells is a date."""
        return any(value.is_date for column in self.view.columns for cell in column.cells for value in cell)

    @property
    def is_shown(self) -> bool:
        """Tell whether the section appears on the page: it has content, or a text to show in its place."""
        return not self.is_empty or bool(self.lookup.if_none)


@dataclass(frozen=True)
class RefusedDecision:
    """A decision that was not recorded, because its flag had changed."""

    alert: str
    decision: str
    note: str
    changes: Sequence[str]


def overview(
    runner: LookupRunner,
    *,
    can_decide: bool,
    former_id: str = "",
    refused: RefusedDecision | None = None,
    only: str = "",
    unknown_tags: Sequence[str] = (),
) -> Response:
    """Render a subject's page, with the first rows and the charts of each of its lookups.

    `former_id` is the outdated id by which a ring was requested. `refused` is a decision that was not
    recorded, which the page explains with status 409. `only` is the key of the one lookup to show, and
    `unknown_tags` are those that could not be compared.
    """

    def preview(lookup: Lookup) -> LookupResult:
        """Return a lookup's first rows and its charts."""
        if lookup.form == "chart":
            return LookupResult(lookup, pl.DataFrame(), charts=runner.charts(lookup))
        result = runner.fetch(lookup, lookup.rows_shown)
        return replace(result, charts=runner.charts(lookup)) if len(result.rows) else result

    results = run_in_parallel(preview, runner.parts(only))
    missing = [lookup.title for lookup, result in results.items() if result is None]
    built = [item for item in results.values() if item]
    with_form = {alert for item in built if item.lookup.form == "review" for alert in item.rows["alert"]}
    return _render_subject_page(
        "overview.html",
        runner,
        built,
        status=409 if refused else 200,
        missing=missing,
        can_decide=can_decide,
        former_id=former_id,
        only=only,
        unknown_tags=unknown_tags,
        refused=refused,
        has_its_form=refused is not None and refused.alert in with_form,
    )


def listing(
    runner: LookupRunner, lookup: Lookup, *, sort: str, page: int, page_rows: int = PAGE_ROWS
) -> Response:
    """Render one page of a lookup's rows, sorted by `sort`, with links to the other pages."""
    skip = (page - 1) * page_rows
    # A stored table is shown under the names of its columns.
    lookup = lookup if runner.subject == "table" else lookup.in_terms(runner.snapshot.terms)
    result = runner.fetch(lookup, page_rows, skip=skip, sort=sort)
    pages = result.total and -(-result.total // page_rows)
    return _render_subject_page(
        "listing.html", runner, [result], sort=sort, page=page, pages=pages, skip=skip
    )


def table_list(runner: LookupRunner, lookup: Lookup) -> Response:
    """Render the list of the study's tables on one page, with a section for each question."""
    groups = runner.fetch(lookup, None).rows.partition_by("question", as_dict=True, include_key=False)
    results = [
        LookupResult(replace(lookup, title=runner.snapshot.terms(str(question))), rows)
        for (question,), rows in groups.items()
    ]
    return _render_subject_page("tables.html", runner, results, lookup=lookup)


def download(runner: LookupRunner, lookup: Lookup, *, sort: str) -> Response:
    """Stream all of a lookup's rows as CSV.

    The first batch is read before the response starts, so that a failure can still get an error page.
    """
    rows = runner.ordered(lookup, sort)
    batches = rows.batches(_CSV_ROWS)
    first = next(batches, None)
    first = sql("FROM t LIMIT 0", t=rows).pl() if first is None else first

    def lines() -> Iterator[str]:
        """Yield the CSV text one batch at a time, with the header in the first."""
        for batch in chain([first], batches):
            shown = runner.for_programs(LookupResult(lookup, batch))
            yield for_spreadsheet(shown).write_csv(include_header=batch is first)

    headers = {"Content-Disposition": f'attachment; filename="{lookup.key}.csv"'}
    return StreamingResponse(lines(), headers=headers, media_type="text/csv")


def render_template(template: str, snapshot: Snapshot | None, status: int = 200, **values: Any) -> Response:
    """Render a template as an HTML response, with handles in place of Bluesky DIDs.

    `snapshot` is None if the study itself cannot be read.
    """
    values = {"subject": "", "typed": "", "has_charts": False, "current": "", "note": ""} | values
    values["terms"] = snapshot.terms if snapshot else Terms()
    page = _environment().get_template(template).render(study=snapshot, **values)
    return HTMLResponse(snapshot.handles.in_text(page) if snapshot else page, status)


def _render_subject_page(
    template: str, runner: LookupRunner, results: list[LookupResult], **values: Any
) -> Response:
    """Render a template with a section for each lookup result, and the subject's heading and links."""
    subject, name = runner.subject, runner.name
    own_bookmark = [name] if subject == "bookmark" else []
    titles = runner.titles(chain(own_bookmark, *(result.bookmarks() for result in results)))
    zone, study_zone = runner.zone, runner.snapshot.time_zone
    has_rings = any(result.lookup.link(column) == "ring" for result in results for column in result.rows)
    ring_ids = runner.ring_ids() if has_rings else {}
    handles = runner.snapshot.handles
    sections = [
        PageSection(
            result,
            handles.in_view(
                lookup_view(result.lookup, result.rows, titles, zone, ring_ids, study_zone=study_zone)
            ),
            rendering.browser_specs(_ONE_PANEL, runner.snapshot.terms.in_chart(result.charts)),
            None if subject == "table" else result.lookup.key,
            runner.empty_reason(result.lookup),
            runner.staleness_note(result.lookup),
        )
        for result in results
    ]
    since, until = runner.during or (None, None)
    headings = {
        "study": runner.snapshot.name,
        "search": f"Search for {shortened(name, 60) if has_phrase(name) else quoted(name)}",
    }
    headings |= {kind: f"{kind.capitalize()} {name}" for kind in NUMBERED_SUBJECTS}
    if subject == "user":
        headings["user"] = shortened(handles.names([name])[0])
    opening = PeriodOpening(runner.period, data_span(runner.snapshot)) if subject == "period" else None
    if opening:
        headings["period"] = opening.period.label[0].upper() + opening.period.label[1:]
    if subject == "compare":
        headings["compare"] = shortened(join_with_and(split_tags(name) or ["Compare tags"]))
    if runner.group:
        headings[subject] = shortened(runner.group.name)
    return render_template(
        template,
        runner.snapshot,
        subject=subject,
        name=name,
        group=runner.group,
        opening=opening,
        within=runner.within,
        heading=bookmark_link(name, titles).text if own_bookmark else headings.get(subject, shortened(name)),
        url=safe_url(titles.get(name, (None, None))[1] or name) if own_bookmark else "",
        is_message=any(map(is_placeholder, own_bookmark)),
        typed=name if subject == "search" else "",
        current=PATH_SEGMENTS.get("flag" if subject == "ring" else subject)
        or (results[0].lookup.key if template == "listing.html" else ""),
        here=partial(
            address,
            subject,
            runner.name_in_links,
            since=since,
            until=until,
            period=runner.within and runner.within.name,
        ),
        span=[f"{datetime.fromtimestamp(end, UTC):%Y-%m-%d %H:%M:%S}" for end in runner.during or ()],
        sections=sections,
        zone=zone,
        as_of=runner.snapshot.recency.describe_age(["posts"]),
        has_charts=any(section.specs for section in sections),
        **values,
    )


@cache
def _environment() -> jinja2.Environment:
    """Return the explorer's Jinja environment, in which templates can build addresses."""
    environment = html.jinja_environment(templates)
    helpers = (address, join_tags, partial, period_address, period_of, split_address)
    environment.globals |= {helper.__name__: helper for helper in helpers}
    return environment


def split_address(href: str) -> tuple[str, list[tuple[str, str]]]:
    """Split an address into its path and its query's parameters, for a form that leads to it."""
    path, _, query = href.partition("?")
    return path, parse_qsl(query)
