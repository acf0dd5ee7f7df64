"""Handles the explorer's requests. Each response is made from one snapshot of the study."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Literal

import polars as pl
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from delicious_assets.compute.periods import parse_period
from delicious_assets.errors import InputError
from delicious_assets.explorer import offline, pages, queue_pages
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

_Second = Annotated[int, Field(gt=-(10**10), lt=10**11)]


class PageParams(BaseModel):
    """The path and query parameters that a page's address may have."""

    id: str = ""
    q: str = ""
    tags: str = Field(default="", max_length=10_000)
    measure: Literal["counts", "shares"] = "counts"
    table: str = ""
    period: str = Field(default="", max_length=100)
    sort: str = ""
    page: int = Field(default=1, ge=1, lt=10**12)
    format: Literal["html", "csv", "offline"] = "html"
    since: _Second | None = None
    until: _Second | None = None


def show_page(
    snapshot: Snapshot, subject: Subject, raw_params: Mapping[str, str], *, is_read_only: bool
) -> Response:
    """Answer a GET request with a subject's overview, a page of one lookup's rows, a CSV or a redirect."""
    # A NUL character would end the text of an SQL statement.
    raw_params = {key: value.replace("\0", "\ufffd") for key, value in raw_params.items()}
    params = PageParams.model_validate(raw_params)
    can_decide = not is_read_only and snapshot.study.is_writable
    if subject in PATH_SEGMENTS and not params.id:
        subject, params.table = "study", PATH_SEGMENTS[subject]
    if subject == "compare":
        params.id, unknown = _stored_tags(snapshot, params.tags)
        if not params.table and params.format != "offline":
            compared = LookupRunner(snapshot, subject, params.id)
            return pages.overview(compared, can_decide=False, only=params.measure, unknown_tags=unknown)
    if subject == "period":
        with _answering_with(404):
            params.id = find_period(snapshot, params.id).name
    is_download = params.format == "offline" and subject not in ("table", "search") and not params.table
    if is_download and (page := find_page(snapshot, subject, params.id)):
        return offline.download(page)
    if subject == "flag":
        return queue_pages.show_flag(snapshot, params.id, can_decide=can_decide)
    if subject == "study" and params.table in ("flags", "to_review"):
        wanted = queue_pages.parse_filter(
            {**raw_params, "status": "waiting"} if params.table == "to_review" else raw_params
        )
        as_csv = params.format == "csv"
        return queue_pages.show_queue(
            snapshot, wanted, can_decide=can_decide, sort=params.sort, page=params.page, as_csv=as_csv
        )
    former = _unranked_flag(snapshot, subject, params.id)
    # After a live run, tables that are behind may still give someone who was left out an empty page.
    runner = None if former and former["status"] == "left_out" else _runner_for(snapshot, subject, params)
    if former and runner is None:
        return queue_pages.show_former_flag(snapshot, former, can_decide=can_decide)
    if runner is None:
        message = f"This study has no {subject} {quoted(params.id)}."
        return pages.render_template("problem.html", snapshot, 404, message=message, typed=params.id)
    if subject != "table" and not params.table:
        is_former = subject in NUMBERED_SUBJECTS and params.id not in (runner.name, runner.name_in_links)
        return pages.overview(runner, can_decide=can_decide, former_id=params.id if is_former else "")
    lookup = (
        _stored_table_lookup(snapshot, params.id)
        if subject == "table"
        else lookups(subject).get(params.table)
    )
    if lookup is None:
        raise HTTPException(404, "There is no such page.")
    if params.period.strip():
        with _answering_with(400):
            runner = replace(runner, within=parse_period(params.period, snapshot.time_zone))
    if params.format == "csv":
        return pages.download(runner, lookup, sort=params.sort)
    if subject == "study" and lookup.key in ("tables", "all_tables") and not params.sort:
        return pages.table_list(runner, lookup)
    return pages.listing(runner, lookup, sort=params.sort, page=params.page)


def show_report(snapshot: Snapshot) -> Response:
    """Serve the study's `report.html`, which brings its own scripts and its own content security policy."""
    snapshot.table("report")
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
