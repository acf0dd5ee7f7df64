"""Serves the moderator's queue: the filtered list, the next flag, and the page of a flag that has gone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, get_args

import polars as pl
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from delicious_assets.compute.engine import sql
from delicious_assets.explorer import pages
from delicious_assets.explorer.api.responses import json_response
from delicious_assets.explorer.lookup_runner import LookupRunner
from delicious_assets.study.reviews.file import broken_lines
from delicious_assets.study.reviews.filters import FlagFilter, StatusChoice
from delicious_assets.study.reviews.history import Flag
from delicious_assets.views.addresses import address
from delicious_assets.views.lookups import Lookup, lookups
from delicious_assets.views.snapshot import Snapshot
from delicious_assets.views.table_view import format_duration, lookup_view

NO_SUCH_FLAG = "There is no such flag now. Its account or ring may no longer be flagged."


@dataclass(frozen=True)
class RefusedBatch:
    """A decision on several flags that was not recorded, with what changed in each flag that refused it."""

    note: str
    selected: Sequence[str] = ()
    changes: Mapping[str, Sequence[str]] = field(default_factory=dict)


def parse_filter(params: Mapping[str, str]) -> FlagFilter:
    """Read the queue's filters from an address's parameters. A form sends an unused field as empty."""
    return FlagFilter.model_validate({key: params[key] for key in FlagFilter.model_fields if params.get(key)})


def queue_address(wanted: FlagFilter, /, **changes: Any) -> str:
    """Return the address of the queue with these filters, after `changes` to its parameters."""
    return address("study", **{"table": "flags"} | wanted.model_dump(exclude_defaults=True) | changes)


def filtered_lookup(snapshot: Snapshot, wanted: FlagFilter) -> Lookup:
    """Return the lookup `flags`, narrowed to the flags that meet the filters."""
    every_flag = lookups("study")["flags"]
    rows = LookupRunner(snapshot, "study").rows(every_flag)
    chosen = _matching_flags(snapshot, wanted).select("alert")
    return replace(
        every_flag, query=lambda: sql("FROM t SEMI JOIN chosen USING (alert)", t=rows, chosen=chosen)
    )


def _matching_flags(snapshot: Snapshot, wanted: FlagFilter) -> pl.DataFrame:
    """Return the rows of the queue that meet the filters. The search may be for a member's handle."""
    search = snapshot.handles.user(wanted.search.strip())
    return wanted.model_copy(update={"search": search}).apply(snapshot.queue.flags)


def show_queue(
    snapshot: Snapshot,
    wanted: FlagFilter,
    *,
    can_decide: bool,
    sort: str = "",
    page: int = 1,
    refused: RefusedBatch | None = None,
) -> Response:
    """Render one page of the flags that meet the filters."""
    runner, lookup = LookupRunner(snapshot, "study"), filtered_lookup(snapshot, wanted)
    matching = _matching_flags(snapshot, wanted.model_copy(update={"status": None}))
    by_status = {
        status: FlagFilter(status=status).apply(matching) for status in (*get_args(StatusChoice), None)
    }
    skip = (page - 1) * pages.PAGE_ROWS
    result = runner.fetch(lookup, pages.PAGE_ROWS, skip=skip, sort=sort)
    flags = result.rows.select("alert", "flag").join(matching, "alert", maintain_order="left")
    members = [user for users in flags["users"].to_list() for user in users[:3]]
    return pages.render_template(
        "queue.html",
        snapshot,
        409 if refused else 200,
        current="flags",
        lookup=lookup,
        wanted=wanted,
        to=partial(queue_address, wanted, sort=sort or None),
        counts={status: len(rows) for status, rows in by_status.items()},
        flags=flags.to_dicts(),
        shown_names=dict(zip(members, snapshot.handles.names(members), strict=True)),
        format_duration=format_duration,
        sort=sort,
        page=page,
        skip=skip,
        has_more=result.has_more,
        pages=-(-len(by_status[wanted.status]) // pages.PAGE_ROWS),
        can_decide=can_decide,
        refused=refused,
        broken_lines=broken_lines(snapshot.study),
        as_of=snapshot.recency.describe_age(["alerts"]),
    )


def show_flag(snapshot: Snapshot, name: str, *, can_decide: bool, query: Mapping[str, str] = {}) -> Response:
    """Redirect to the page of the flag with this present or former id, or show it if it has no other page.

    `query` has the request's parameters.
    """
    flag = find_flag(snapshot, name).row(0, named=True)
    if flag["rank"] is None:
        return show_former_flag(snapshot, flag, can_decide=can_decide, as_json=query.get("format") == "json")
    # A ring's page says so if it is asked for by a former id.
    flag |= {"alert": name} if name.startswith("ring-") else {}
    return RedirectResponse(flag_address(flag, **_passed_on(query)))


def show_next_flag(snapshot: Snapshot, query: Mapping[str, str]) -> Response:
    """Redirect to the waiting flag that ranks next below `after`, or else to the first, or to the queue."""
    current = snapshot.queue.find(query.get("after", ""))
    waiting = snapshot.queue.flags.filter("needs_review").join(
        current, "alert", "anti", maintain_order="left"
    )
    rank = current["rank"].min() or 0
    for flag in pl.concat([waiting.filter(pl.col("rank") > rank), waiting]).head(1).to_dicts():
        return RedirectResponse(flag_address(flag, **_passed_on(query)))
    return RedirectResponse(queue_address(FlagFilter(status="waiting"), **_passed_on(query)))


def _passed_on(query: Mapping[str, str]) -> dict[str, str]:
    """Return the parameters that a redirect keeps, which are all but those that named the flag."""
    return {key: value for key, value in query.items() if key not in ("id", "after")}


def show_former_flag(
    snapshot: Snapshot,
    flag: Flag,
    *,
    can_decide: bool,
    refused: pages.RefusedDecision | None = None,
    as_json: bool = False,
) -> Response:
    """Render a flag that no table holds any more, from what its reviews recorded."""
    lookup, runner = lookups("flag")["history"], LookupRunner(snapshot, "flag", flag["alert"])
    events = runner.fetch(lookup, None)
    if as_json:
        return json_response({"alerts": [flag], "history": runner.for_programs(events)})
    return pages.render_template(
        "flag.html",
        snapshot,
        409 if refused else 200,
        current="flags",
        flag=flag,
        history=lookup_view(lookup, events.rows, {}, snapshot.time_zone, {}),
        can_decide=can_decide,
        refused=refused,
    )


def find_flag(snapshot: Snapshot, name: str) -> pl.DataFrame:
    """Return the queue's row for an id, or for a member's first flag. Raise a 404 error if there is none."""
    found = snapshot.queue.find(name)
    if found.is_empty():
        raise HTTPException(404, NO_SUCH_FLAG)
    return found.head(1)


def flag_address(flag: Flag, /, **params: str) -> str:
    """Return the address of the page on which a flag is reviewed: its ring's, its user's or its own."""
    if flag["rank"] is None:
        return address("flag", flag["alert"], **params)
    if flag["kind"] == "ring":
        return address("ring", flag["alert"], **params)
    return address("user", flag["users"][0], **params)
