"""Defines `delicious review`, which lists flags and records a moderator's decisions."""

import json
import os
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from delicious_assets.cli.options import json_option, study_option

if TYPE_CHECKING:
    import polars as pl

    from delicious_assets.study.folder import StudyFolder
    from delicious_assets.study.reviews.history import Action
    from delicious_assets.views.handles import Handles

_FLAGS_SHOWN, _MEMBERS_SHOWN = 10, 5
_STATUSES = ("waiting", "new", "grown", "cleared", "confirmed", "left_out")


@click.command()
@click.argument("flags", nargs=-1, metavar="[FLAG]...")
@click.option("--clear", is_flag=True, help="Mark the flags as harmless.")
@click.option("--confirm", is_flag=True, help="Mark the flags as what they seem. Nothing is removed.")
@click.option(
    "--leave-out", is_flag=True, help="Confirm the flags, and add their members to scope.exclude_users."
)
@click.option("--undo", is_flag=True, help="Take back each flag's decision, so that the one before it holds.")
@click.option("--note", default="", metavar="TEXT", help="Why. It is kept with the decision.")
@click.option("--all", "with_decided", is_flag=True, help="List decided flags too, and without a limit.")
@click.option(
    "--limit",
    type=click.IntRange(0),
    help=f"List this many; 0 is all. Default: {_FLAGS_SHOWN}; in JSON, all.",
)
@click.option("--status", type=click.Choice(_STATUSES), help="List only flags with this status.")
@click.option("--kind", type=click.Choice(["ring", "account"]), help="List only rings, or only accounts.")
@click.option("--search", metavar="TEXT", help="List only flags with this in their id, reason or members.")
@click.option(
    "--min-members", type=click.IntRange(0), help="List only flags with at least this many members."
)
@click.option("--min-posts", type=click.IntRange(0), help="List only flags with at least this many posts.")
@study_option
@json_option
def review(
    flags: Sequence[str],
    clear: bool,
    confirm: bool,
    leave_out: bool,
    undo: bool,
    note: str,
    with_decided: bool,
    limit: int | None,
    folder: Path | None,
    as_json: bool,
    **filters: Any,
) -> None:
    """List the rings and accounts that need a review, the most serious first, or decide on some.

    A FLAG is an id from the list, or a member's name. Named flags are shown with their history. Decisions are
    kept in the study's reviews.jsonl. If a flag has changed since this command last showed it to you, it is
    shown again and nothing is decided. A flag is evidence to review, not guilt.
    """
    from delicious_assets.cli.output import show_json
    from delicious_assets.study import reviews
    from delicious_assets.study.folder import open_folder
    from delicious_assets.study.reviews.queue import FlagQueue
    from delicious_assets.views.handles import Handles

    options: dict[Action, bool] = {
        "cleared": clear,
        "confirmed": confirm and not leave_out,
        "left_out": leave_out,
        "undone": undo,
    }
    actions = [action for action, is_given in options.items() if is_given]
    filters = {name: value for name, value in filters.items() if value is not None}
    if len(actions) > 1 or (note and not actions):
        raise click.UsageError("Give one of --clear, --confirm, --leave-out and --undo.")
    if actions and (filters or limit is not None):
        raise click.UsageError("Filters and --limit only narrow the list. To decide, name each flag.")
    study = open_folder(folder)
    handles = Handles.of(study)
    flags = [_to_user(flag, handles) for flag in flags]
    if "search" in filters:
        filters["search"] = _to_user(filters["search"], handles)
    if not (flags or with_decided):
        filters.setdefault("status", "waiting")
    if limit is None and not (flags or with_decided or as_json):
        limit = _FLAGS_SHOWN
    if actions:
        matching = _decide(study, flags, actions[0], note, handles)
    else:
        matching = reviews.review_queue(study, *flags, **filters)
    shown, queue = matching[: limit or None], FlagQueue.of(study)
    _record_shown_versions(study, shown)
    _warn_of_undelivered(study, queue.flags)
    if as_json:
        show_json({"alerts": shown} | ({"history": queue.events(shown)} if flags else {}))
    elif flags:
        _print_flags(study, shown, handles, events=queue.events(shown))
    else:
        _print_flags(study, shown, handles)
        _print_totals(study, queue.flags, unlisted=len(matching) - len(shown))


def _to_user(typed: str, handles: "Handles") -> str:
    """Return the id of the user who has this handle, or else the text, without bytes that are not UTF-8."""
    return handles.user(typed.encode(errors="replace").decode())


def _decide(
    study: "StudyFolder", flags: Sequence[str], action: "Action", note: str, handles: "Handles"
) -> "pl.DataFrame":
    """Record a decision or an undo, and return the flags as they now stand. Show those that refuse it."""
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.store.files import read_json
    from delicious_assets.study import reviews
    from delicious_assets.study.reviews.queue import FlagQueue
    from delicious_assets.views.words import count_phrase

    reviews.shown_versions(study).update(read_json(_shown_versions_file(study)))
    excluded = study.settings.scope.exclude_users
    try:
        if action == "undone":
            decided = reviews.undo(study, flags, note)
        else:
            decided = reviews.decide(study, flags, action, note)
    except reviews.ReviewConflict as conflict:
        _print_flags(
            study, conflict.flags, handles, events=FlagQueue.of(study).events(conflict.flags), err=True
        )
        _record_shown_versions(study, conflict.flags)
        if note:
            click.echo(replace_controls(f"Your note, which was not saved: {note}"), err=True)
        raise
    if change := len(study.settings.scope.exclude_users) - len(excluded):
        accounts, what = count_phrase(abs(change), "account"), "leave" if change > 0 else "return to"
        click.echo(f"{accounts} will {what} the results at the next run (scope.exclude_users).", err=True)
    return decided


def _print_flags(
    study: "StudyFolder",
    flags: "pl.DataFrame",
    handles: "Handles",
    *,
    events: "pl.DataFrame | None" = None,
    err: bool = False,
) -> None:
    """Print each flag's id, status and size in bold, and then its description and any history in `events`."""
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.views.table_view import format_duration
    from delicious_assets.views.words import count_phrase

    messages = study.store.manifest("messages")
    noun = "message" if messages and messages.rows else "post"
    for flag in handles.in_rows(flags).iter_rows(named=True):
        facts = [f"rank {flag['rank']:,}"] if flag["rank"] else []
        facts += [count_phrase(len(flag["users"]), "member")] if flag["kind"] == "ring" else []
        facts.append(count_phrase(sum(flag["posts"]), noun))
        if (gap := flag["median_gap_seconds"]) is not None:
            facts.append(f"typical gap {format_duration(round(gap))}")
        click.secho(f"{flag['alert']}  {flag['status']}  {', '.join(facts)}", bold=True, err=err)
        lines = list(_describe_flag(flag, in_full=events is not None))
        if events is not None:
            lines += map(_describe_event, events.filter(alert=flag["alert"]).iter_rows(named=True))
        for line in filter(None, lines):
            text = replace_controls(handles.in_text(line))
            click.echo(textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="    "), err=err)
        click.echo(err=err)


def _print_totals(study: "StudyFolder", queue: "pl.DataFrame", *, unlisted: int) -> None:
    """Print how many flags wait, how many the limit hid, and how to go on."""
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.views.words import count_phrase

    waiting = int(queue["needs_review"].sum())
    counts = f"{count_phrase(waiting, 'flag')} to review, {len(queue) - waiting:,} decided."
    more = f" {unlisted:,} more would be listed with --limit 0." if unlisted else ""
    click.echo(replace_controls(f"{study.title}: {counts}{more}"))
    click.echo(study.store.recency().describe_age(["alerts"]))
    if waiting:
        click.echo("A flag is evidence, not guilt. To decide, add: FLAG --clear (or --confirm) --note TEXT")


def _shown_versions_file(study: "StudyFolder") -> Path:
    """Return the path of the file with the version of each flag that this system user was last shown."""
    return study.cache / "flags" / f"shown-to-{os.getuid()}.json"


def _record_shown_versions(study: "StudyFolder", flags: "pl.DataFrame") -> None:
    """Record which version of each flag was shown, so that a later decision can detect a change."""
    from delicious_assets.store.files import read_json, write_text

    if flags.is_empty() or not study.is_writable:
        return
    file = _shown_versions_file(study)
    try:
        write_text(file, json.dumps(read_json(file) | dict(flags.select("alert", "version").rows())))
    except OSError as error:
        click.echo(
            f"Warning: {file.parent}: {error.strerror}. Until you can write there, a decision is not checked "
            "against what you are shown now.",
            err=True,
        )


def _warn_of_undelivered(study: "StudyFolder", queue: "pl.DataFrame") -> None:
    """Print a warning if flags that await review could not be delivered to the webhook."""
    from delicious_assets.mining.alerts.webhook import URL_VARIABLE
    from delicious_assets.views.words import count_phrase

    if not (manifest := study.store.manifest("alert_deliveries")):
        return
    deliveries = study.store.view("alert_deliveries", manifest).pl().filter(is_posted=False)
    if len(failed := deliveries.join(queue.filter("needs_review"), "alert", "semi")):
        click.echo(
            f"Warning: {count_phrase(len(failed), 'flag')} did not reach the webhook, and will be sent "
            f"again. {failed['problem'][0]} Check {URL_VARIABLE} where runs start.",
            err=True,
        )


def _describe_flag(flag: dict[str, Any], *, in_full: bool) -> Iterator[str]:
    """Yield the sentences that describe a flag: its users, its reason, any decision and new evidence.

    Without `in_full`, a long list of users is cut short.
    """
    users = flag["users"] if in_full else flag["users"][:_MEMBERS_SHOWN]
    more = f" and {len(flag['users']) - len(users):,} more" if len(users) < len(flag["users"]) else ""
    subject = f"Ring {flag['ring'] or ''}".strip() if flag["kind"] == "ring" else "Account"
    active = f" Last active on {flag['last_active_at']:%Y-%m-%d}." if flag["last_active_at"] else ""
    yield f"{subject}: {', '.join(users)}{more}.{active}"
    yield flag["reason"]
    if flag["decision"]:
        who = f" by {flag['decided_by']}" if flag["decided_by"] else ""
        note = f": {flag['note']}" if flag["note"] else "."
        decision = "Left out" if flag["status"] == "left_out" else flag["decision"].capitalize()
        yield f"{decision} on {flag['decided_at']:%Y-%m-%d}{who}{note}"
    if flag["new_evidence"]:
        yield f"Since then: {flag['new_evidence']}."
    if flag["status"] == "gone":
        yield "The last run did not raise this flag. If it was left out then, the next run brings it back."
    if in_full and flag["needs_review"]:
        yield f"`delicious export {flag['alert']}` writes a page with its evidence."


def _describe_event(event: dict[str, Any]) -> str:
    """Return one line of a flag's history: when, what, who and why."""
    what = "sent to the webhook" if event["event"] == "posted" else event["event"].replace("_", " ")
    what += f" by {event['moderator']}" if event["moderator"] else ""
    what += " (later undone)" if event["is_undone"] else ""
    note = f": {event['note']}" if event["note"] else ""
    return f"{event['recorded_at']:%Y-%m-%d %H:%M} UTC  {what}{note}"
