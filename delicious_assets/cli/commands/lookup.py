"""`delicious user`, `tag` and `bookmark`, which print the rows of the explorer's pages."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from delicious_assets.cli.options import json_option, study_option
from delicious_assets.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from delicious_assets.explorer.lookup_runner import LookupResult, LookupRunner
    from delicious_assets.views.addresses import Subject
    from delicious_assets.views.snapshot import Snapshot

_ROWS_SHOWN = 10
# For a suggestion, a name is compared with this many of the most popular.
_NAMES_COMPARED = 20_000

top_option = click.option(
    "--top", type=click.IntRange(1), help=f"Rows under each heading. Default: {_ROWS_SHOWN}; in JSON, all."
)


@click.command()
@click.argument("name")
@top_option
@study_option
@json_option
def user(name: str, top: int | None, folder: Path | None, as_json: bool) -> None:
    """Look up a user: activity, tags, community, flags and suggestions."""
    _print_subject("user", name, top, folder, as_json)


@click.command()
@click.argument("name")
@top_option
@study_option
@json_option
def tag(name: str, top: int | None, folder: Path | None, as_json: bool) -> None:
    """Look up a tag: use over time, users, related tags and growth."""
    _print_subject("tag", name, top, folder, as_json)


@click.command()
@click.argument("address")
@top_option
@study_option
@json_option
def bookmark(address: str, top: int | None, folder: Path | None, as_json: bool) -> None:
    """Look up a bookmark by its address or id: who saved it when, and its tags."""
    _print_subject("bookmark", address, top, folder, as_json)


def _print_subject(
    subject: "Subject", typed: str, top: int | None, folder: Path | None, as_json: bool
) -> None:
    """Print all that the study knows about one user, tag or bookmark, as tables or as JSON."""
    import duckdb

    from delicious_assets.cli.output import show_json, show_view, without_ids
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.compute import engine
    from delicious_assets.compute.placeholders import is_placeholder
    from delicious_assets.study.folder import open_folder
    from delicious_assets.views.snapshot import SnapshotReader
    from delicious_assets.views.table_view import bookmark_link, compact_view
    from delicious_assets.views.words import isolate_bidi

    study, limit = open_folder(folder), top or (None if as_json else _ROWS_SHOWN)
    # An argument from a terminal may hold bytes that are not valid UTF-8.
    typed = typed.encode(errors="replace").decode()
    with duckdb.connect() as connection, engine.session(connection, memory=study.settings.resources.memory):
        runner, results = SnapshotReader(study.folder).read(
            lambda snapshot: _run_lookups(snapshot, subject, typed, limit)
        )
    name, zone = runner.name, runner.zone
    if as_json:
        for lag in sorted({runner.staleness_note(result.lookup) for result in results} - {""})[:1]:
            click.echo(f"Some parts are behind. {lag}", err=True)
        show_json({result.lookup.key: result.rows for result in results})
        return
    handles = runner.snapshot.handles
    if subject == "bookmark" and is_placeholder(name):
        name = isolate_bidi(bookmark_link(name, runner.titles([name])).text)
    shown_name = handles.names([name])[0] if subject == "user" else name
    click.secho(replace_controls(f"{shown_name} in {study.title}"), bold=True)
    click.echo(f"{runner.snapshot.recency.describe_age(['posts'])} Times are in {zone}.".strip())
    if about_follows := study.settings.follows.note():
        click.echo(about_follows)
    for result in results:
        if len(result.rows):
            more = f", {len(result.rows):,} of {result.total:,}" if result.has_more and result.total else ""
            click.echo(f"\n{result.lookup.title}{more}  {runner.staleness_note(result.lookup)}".rstrip())
            show_view(compact_view(handles.in_rows(without_ids(result.rows)), zone, result.lookup.terms))
    if empty := [result.lookup.title.lower() for result in results if result.rows.is_empty()]:
        click.echo(f"\nNone: {'; '.join(empty)}.")


def _run_lookups(
    snapshot: "Snapshot", subject: "Subject", typed: str, limit: int | None
) -> tuple["LookupRunner", list["LookupResult"]]:
    """Find the subject by its typed name, and return its runner and up to `limit` rows of each lookup.

    Bookmarks gain their titles. An unknown name raises InputError with a suggestion.
    """
    from contextlib import suppress

    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.compute.engine import sql
    from delicious_assets.explorer.lookup_runner import LookupRunner
    from delicious_assets.views.addresses import PATH_SEGMENTS
    from delicious_assets.views.lookups import lookups
    from delicious_assets.views.snapshot import NotBuilt

    runner = LookupRunner.find(snapshot, subject, typed)
    if runner is None:
        hint, everyone = "", lookups("study")[PATH_SEGMENTS[subject]]
        with suppress(NotBuilt):
            popular = LookupRunner(snapshot, "study").ordered(everyone)
            hint = did_you_mean(
                typed, sql(f"SELECT #1 FROM t LIMIT {_NAMES_COMPARED}", t=popular).pl().to_series()
            )
        raise InputError(replace_controls(f"{typed} is not in {snapshot.study.title}. {hint}".strip()))
    return runner, runner.read_parts(lambda _: limit)
