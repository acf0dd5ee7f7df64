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
    from delicious_assets.views.handles import Handles

_MEMBERS_SHOWN = 12


@click.command()
@click.argument("flags", nargs=-1, metavar="[FLAG]...")
@click.option("--clear", is_flag=True, help="Mark the flags as harmless.")
@click.option("--confirm", is_flag=True, help="Mark the flags as what they seem. Nothing is removed.")
@click.option("--note", default="", metavar="TEXT", help="Why. It is kept with the decision.")
@click.option("--all", "with_decided", is_flag=True, help="List cleared and confirmed flags too.")
@study_option
@json_option
def review(
    flags: Sequence[str],
    clear: bool,
    confirm: bool,
    note: str,
    with_decided: bool,
    folder: Path | None,
    as_json: bool,
) -> None:
    """List the rings and accounts that are new or have grown, or decide on some.

    A FLAG is an id from the list, or a flagged account's name. Decisions are kept in the study's
    reviews.jsonl. If a flag has changed since this command last showed it to you, it is shown again and
    nothing is decided. A flag is evidence to review, not guilt.
    """
    from delicious_assets.cli.output import json_rows, show_json
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.store.files import read_json
    from delicious_assets.study import reviews
    from delicious_assets.study.folder import open_folder
    from delicious_assets.views.handles import Handles
    from delicious_assets.views.words import count_phrase

    if (clear and confirm) or (note and not (clear or confirm)):
        raise click.UsageError("Give one of --clear and --confirm.")
    study = open_folder(folder)
    handles = Handles.of(study)
    flags = [handles.user(flag) for flag in flags]
    if clear or confirm:
        reviews.shown_versions(study).update(read_json(_shown_versions_file(study)))
        try:
            queue = reviews.decide(study, flags, "cleared" if clear else "confirmed", note)
        except reviews.ReviewConflict as conflict:
            _print_flags(conflict.flags, handles, in_full=True, err=True)
            _record_shown_versions(study, conflict.flags)
            if note:
                click.echo(replace_controls(f"Your note, which was not saved: {note}"), err=True)
            raise
    else:
        queue = reviews.review_queue(study, *flags)
    shown = queue if flags or with_decided else queue.filter("needs_review")
    _record_shown_versions(study, shown)
    _warn_of_undelivered(study, queue)
    if as_json:
        show_json({"alerts": json_rows(shown)})
        return
    _print_flags(shown, handles, in_full=bool(flags))
    if not flags:
        waiting = int(queue["needs_review"].sum())
        click.echo(
            replace_controls(
                f"{study.title}: {count_phrase(waiting, 'flag')} to review, {len(queue) - waiting:,} decided."
            )
        )
        click.echo(study.store.recency().describe_age(["alerts"]))
        if waiting:
            click.echo(
                "A flag is evidence, not guilt. To decide, add: FLAG --clear (or --confirm) --note TEXT"
            )


def _print_flags(flags: "pl.DataFrame", handles: "Handles", *, in_full: bool, err: bool = False) -> None:
    """Print each flag's id and status in bold, and then its wrapped description."""
    from delicious_assets.cli.terminal import replace_controls

    for flag in flags.iter_rows(named=True):
        click.secho(f"{flag['alert']}  {flag['status']}", bold=True, err=err)
        for line in _describe_flag(flag, in_full=in_full):
            text = replace_controls(handles.in_text(line))
            click.echo(textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="    "), err=err)
        click.echo(err=err)


def _shown_versions_file(study: "StudyFolder") -> Path:
    """Return the path of the file with the version of each flag that this system user was last shown."""
    from delicious_assets.study.reviews.ring_ids import flags_cache_folder

    return flags_cache_folder(study) / f"shown-to-{os.getuid()}.json"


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
    subject = f"Ring {flag['ring']}" if flag["kind"] == "ring" else "Account"
    yield f"{subject}: {', '.join(users)}{more}. Last active on {flag['last_active_at']:%Y-%m-%d}."
    yield flag["reason"]
    if flag["decision"]:
        note = f": {flag['note']}" if flag["note"] else "."
        yield f"{flag['decision'].capitalize()} on {flag['decided_at']:%Y-%m-%d}{note}"
    if flag["new_evidence"]:
        yield f"Since then: {flag['new_evidence']}."
    if in_full and flag["needs_review"] and flag["kind"] == "ring":
        yield f"Its posts are in the table collusion_evidence, under ring = {flag['ring']}."
