"""Defines `delicious suggest`, which suggests tags, bookmarks, people or tag aliases."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from delicious_assets.cli.options import json_option, study_option
from delicious_assets.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from delicious_assets.study.folder import StudyFolder

_USER_SUGGESTION_COLUMNS = {
    "suggested_bookmarks": "rank, title, bookmark, reason",
    "similar_users": "rank, other_id, score, reason",
}


@click.command()
@click.option("--user", metavar="NAME", help="Who asks. Alone, suggests bookmarks and people.")
@click.option("--bookmark", metavar="ADDRESS", help="Suggest tags for this address or id. It may be new.")
@click.option("--aliases", is_flag=True, help="Print the spellings of one tag as a section of study.toml.")
@click.option("--top", default=10, show_default=True, type=click.IntRange(1), help="The most to suggest.")
@study_option
@json_option
def suggest(
    user: str | None, bookmark: str | None, aliases: bool, top: int, folder: Path | None, as_json: bool
) -> None:
    """Suggest tags for a bookmark, bookmarks and people for a user, or aliases for the study's tags."""
    if aliases == (user is not None or bookmark is not None):
        raise click.UsageError("Give --user, --bookmark or both; or else --aliases.")
    from delicious_assets.cli.output import json_rows, show, show_json, without_ids
    from delicious_assets.study.folder import open_folder
    from delicious_assets.views.handles import Handles

    study = open_folder(folder)
    if aliases:
        _print_aliases(study, as_json)
        return
    handles = Handles.of(study)
    user = user and handles.user(user)
    suggestions = (
        _read_user_suggestions(study, user or "", top)
        if bookmark is None
        else _suggest_bookmark_tags(study, user, bookmark, top)
    )
    if as_json:
        show_json({heading: json_rows(rows) for heading, rows in suggestions.items()})
        return
    for heading, rows in suggestions.items():
        label = heading.replace("_", " ").capitalize()
        if rows.is_empty():
            click.echo(f"{label}: none. {study.notes().get(heading, '')}".strip())
        else:
            click.secho(label, bold=True)
            rows = without_ids(rows)
            show(handles.in_rows(rows).drop(column.name for column in rows if column.is_null().all()))


def _suggest_bookmark_tags(
    study: "StudyFolder", user: str | None, bookmark: str, top: int
) -> "dict[str, pl.DataFrame]":
    """Return `{"tags": frame}` with the `rank` and `tag` of the tags suggested for a user's bookmark.

    Print a notice if the study has no tagged post of the user or the bookmark.
    """
    import polars as pl

    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.compute.engine import sql
    from delicious_assets.semantics.tagging.evidence import posts_with_tags
    from delicious_assets.semantics.tagging.requests import clean_requests, suggest_tags

    request, settings = pl.DataFrame({"user_id": [user], "bookmark": [bookmark]}), study.settings.posts
    tags = suggest_tags(request, study.rows, settings, top=top)
    # A mistyped name gets suggestions too, so say when it is new.
    posted = clean_requests(request, settings)
    for table, key in {"posts_by_user": "user_id", "posts_by_bookmark": "bookmark"}.items():
        known = sql(
            f"FROM t SEMI JOIN posted USING ({key}) LIMIT 1",
            t=posts_with_tags(study.rows(table)),
            posted=posted,
        )
        if (name := posted[key][0]) and known.pl().is_empty():
            click.echo(
                replace_controls(f"{name} has no tagged post in {study.title}, so is taken as new."), err=True
            )
    return {"tags": tags.select("rank", "tag")}


def _read_user_suggestions(study: "StudyFolder", user: str, top: int) -> "dict[str, pl.DataFrame]":
    """Return a user's top rows of `suggested_bookmarks` and `similar_users`, keyed by table name.

    Raise InputError if the user has no post in the study.
    """
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.compute.engine import literal, sql

    from_user_rows = f"FROM t WHERE user_id = {literal(user.strip())}"
    suggestions = {
        table: sql(
            f"SELECT {columns} {from_user_rows} AND rank <= {top} ORDER BY rank", t=study.rows(table)
        ).pl()
        for table, columns in _USER_SUGGESTION_COLUMNS.items()
    }
    is_empty = all(rows.is_empty() for rows in suggestions.values())
    if is_empty and sql(f"{from_user_rows} LIMIT 1", t=study.rows("posts")).pl().is_empty():
        raise InputError(
            replace_controls(f"{user} has no post in {study.title}. For a new user's tags, add --bookmark.")
        )
    return suggestions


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
