"""`delicious user`, `tag` and `bookmark`: the facts of the explorer's pages, on a terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from delicious_assets.cli.options import json_option, study_option
from delicious_assets.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from delicious_assets.explorer.facts import Facts, Found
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
    _look_up("user", name, top, folder, as_json)


@click.command()
@click.argument("name")
@top_option
@study_option
@json_option
def tag(name: str, top: int | None, folder: Path | None, as_json: bool) -> None:
    """Look up a tag: use over time, users, related tags and growth."""
    _look_up("tag", name, top, folder, as_json)


@click.command()
@click.argument("address")
@top_option
@study_option
@json_option
def bookmark(address: str, top: int | None, folder: Path | None, as_json: bool) -> None:
    """Look up a bookmark by its address or id: who saved it when, and its tags."""
    _look_up("bookmark", address, top, folder, as_json)


def _look_up(subject: "Subject", typed: str, top: int | None, folder: Path | None, as_json: bool) -> None:
    import duckdb

    from delicious_assets.cli.output import json_rows, plain, show_json, show_view
    from delicious_assets.compute import engine
    from delicious_assets.study.folder import open_folder
    from delicious_assets.views.handles import Handles
    from delicious_assets.views.snapshot import Reader
    from delicious_assets.views.table_view import compact_view

    study, count = open_folder(folder), top or (None if as_json else _ROWS_SHOWN)
    # What a terminal hands over need not be valid text.
    typed = typed.encode(errors="replace").decode()
    with duckdb.connect() as connection, engine.session(connection, memory=study.settings.resources.memory):
        facts, results = Reader(study.folder).read(lambda now: _read(now, subject, typed, count))
    name, zone = facts.name, facts.snapshot.time_zone
    if as_json:
        for lag in sorted({facts.lag(found.lookup) for found in results} - {""})[:1]:
            click.echo(f"Some parts are behind. {lag}", err=True)
        show_json({found.lookup.key: json_rows(found.rows) for found in results})
        return
    handles = Handles.of(study)
    click.secho(plain(f"{handles.in_text(name)} in {study.title}"), bold=True)
    click.echo(f"{facts.snapshot.recency.in_words(['posts'])} Times are in {zone}.".strip())
    for found in results:
        if len(found.rows):
            more = f", {len(found.rows):,} of {found.total:,}" if found.has_more and found.total else ""
            click.echo(f"\n{found.lookup.title}{more}  {facts.lag(found.lookup)}".rstrip())
            show_view(compact_view(handles.in_rows(found.rows.drop("version", strict=False)), zone))
    if empty := [found.lookup.title.lower() for found in results if found.rows.is_empty()]:
        click.echo(f"\nNone: {'; '.join(empty)}.")


def _read(
    snapshot: "Snapshot", subject: "Subject", typed: str, count: int | None
) -> tuple["Facts", list["Found"]]:
    from dataclasses import replace

    from delicious_assets.cli.output import plain
    from delicious_assets.compute.engine import sql
    from delicious_assets.explorer.facts import Facts, each
    from delicious_assets.views.lookups import lookups

    facts = Facts.about(snapshot, subject, typed)
    if facts is None:
        popular = sql(f"SELECT #1 FROM t LIMIT {_NAMES_COMPARED}", t=snapshot.table(f"{subject}_popularity"))
        hint = did_you_mean(typed, popular.pl().to_series())
        raise InputError(plain(f"{typed} is not in {snapshot.study.title}. {hint}".strip()))
    results = each(lambda lookup: facts.first(lookup, count), lookups(subject).values())
    titled = [replace(found, rows=facts.with_titles(found)) for found in results.values() if found]
    return facts, titled
