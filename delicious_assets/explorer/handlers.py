"""Handles the explorer's requests. Each response is made from one snapshot of the study."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal

import polars as pl
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, RedirectResponse, Response

from delicious_assets.explorer import offline, pages
from delicious_assets.explorer.lookup_runner import LookupRunner
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study import reviews
from delicious_assets.study.reviews.history import Decision
from delicious_assets.study.reviews.ring_ids import current_ring_id
from delicious_assets.study.reviews.versions import changes_since
from delicious_assets.views.addresses import PATH_SEGMENTS, Subject, address
from delicious_assets.views.lookups import Lookup, lookups
from delicious_assets.views.snapshot import Snapshot
from delicious_assets.views.words import quoted

_Second = Annotated[int, Field(gt=-(10**10), lt=10**11)]
_NO_SUCH_FLAG = "There is no such flag now. Its account or ring may no longer be flagged."


class PageParams(BaseModel):
    """The path and query parameters that a page's address may have."""

    id: str = ""
    q: str = ""
    table: str = ""
    sort: str = ""
    page: int = Field(default=1, ge=1, lt=10**12)
    format: Literal["html", "csv", "offline"] = "html"
    since: _Second | None = None
    until: _Second | None = None


class DecisionForm(BaseModel):
    """The fields that a flag's review form posts."""

    alert: str
    decision: Decision
    note: str = ""
    version: str = ""
    """The version of the flag that the page showed."""


def show_page(
    snapshot: Snapshot, subject: Subject, raw_params: Mapping[str, str], *, is_read_only: bool
) -> Response:
    """Answer a GET request with a subject's overview, a page of one lookup's rows, a CSV or a redirect."""
    # A NUL character would end the text of an SQL statement.
    params = PageParams.model_validate(
        {key: value.replace("\0", "\ufffd") for key, value in raw_params.items()}
    )
    if subject in PATH_SEGMENTS and not params.id:
        subject, params.table = "study", PATH_SEGMENTS[subject]
    if subject == "flag":
        return RedirectResponse(_flag_address(_find_flag(snapshot, params.id), params.id))
    runner = _runner_for(snapshot, subject, params)
    if runner is None:
        message = f"This study has no {subject} {quoted(params.id)}."
        return pages.render_template("problem.html", snapshot, 404, message=message, typed=params.id)
    if subject != "table" and not params.table:
        if params.format == "offline":
            return offline.download(replace(runner, during=None))
        is_former = subject == "ring" and params.id not in (runner.name, runner.name_in_links)
        can_decide = not is_read_only and snapshot.study.is_writable
        return pages.overview(runner, can_decide=can_decide, former_id=params.id if is_former else "")
    lookup = (
        _stored_table_lookup(snapshot, params.id)
        if subject == "table"
        else lookups(subject).get(params.table)
    )
    if lookup is None:
        raise HTTPException(404, "There is no such page.")
    if params.format == "csv":
        return pages.download(runner, lookup, sort=params.sort)
    if subject == "study" and lookup.key in ("tables", "all_tables") and not params.sort:
        return pages.table_list(runner, lookup)
    return pages.listing(runner, lookup, sort=params.sort, page=params.page)


def record_decision(snapshot: Snapshot, form: DecisionForm) -> Response:
    """Record a review decision, and redirect to the flag's page.

    Raise `ReviewConflict` if the flag has changed since the page showed it.
    """
    flag = _find_flag(snapshot, form.alert)
    alert = flag["alert"].item()
    reviews.record_decision(
        snapshot.study, flag, form.decision, form.note.strip(), shown={alert: form.version}
    )
    return RedirectResponse(f"{_flag_address(flag, alert)}#alerts", 303)


def show_conflict(snapshot: Snapshot, form: DecisionForm) -> Response:
    """Show the flag's page as it is now, with what has changed, and with the typed note in its form."""
    flag = _find_flag(snapshot, form.alert, "review_queue").row(0, named=True)
    if flag["kind"] == "ring":
        runner = LookupRunner(snapshot, "ring", _ring_number(snapshot, flag["alert"]))
    else:
        runner = LookupRunner(snapshot, "user", flag["users"][0])
    changes = changes_since(form.version, flag)
    refused = pages.RefusedDecision(flag["alert"], form.decision, form.note, changes)
    return pages.overview(runner, can_decide=True, refused=refused)


def show_report(snapshot: Snapshot) -> Response:
    """Serve the study's `report.html`, which brings its own scripts and its own content security policy."""
    snapshot.table("report")
    try:
        page = snapshot.study.report.read_bytes()
    except FileNotFoundError:
        raise HTTPException(404, "The report has been deleted. `delicious run` writes it again.") from None
    return HTMLResponse(page, headers={"Content-Security-Policy": "frame-ancestors 'none'"})


def find_page(snapshot: Snapshot, subject: Subject, name: str) -> LookupRunner | None:
    """Return the runner of a subject's page, or None. A flag's page is its ring's or its user's."""
    if subject == "flag":
        kind, users = _find_flag(snapshot, name).select("kind", "users").row(0)
        subject, name = ("ring", name) if kind == "ring" else ("user", users[0])
    return _runner_for(snapshot, subject, PageParams(id=name))


def _runner_for(snapshot: Snapshot, subject: Subject, params: PageParams) -> LookupRunner | None:
    """Return the lookup runner for the subject that a request names, or None if there is no such subject."""
    if subject in ("study", "search", "table"):
        return LookupRunner(snapshot, subject, params.q.strip() if subject == "search" else params.id)
    name = params.id
    if subject == "ring" and name.startswith("ring-"):
        name = _ring_number(snapshot, name)
    runner = LookupRunner.find(snapshot, subject, name)
    if runner and subject == "ring" and params.since is not None and params.until is not None:
        return replace(runner, during=(params.since, params.until))
    return runner


def _ring_number(snapshot: Snapshot, ring_id: str) -> str:
    """Return the present number of the ring that has this id.

    It reads the rings themselves, because in the middle of a run the alerts may have the old numbers.
    """
    return str(_row_with_id(snapshot, LookupRunner(snapshot, "study").rings, ring_id)["ring"][0])


def _find_flag(snapshot: Snapshot, alert: str, table: str = "alerts") -> pl.DataFrame:
    """Return a flag's row from `alerts` or `review_queue`. Raise a 404 error if there is no such flag."""
    return _row_with_id(snapshot, snapshot.table(table).pl(), alert)


def _row_with_id(snapshot: Snapshot, flags: pl.DataFrame, alert: str) -> pl.DataFrame:
    """Return the row with this id, or that of the ring that had the id before its members changed.

    Raise a 404 error if there is neither.
    """
    if alert not in flags["alert"]:
        rings = flags.filter(pl.col("ring").is_not_null())
        current = current_ring_id(snapshot.study, alert, rings, reviews.read(snapshot.study))
        if current is None:
            raise HTTPException(404, _NO_SUCH_FLAG)
        alert = current
    return flags.filter(pl.col("alert") == alert)


def _flag_address(flag: pl.DataFrame, alert: str) -> str:
    """Return the address of the page on which a flag is reviewed: its ring's or its user's."""
    kind, users = flag.select("kind", "users").row(0)
    return address("ring", alert) if kind == "ring" else address("user", users[0])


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
