"""Defines `delicious suggest`, which suggests tags, bookmarks, people or tag aliases."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from delicious_assets.cli.options import json_option, study_option

if TYPE_CHECKING:
    import polars as pl

    from delicious_assets.study.folder import StudyFolder
    from delicious_assets.views.snapshot import Snapshot

_SHOWN_COLUMNS = ("rank", "tag", "title", "bookmark", "other_id", "score", "reason")


@click.command()
@click.option("--user", default="", metavar="NAME", help="Who asks. Alone, suggests bookmarks and people.")
@click.option(
    "--bookmark", default="", metavar="ADDRESS", help="Suggest tags for this address or id. It may be new."
)
@click.option("--title", default="", metavar="TEXT", help="Suggest tags for this title, or a message's text.")
@click.option("--aliases", is_flag=True, help="Print the spellings of one tag as a section of study.toml.")
@click.option("--top", default=10, show_default=True, type=click.IntRange(1), help="The most to suggest.")
@study_option
@json_option
def suggest(
    user: str, bookmark: str, title: str, aliases: bool, top: int, folder: Path | None, as_json: bool
) -> None:
    """Suggest tags for a bookmark or a title, bookmarks and people for a user, or aliases for tags."""
    # An argument from a terminal may hold bytes that are not valid UTF-8.
    user, bookmark, title = (
        text.encode(errors="replace").decode().strip() for text in (user, bookmark, title)
    )
    if aliases == bool(user or bookmark or title):
        raise click.UsageError("Give --user, --bookmark or --title, alone or together; or else --aliases.")
    from delicious_assets.cli.output import show_json, show_view, without_ids
    from delicious_assets.study.folder import open_folder
    from delicious_assets.views.snapshot import SnapshotReader
    from delicious_assets.views.table_view import compact_view

    study = open_folder(folder)
    if aliases:
        _print_aliases(study, as_json)
        return
    snapshot, found = SnapshotReader(study.folder).read(
        lambda latest: (latest, _suggestions(latest, user, bookmark, title, top))
    )
    if as_json:
        show_json(found)
        return
    for heading, rows in found.items():
        label = snapshot.terms(heading.replace("_", " ").capitalize())
        if rows.is_empty():
            click.echo(f"{label}: none. {study.notes().get(heading, '')}".strip())
        else:
            click.secho(label, bold=True)
            shown = without_ids(rows.select(name for name in _SHOWN_COLUMNS if name in rows.columns))
            show_view(compact_view(snapshot.handles.in_rows(shown), "UTC", snapshot.terms))


def _suggestions(
    snapshot: "Snapshot", user: str, bookmark: str, title: str, top: int
) -> "dict[str, pl.DataFrame]":
    """Return the suggestions by heading: tags for a post, or bookmarks and people for a user alone."""
    from delicious_assets.explorer.api.suggestions import bookmarks_for_user, people_for_user, tags_for_post

    if bookmark or title:
        found = {"tags": tags_for_post(snapshot, user, bookmark, title, top)}
    else:
        found = {
            "suggested_bookmarks": bookmarks_for_user(snapshot, user, top),
            "similar_users": people_for_user(snapshot, user, top),
        }
    snapshot.study.warn_if_behind(["tag_suggestion_scores"] if "tags" in found else found)
    _say_if_new(snapshot, user, bookmark)
    return found


def _say_if_new(snapshot: "Snapshot", user: str, bookmark: str) -> None:
    """Print a notice if the user or the bookmark is new, since a mistyped one gets suggestions too."""
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.compute.engine import literal, sql
    from delicious_assets.sources.typed_links import stored_bookmarks

    stored = {"user_id": user and snapshot.handles.user(user), "bookmark": bookmark}
    if bookmark:
        (stored["bookmark"],) = stored_bookmarks([bookmark], merge_urls=snapshot.settings.posts.merge_urls)
    for typed, column, table in (
        (user, "user_id", "posts_by_user"),
        (bookmark, "bookmark", "posts_by_bookmark"),
    ):
        posted = f"SELECT 1 FROM t WHERE {column} = {literal(stored[column])} LIMIT 1"
        if typed and sql(posted, t=snapshot.table(table)).pl().is_empty():
            notice = f"{typed} has no post in {snapshot.study.title}, so is taken as new."
            click.echo(replace_controls(notice), err=True)


def _print_aliases(study: "StudyFolder", as_json: bool) -> None:
    """Print the study's tag aliases merged with the spelling variants found, as TOML or JSON."""
    from delicious_assets.cli.output import show_json
    from delicious_assets.semantics.focus.selection import normalize_tag
    from delicious_assets.semantics.variants.aliases import (
        add_variant_aliases,
        aliases_as_toml,
        unconfirmed_pairs,
    )

    configured = {
        normalize_tag(tag): normalize_tag(target) for tag, target in study.settings.tags.aliases.items()
    }
    aliases = add_variant_aliases(configured, study.table("tag_variants"))
    unconfirmed = unconfirmed_pairs(study.table("tag_look_alikes"))
    if as_json:
        show_json({"aliases": aliases, "unconfirmed": unconfirmed})
        return
    if configured:
        click.echo("# These take the place of the aliases in study.toml, and include them.")
    if note := study.notes().get("tag_variants"):
        click.echo(f"# {note}")
    click.echo(aliases_as_toml(aliases, unconfirmed))
