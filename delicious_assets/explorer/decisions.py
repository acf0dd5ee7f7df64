"""Records the decisions that the explorer's forms post, and finds out who made them."""

from collections.abc import Mapping, Sequence

import polars as pl
from pydantic import BaseModel
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from delicious_assets.explorer import handlers, pages, queue_pages
from delicious_assets.explorer.lookup_runner import LookupRunner
from delicious_assets.study import reviews
from delicious_assets.study.reviews.history import Action
from delicious_assets.views.snapshot import Snapshot
from delicious_assets.views.words import shortened

USER_HEADERS = ("X-Forwarded-User", "Remote-User", "X-Remote-User", "X-Auth-Request-User")
"""These are the headers in which authenticating proxies usually name the user."""

_CHECKBOX_PREFIX = "flag:"


class DecisionForm(BaseModel):
    """The fields that a flag's review form posts, or the queue's form for a batch."""

    decision: Action
    note: str = ""
    alert: str = ""
    version: str = ""
    """The version of the flag that the page showed."""
    selected: dict[str, str] = {}
    """For a batch, the shown version of each ticked flag, by its id."""

    @classmethod
    def parse(cls, fields: Mapping[str, str]) -> "DecisionForm":
        """Validate a form's fields.

        Each checkbox has a name of its own, so that a browser cannot restore a tick to another flag's row.
        """
        ticked = (name for name in fields if name.startswith(_CHECKBOX_PREFIX))
        selected = {name.removeprefix(_CHECKBOX_PREFIX): fields[name] for name in ticked}
        return cls.model_validate({**fields, "selected": selected})


def proxy_user(headers: Headers, trusted: Sequence[str]) -> str:
    """Return the user whom the trusted headers name, or "" if they name nobody.

    If they disagree, every name is kept: a proxy may pass on a header that the visitor made up.
    """
    # Starlette reads headers as Latin-1, and proxies send names as UTF-8.
    names = (
        v.encode("latin-1").decode(errors="replace").strip() for h in trusted for v in headers.getlist(h)
    )
    return ", ".join(shortened(name, 100) for name in dict.fromkeys(names) if name)


def decide_on_flag(snapshot: Snapshot, form: DecisionForm, by: str) -> Response:
    """Record a decision and redirect to its flag, or show the flag as it is now if it has changed."""
    found = queue_pages.find_flag(snapshot, form.alert)
    flag = found.row(0, named=True)
    try:
        _record(snapshot, found, form, {flag["alert"]: form.version}, by)
    except reviews.ReviewConflict as conflict:
        refused = pages.RefusedDecision(
            flag["alert"], form.decision, form.note, conflict.changes[flag["alert"]]
        )
        # The snapshot may be older than the decision that caused the conflict.
        snapshot, flag = Snapshot(snapshot.study.folder), conflict.flags.row(0, named=True)
        if flag["rank"] is None:
            return queue_pages.show_former_flag(snapshot, flag, can_decide=True, refused=refused)
        if flag["kind"] == "account":
            runner = LookupRunner(snapshot, "user", flag["users"][0])
        elif number := handlers.ring_number(snapshot, flag["alert"]):
            runner = LookupRunner(snapshot, "ring", number)
        else:
            raise HTTPException(404, queue_pages.NO_SUCH_FLAG) from None
        return pages.overview(runner, can_decide=True, refused=refused)
    return RedirectResponse(f"{queue_pages.flag_address(flag)}#alerts", 303)


def decide_on_batch(snapshot: Snapshot, form: DecisionForm, by: str, params: Mapping[str, str]) -> Response:
    """Record one decision for all ticked flags or for none, and return to the list that `params` describe."""
    wanted, place = queue_pages.parse_filter(params), handlers.PageParams.model_validate(params)
    flags = snapshot.queue.flags.filter(pl.col("alert").is_in(list(form.selected)))
    changes: Mapping[str, Sequence[str]] = {
        alert: ["Its members have changed, or it is no longer flagged."]
        for alert in form.selected
        if alert not in flags["alert"]
    }
    if form.selected and not changes:
        try:
            _record(snapshot, flags, form, form.selected, by)
        except reviews.ReviewConflict as conflict:
            snapshot, changes = Snapshot(snapshot.study.folder), conflict.changes
        else:
            page = place.page if place.page > 1 else None
            return RedirectResponse(
                queue_pages.queue_address(wanted, sort=place.sort or None, page=page), 303
            )
    refused = queue_pages.RefusedBatch(form.note, list(form.selected), changes)
    return queue_pages.show_queue(
        snapshot, wanted, can_decide=True, sort=place.sort, page=place.page, refused=refused
    )


def _record(
    snapshot: Snapshot, flags: pl.DataFrame, form: DecisionForm, shown: Mapping[str, str], by: str
) -> None:
    """Record the form's decision and note for these flags."""
    reviews.record_decision(snapshot.study, flags, form.decision, form.note.strip(), shown=shown, by=by)
