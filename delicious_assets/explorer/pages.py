"""A subject's page, one of its tables in full, and that table as CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, partial
from itertools import chain
from typing import Any

import jinja2
import polars as pl
from starlette.responses import HTMLResponse, Response, StreamingResponse

from delicious_assets.compute.engine import sql
from delicious_assets.explorer import templates
from delicious_assets.explorer.facts import Facts, Found, each
from delicious_assets.report.exporting import for_spreadsheet
from delicious_assets.report.page import html
from delicious_assets.views import rendering
from delicious_assets.views.addresses import FOLDERS, NUMBERED, address
from delicious_assets.views.exhibits import Chart, Figure
from delicious_assets.views.lookups import Lookup, lookups
from delicious_assets.views.snapshot import Snapshot
from delicious_assets.views.table_view import TableView, bookmark_link, lookup_view, safe_url
from delicious_assets.views.words import shortened

PAGE_ROWS = 50
_FIRST_ROWS = {"table": 8, "chips": 20, "facts": 5, "review": 10, "totals": 1}
_CSV_ROWS = 50_000
_ONE_PANEL = Figure(list, "", "", columns=1)


@dataclass(frozen=True, eq=False)
class PagePart:
    found: Found
    view: TableView
    specs: list[Chart]
    key: str | None
    """Its part of an address. A stored table's page has no other rows, and needs none."""
    why_none: str
    lag: str

    @property
    def lookup(self) -> Lookup:
        return self.found.lookup

    @property
    def is_empty(self) -> bool:
        return not (self.specs or len(self.found.rows))

    @property
    def is_shown(self) -> bool:
        return not self.is_empty or bool(self.lookup.if_none)


@dataclass(frozen=True)
class RefusedDecision:
    """A decision that was not recorded, because its flag had changed."""

    alert: str
    decision: str
    note: str
    changes: Sequence[str]


def overview(
    facts: Facts, *, can_decide: bool, former_id: str = "", refused: RefusedDecision | None = None
) -> Response:
    """Show the first rows of every lookup. `former_id` is the outdated id by which a ring was asked for."""

    def brief(lookup: Lookup) -> Found:
        if lookup.form == "chart":
            return Found(lookup, pl.DataFrame(), charts=facts.charts(lookup))
        found = facts.first(lookup, lookup.first_rows or _FIRST_ROWS[lookup.form])
        return replace(found, charts=facts.charts(lookup)) if len(found.rows) else found

    results = each(brief, (one for one in lookups(facts.subject).values() if one.form != "unlisted"))
    missing = [lookup.title for lookup, found in results.items() if found is None]
    found = [one for one in results.values() if one]
    with_form = {alert for one in found if one.lookup.form == "review" for alert in one.rows["alert"]}
    return _subject_page(
        "overview.html",
        facts,
        found,
        status=409 if refused else 200,
        missing=missing,
        can_decide=can_decide,
        former_id=former_id,
        refused=refused,
        has_its_form=refused is not None and refused.alert in with_form,
    )


def listing(facts: Facts, lookup: Lookup, *, sort: str, page: int) -> Response:
    """One page of one lookup's rows."""
    skip = (page - 1) * PAGE_ROWS
    found = facts.first(lookup, PAGE_ROWS, skip=skip, sort=sort)
    pages = found.total and -(-found.total // PAGE_ROWS)
    return _subject_page("listing.html", facts, [found], sort=sort, page=page, pages=pages, skip=skip)


def table_list(facts: Facts, lookup: Lookup) -> Response:
    """Render the list of the study's tables on one page, with a section for each question."""
    groups = facts.first(lookup, None).rows.partition_by("question", as_dict=True, include_key=False)
    found = [Found(replace(lookup, title=str(question)), rows) for (question,), rows in groups.items()]
    return _subject_page("tables.html", facts, found, lookup=lookup)


def download(facts: Facts, lookup: Lookup, *, sort: str) -> Response:
    """All its rows. The first are read at once, so that a failure can still get a page."""
    rows = facts.ordered(lookup, sort)
    batches = rows.batches(_CSV_ROWS)
    first = next(batches, None)
    first = sql("FROM t LIMIT 0", t=rows).pl() if first is None else first

    def lines() -> Iterator[str]:
        for batch in chain([first], batches):
            titled = batch if facts.subject == "table" else facts.with_titles(Found(lookup, batch))
            yield for_spreadsheet(titled).write_csv(include_header=batch is first)

    headers = {"Content-Disposition": f'attachment; filename="{lookup.key}.csv"'}
    return StreamingResponse(lines(), headers=headers, media_type="text/csv")


def rendered(template: str, snapshot: Snapshot | None, status: int = 200, **values: Any) -> Response:
    """Without a snapshot, where the study itself is at fault."""
    values = {"subject": "", "typed": "", "has_charts": False, "current": "", "note": ""} | values
    page = _environment().get_template(template).render(study=snapshot, **values)
    return HTMLResponse(snapshot.handles.in_text(page) if snapshot else page, status)


def _subject_page(template: str, facts: Facts, found: list[Found], **values: Any) -> Response:
    subject, name = facts.subject, facts.name
    own = [name] if subject == "bookmark" else []
    titles = facts.titles(chain(own, *(one.bookmarks() for one in found)))
    # A ring's verdict and timeline are in UTC.
    zone = "UTC" if subject in ("ring", "table") else facts.snapshot.time_zone
    has_rings = any(one.lookup.link(column) == "ring" for one in found for column in one.rows)
    ring_ids = facts.ring_ids() if has_rings else {}
    sections = [
        PagePart(
            one,
            lookup_view(one.lookup, one.rows, titles, zone, ring_ids),
            rendering.specs(_ONE_PANEL, one.charts),
            None if subject == "table" else one.lookup.key,
            facts.why_none(one.lookup),
            facts.lag(one.lookup),
        )
        for one in found
    ]
    since, until = facts.during or (None, None)
    headings = {"study": facts.snapshot.name, "search": f"Search for “{shortened(name, 60)}”"}
    headings |= {kind: f"{kind.capitalize()} {name}" for kind in NUMBERED}
    return rendered(
        template,
        facts.snapshot,
        subject=subject,
        name=name,
        heading=bookmark_link(name, titles).text if own else headings.get(subject, shortened(name)),
        url=safe_url(titles.get(name, (None, None))[1] or name) if own else "",
        typed=name if subject == "search" else "",
        current=FOLDERS.get("flag" if subject == "ring" else subject)
        or (found[0].lookup.key if template == "listing.html" else ""),
        here=partial(address, subject, facts.name_in_links, since=since, until=until),
        span=[f"{datetime.fromtimestamp(end, UTC):%Y-%m-%d %H:%M:%S}" for end in facts.during or ()],
        sections=sections,
        zone=zone,
        as_of=facts.snapshot.recency.in_words(["posts"]),
        has_charts=any(section.specs for section in sections),
        **values,
    )


@cache
def _environment() -> jinja2.Environment:
    environment = html.environment(templates)
    environment.globals["address"] = address
    return environment
