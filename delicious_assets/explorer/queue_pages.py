"""Serves the moderator's queue: the filtered list, the next flag, and the page of a flag that has gone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, get_args

import polars as pl
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from delicious_assets.compute.engine import Query, sql
from delicious_assets.explorer import pages
from delicious_assets.explorer.lookup_runner import LookupRunner
from delicious_assets.study.reviews.file import broken_lines
from delicious_assets.study.reviews.filters import FlagFilter, StatusChoice
from delicious_assets.study.reviews.history import Flag
from delicious_assets.views.addresses import address
from delicious_assets.views.lookups import lookups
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


def queue_address(wanted: FlagFilter, **changes: Any) -> str:
    """Return the address of the queue with these filters, after `changes` to its parameters."""
    return address("study", **{"table": "flags"} | wanted.model_dump(exclude_defaults=True) | changes)


def show_queue(
    snapshot: Snapshot,
    wanted: FlagFilter,
    *,
    can_decide: bool,
    sort: str = "",
    page: int = 1,
    as_csv: bool = False,
    refused: RefusedBatch | None = None,
) -> Response:
    """Render one page of the flags that meet the filters, or download them all."""
    runner, every_flag = LookupRunner(snapshot, "study"), lookups("study")["flags"]
    search = snapshot.handles.user(wanted.search.strip())
    matching = wanted.model_copy(update={"search": search, "status": None}).apply(snapshot.queue.flags)
    by_status = {
        status: FlagFilter(status=status).apply(matching) for status in (*get_args(StatusChoice), None)
    }

    def listed() -> Query:
        """Return the rows of the lookup `flags` that meet the filters."""
        chosen = by_status[wanted.status].select("alert")
        return sql("FROM t SEMI JOIN chosen USING (alert)", t=runner.rows(every_flag), chosen=chosen)

    lookup = replace(every_flag, query=listed)
    if as_csv:
        return pages.download(runner, lookup, sort=sort)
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


def show_flag(snapshot: Snapshot, name: str, *, can_decide: bool) -> Response:
    """Redirect to the page of the flag with this present or former id, or show it if it has no other page."""
    flag = find_flag(snapshot, name).row(0, named=True)
    if flag["rank"] is None:
        return show_former_flag(snapshot, flag, can_decide=can_decide)
    # A ring's page says so if it is asked for by a former id.
    return RedirectResponse(flag_address(flag | {"alert": name} if name.startswith("ring-") else flag))


def show_next_flag(snapshot: Snapshot, after: str) -> Response:
    """Redirect to the waiting flag that ranks next below `after`, or else to the first, or to the queue."""
    current = snapshot.queue.find(after)
    waiting = snapshot.queue.flags.filter("needs_review").join(
        current, "alert", "anti", maintain_order="left"
    )
    rank = current["rank"].min() or 0
    for flag in pl.concat([waiting.filter(pl.col("rank") > rank), waiting]).head(1).to_dicts():
        return RedirectResponse(flag_address(flag))
    return RedirectResponse(queue_address(FlagFilter(status="waiting")))


def show_former_flag(
    snapshot: Snapshot, flag: Flag, *, can_decide: bool, refused: pages.RefusedDecision | None = None
) -> Response:
    """Render a flag that no table holds any more, from what its reviews recorded."""
    lookup = lookups("flag")["history"]
    events = LookupRunner(snapshot, "flag", flag["alert"]).fetch(lookup, None).rows
    return pages.render_template(
        "flag.html",
        snapshot,
        409 if refused else 200,
        current="flags",
        flag=flag,
        history=lookup_view(lookup, events, {}, snapshot.time_zone, {}),
        can_decide=can_decide,
        refused=refused,
    )


def find_flag(snapshot: Snapshot, name: str) -> pl.DataFrame:
    """Return the queue's row for an id, or for a member's first flag. Raise a 404 error if there is none."""
    found = snapshot.queue.find(name)
    if found.is_empty():
        raise HTTPException(404, NO_SUCH_FLAG)
    return found.head(1)


def flag_address(flag: Flag) -> str:
    """Return the address of the page on which a flag is reviewed: its ring's, its user's or its own."""
    if flag["rank"] is None:
        return address("flag", flag["alert"])
    return address("ring", flag["alert"]) if flag["kind"] == "ring" else address("user", flag["users"][0])
