"""What each request asks for, and its answer from one snapshot."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal

import polars as pl
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, RedirectResponse, Response

from delicious_assets.explorer import pages
from delicious_assets.explorer.facts import Facts
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study import reviews
from delicious_assets.study.reviews.history import Decision
from delicious_assets.study.reviews.ring_ids import current_ring_id
from delicious_assets.study.reviews.versions import changes_since
from delicious_assets.views.addresses import FOLDERS, Subject, address
from delicious_assets.views.lookups import Lookup, lookups
from delicious_assets.views.snapshot import Snapshot
from delicious_assets.views.words import quoted

_Second = Annotated[int, Field(gt=-(10**10), lt=10**11)]
_GONE = "There is no such flag now. Its account or ring may no longer be flagged."


class View(BaseModel):
    """What an address may ask for."""

    id: str = ""
    q: str = ""
    table: str = ""
    sort: str = ""
    page: int = Field(default=1, ge=1, lt=10**12)
    format: Literal["html", "csv"] = "html"
    since: _Second | None = None
    until: _Second | None = None


class Choice(BaseModel):
    """What a flag's buttons post."""

    alert: str
    decision: Decision
    note: str = ""
    version: str = ""
    """The version of the flag that the page showed."""


def show(snapshot: Snapshot, subject: Subject, given: Mapping[str, str], *, is_read_only: bool) -> Response:
    # SQL's text ends at a null.
    view = View.model_validate({key: value.replace("\0", "\ufffd") for key, value in given.items()})
    if subject in FOLDERS and not view.id:
        subject, view.table = "study", FOLDERS[subject]
    if subject == "flag":
        return RedirectResponse(_page_of(_flag(snapshot, view.id), view.id))
    facts = _facts(snapshot, subject, view)
    if facts is None:
        message = f"This study has no {subject} {quoted(view.id)}."
        return pages.rendered("problem.html", snapshot, 404, message=message, typed=view.id)
    if subject != "table" and not view.table:
        is_former = subject == "ring" and view.id not in (facts.name, facts.name_in_links)
        can_decide = not is_read_only and snapshot.study.is_writable
        return pages.overview(facts, can_decide=can_decide, former_id=view.id if is_former else "")
    lookup = _whole(snapshot, view.id) if subject == "table" else lookups(subject).get(view.table)
    if lookup is None:
        raise HTTPException(404, "There is no such page.")
    if view.format == "csv":
        return pages.download(facts, lookup, sort=view.sort)
    if subject == "study" and lookup.key in ("tables", "all_tables") and not view.sort:
        return pages.table_list(facts, lookup)
    return pages.listing(facts, lookup, sort=view.sort, page=view.page)


def decide(snapshot: Snapshot, choice: Choice) -> Response:
    """Record the decision. Raise `ReviewConflict` if the flag is not as the page showed it."""
    flag = _flag(snapshot, choice.alert)
    alert = flag["alert"].item()
    reviews.decide_on(
        snapshot.study, flag, choice.decision, choice.note.strip(), shown={alert: choice.version}
    )
    return RedirectResponse(f"{_page_of(flag, alert)}#alerts", 303)


def conflict(snapshot: Snapshot, choice: Choice) -> Response:
    """Show the flag's page as it is now, with what has changed, and with the typed note in its form."""
    flag = _flag(snapshot, choice.alert, "review_queue").row(0, named=True)
    if flag["kind"] == "ring":
        facts = Facts(snapshot, "ring", _ring_number(snapshot, flag["alert"]))
    else:
        facts = Facts(snapshot, "user", flag["users"][0])
    changes = changes_since(choice.version, flag)
    refused = pages.RefusedDecision(flag["alert"], choice.decision, choice.note, changes)
    return pages.overview(facts, can_decide=True, refused=refused)


def report(snapshot: Snapshot) -> Response:
    """It holds its own scripts, and its own policy for them."""
    snapshot.table("report")
    try:
        page = snapshot.study.report.read_bytes()
    except FileNotFoundError:
        raise HTTPException(404, "The report has been deleted. `delicious run` writes it again.") from None
    return HTMLResponse(page, headers={"Content-Security-Policy": "frame-ancestors 'none'"})


def _facts(snapshot: Snapshot, subject: Subject, view: View) -> Facts | None:
    if subject in ("study", "search", "table"):
        return Facts(snapshot, subject, view.q.strip() if subject == "search" else view.id)
    name = view.id
    if subject == "ring" and name.startswith("ring-"):
        name = _ring_number(snapshot, name)
    facts = Facts.about(snapshot, subject, name)
    if facts and subject == "ring" and view.since is not None and view.until is not None:
        return replace(facts, during=(view.since, view.until))
    return facts


def _ring_number(snapshot: Snapshot, ring_id: str) -> str:
    """Look in the rings themselves, since in the middle of a run the alerts may have the old numbers."""
    return str(_by_id(snapshot, Facts(snapshot, "study").rings, ring_id)["ring"][0])


def _flag(snapshot: Snapshot, alert: str, table: str = "alerts") -> pl.DataFrame:
    return _by_id(snapshot, snapshot.table(table).pl(), alert)


def _by_id(snapshot: Snapshot, flags: pl.DataFrame, alert: str) -> pl.DataFrame:
    """Return the row with this id, or that of the ring which had the id before its members changed."""
    if alert not in flags["alert"]:
        rings = flags.filter(pl.col("ring").is_not_null())
        current = current_ring_id(snapshot.study, alert, rings, reviews.read(snapshot.study))
        if current is None:
            raise HTTPException(404, _GONE)
        alert = current
    return flags.filter(pl.col("alert") == alert)


def _page_of(flag: pl.DataFrame, alert: str) -> str:
    kind, users = flag.select("kind", "users").row(0)
    return address("ring", alert) if kind == "ring" else address("user", users[0])


def _whole(snapshot: Snapshot, name: str) -> Lookup | None:
    """One of the study's tables, as it is stored."""
    if name not in CATALOGUE:
        return None
    table, manifest = CATALOGUE[name], snapshot.manifests.get(name)
    caption = (
        f"{table.description} {manifest.note or ''}" if manifest and manifest.rows else table.description
    )
    headings = {column.name: column.name for column in table.columns}
    return Lookup("table", name, name, f"FROM {name}", position=0, caption=caption, headings=headings)
