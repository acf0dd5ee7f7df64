"""Handles the explorer's requests. Each response is made from one snapshot of the study."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Literal

import polars as pl
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from delicious_assets.compute.periods import parse_period
from delicious_assets.errors import InputError
from delicious_assets.explorer import offline, pages, queue_pages
from delicious_assets.explorer.api.responses import json_listing, json_overview, json_response
from delicious_assets.explorer.lookup_runner import BadRequest, LookupRunner
from delicious_assets.explorer.periods.series import MAX_TAGS, join_tags, split_tags
from delicious_assets.explorer.periods.span import find_period
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study import reviews
from delicious_assets.study.reviews.history import Flag
from delicious_assets.study.reviews.ring_ids import current_ring_id
from delicious_assets.views.addresses import NUMBERED_SUBJECTS, PATH_SEGMENTS, Subject
from delicious_assets.views.lookups import Lookup, lookups
from delicious_assets.views.snapshot import NotBuilt, Snapshot
from delicious_assets.views.words import quoted

MAX_JSON_ROWS = 1000

_Second = Annotated[int, Field(gt=-(10**10), lt=10**11)]


class PageParams(BaseModel):
    """The path and query parameters that a page's address may have."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    id: str = ""
    """The name of the user, tag, bookmark or other subject."""
    q: str = ""
    """The words to search for. A phrase goes in double quotes."""
    tags: str = Field(default="", max_length=10_000)
    """The tags to compare, with commas between them."""
    measure: Literal["counts", "shares"] = "counts"
    table: str = ""
    """The key of one part of the page, whose rows are then listed page by page."""
    period: str = Field(default="", max_length=100)
    """Keeps the rows of a listing that lie in a period, such as 2017 or 2017-07."""
    sort: str = ""
    """The column to sort a listing by. A minus before it sorts in descending order."""
    page: int = Field(default=1, ge=1, lt=10**12)
    top: int | None = Field(default=None, ge=1, le=MAX_JSON_ROWS)
    """The rows of each part, or of each page of a listing. By default, JSON has those that the page shows."""
    format: Literal["html", "csv", "json", "offline"] = "html"
    since: _Second | None = None
    """With `until`, limits a ring's evidence to a span of time, in seconds since 1970."""
    until: _Second | None = None


class UnknownSubject(HTTPException):
    """Raised when an address names a subject that the study lacks. The error page offers to search for it."""

    def __init__(self, message: str, typed: str) -> None:
        super().__init__(404, message)
        self.typed = typed


def show_page(
    snapshot: Snapshot, subject: Subject, raw_params: Mapping[str, str], *, is_read_only: bool
) -> Response:
    """Answer a GET request with a subject's overview or one lookup's rows, in the format that it asks for."""
    params = PageParams.model_validate(raw_params)
    as_json = params.format == "json"
    can_decide = not is_read_only and snapshot.study.is_writable
    if subject in PATH_SEGMENTS and not params.id:
        subject, params.table = "study", PATH_SEGMENTS[subject]
    if subject == "compare":
        params.id, unknown = _stored_tags(snapshot, params.tags)
        if not params.table and params.format != "offline":
            compared = LookupRunner(snapshot, subject, params.id)
            if as_json:
                unknown_tags = pl.DataFrame({"tag": unknown})
                return json_overview(compared, params.top, only=params.measure, unknown_tags=unknown_tags)
            return pages.overview(compared, can_decide=False, only=params.measure, unknown_tags=unknown)
    if subject == "period":
        with _answering_with(404):
            params.id = find_period(snapshot, params.id).name
    is_download = params.format == "offline" and subject not in ("table", "search") and not params.table
    if is_download and (page := find_page(snapshot, subject, params.id)):
        return offline.download(page)
    if subject == "flag":
        return queue_pages.show_flag(snapshot, params.id, can_decide=can_decide, query=raw_params)
    if subject == "study" and params.table in ("flags", "to_review"):
        wanted = queue_pages.parse_filter(
            {**raw_params, "status": "waiting"} if params.table == "to_review" else raw_params
        )
        if params.format in ("csv", "json"):
            return _list_rows(
                LookupRunner(snapshot, "study"), queue_pages.filtered_lookup(snapshot, wanted), params
            )
        return queue_pages.show_queue(
            snapshot, wanted, can_decide=can_decide, sort=params.sort, page=params.page
        )
    former = _unranked_flag(snapshot, subject, params.id)
    # After a live run, tables that are behind may still give someone who was left out an empty page.
    runner = None if former and former["status"] == "left_out" else _runner_for(snapshot, subject, params)
    if former and runner is None:
        return queue_pages.show_former_flag(snapshot, former, can_decide=can_decide, as_json=as_json)
    if runner is None:
        raise UnknownSubject(snapshot.terms(f"This study has no {subject} {quoted(params.id)}."), params.id)
    if subject != "table" and not params.table:
        if as_json:
            return json_overview(runner, params.top)
        is_former = subject in NUMBERED_SUBJECTS and params.id not in (runner.name, runner.name_in_links)
        return pages.overview(runner, can_decide=can_decide, former_id=params.id if is_former else "")
    lookup = (
        _stored_table_lookup(snapshot, params.id)
        if subject == "table"
        else lookups(subject).get(params.table)
    )
    if lookup is None:
        raise HTTPException(404)
    if params.period.strip():
        with _answering_with(400):
            runner = replace(runner, within=parse_period(params.period, snapshot.time_zone))
    return _list_rows(runner, lookup, params)


def _list_rows(runner: LookupRunner, lookup: Lookup, params: PageParams) -> Response:
    """Answer with one lookup's rows: all of them as CSV, or a page of them as JSON or HTML."""
    is_one_page = runner.subject == "study" and lookup.key in ("tables", "all_tables") and not params.sort
    if params.format == "csv":
        return pages.download(runner, lookup, sort=params.sort)
    if params.format == "json":
        page_rows = params.top or (MAX_JSON_ROWS if is_one_page else pages.PAGE_ROWS)
        return json_listing(runner, lookup, sort=params.sort, page=params.page, page_rows=page_rows)
    if is_one_page:
        return pages.table_list(runner, lookup)
    return pages.listing(runner, lookup, sort=params.sort, page=params.page)


def show_report(snapshot: Snapshot, *, as_json: bool) -> Response:
    """Serve the report's findings as JSON, or `report.html` with its own content security policy."""
    if as_json:
        return json_response({"rows": snapshot.table("report").pl()})
    # The page of an earlier release can be read, though its table lacks some of today's columns.
    snapshot.require("report")
    try:
        page = snapshot.study.report.read_bytes()
    except FileNotFoundError:
        raise HTTPException(404, "The report has been deleted. `delicious run` writes it again.") from None
    return HTMLResponse(page, headers={"Content-Security-Policy": "frame-ancestors 'none'"})


def find_page(snapshot: Snapshot, subject: Subject, name: str) -> LookupRunner | None:
    """Return the runner of the page that a name leads to, or None if there is no such page.

    A flag leads to its ring or its user. Only one that the tables no longer hold has a page of its own.
    """
    if subject == "flag":
        flag: Flag | None = next(snapshot.queue.find(name).iter_rows(named=True), None)
        if flag and flag["rank"] is not None:
            is_ring = flag["kind"] == "ring"
            return find_page(
                snapshot, "ring" if is_ring else "user", flag["alert"] if is_ring else flag["users"][0]
            )
    elif runner := _runner_for(snapshot, subject, PageParams(id=name)):
        return runner
    else:
        flag = _unranked_flag(snapshot, subject, name)
    return LookupRunner(snapshot, "flag", flag["alert"]) if flag else None


@contextmanager
def _answering_with(status: int) -> Iterator[None]:
    """Answer with this HTTP status if the block finds a mistake in what was typed."""
    try:
        yield
    except NotBuilt:
        raise
    except InputError as error:
        raise HTTPException(status, str(error)) from None


def _stored_tags(snapshot: Snapshot, typed: str) -> tuple[str, list[str]]:
    """Return a typed list of tags as the study spells them, and the tags that it lacks."""
    tags = split_tags(typed)
    if len(tags) > MAX_TAGS:
        raise BadRequest(f"A chart can tell {MAX_TAGS} tags apart, and these are {len(tags)}. Name fewer.")
    found = {tag: LookupRunner.find(snapshot, "tag", tag) for tag in tags}
    stored = dict.fromkeys(runner.name for runner in found.values() if runner)
    return join_tags(stored), [tag for tag, runner in found.items() if runner is None]


def _runner_for(snapshot: Snapshot, subject: Subject, params: PageParams) -> LookupRunner | None:
    """Return the lookup runner for the subject that a request names, or None if there is no such subject."""
    if subject in ("study", "search", "compare", "table"):
        return LookupRunner(snapshot, subject, params.q.strip() if subject == "search" else params.id)
    name = params.id
    if subject == "ring" and name.startswith("ring-"):
        name = ring_number(snapshot, name)
    runner = LookupRunner.find(snapshot, subject, name)
    if runner and subject == "ring" and params.since is not None and params.until is not None:
        return replace(runner, during=(params.since, params.until))
    return runner


def ring_number(snapshot: Snapshot, ring_id: str) -> str:
    """Return the present number of the ring that has or had this id, or "" if there is none.

    It reads the rings themselves, because in the middle of a run the alerts may have the old numbers.
    """
    rings, alert = LookupRunner(snapshot, "study").rings, ring_id
    if alert not in rings["alert"]:
        alert = (
            current_ring_id(snapshot.study, alert, rings, reviews.load_history(snapshot.study, rings)) or ""
        )
    return str(rings.filter(alert=alert)["ring"].item()) if alert else ""


def _unranked_flag(snapshot: Snapshot, subject: Subject, name: str) -> Flag | None:
    """Return the flag that stands for a user or ring that the tables no longer hold, if there is one."""
    is_flag = subject == "user" or (subject == "ring" and name.startswith("ring-"))
    if not (is_flag and "alerts" in snapshot.manifests):
        return None
    found = snapshot.queue.find(snapshot.handles.user(name) if subject == "user" else name)
    found = found.filter(pl.col("rank").is_null()).sort(pl.col("status") != "left_out", "kind", "alert")
    return found.row(0, named=True) if len(found) else None


def _stored_table_lookup(snapshot: Snapshot, name: str) -> Lookup | None:
    """Return a lookup that shows a whole stored table under its column names, or None for an unknown name."""
    if name not in CATALOGUE:
        return None
    table, manifest = CATALOGUE[name], snapshot.manifests.get(name)
    caption = (
        f"{table.description} {manifest.note or ''}" if manifest and manifest.rows else table.description
    )
    headings = {column.name: column.name for column in table.columns}
    return Lookup("table", name, name, f"FROM {name}", position=0, caption=caption, headings=headings)
