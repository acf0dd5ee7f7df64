"""`delicious suggest`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from delicious_assets.cli.options import json_option, study_option
from delicious_assets.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from delicious_assets.study.folder import StudyFolder

_FOR_A_USER = {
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
    from delicious_assets.cli.output import json_rows, show, show_json
    from delicious_assets.study.folder import open_folder
    from delicious_assets.views.handles import Handles

    study = open_folder(folder)
    if aliases:
        _print_aliases(study, as_json)
        return
    handles = Handles.of(study)
    user = user and handles.user(user)
    found = _for_user(study, user or "", top) if bookmark is None else _tags(study, user, bookmark, top)
    if as_json:
        show_json({heading: json_rows(rows) for heading, rows in found.items()})
        return
    for heading, rows in found.items():
        label = heading.replace("_", " ").capitalize()
        if rows.is_empty():
            click.echo(f"{label}: none. {study.notes().get(heading, '')}".strip())
        else:
            click.secho(label, bold=True)
            show(handles.in_rows(rows).drop(column.name for column in rows if column.is_null().all()))


def _tags(study: "StudyFolder", user: str | None, bookmark: str, top: int) -> "dict[str, pl.DataFrame]":
    import polars as pl

    from delicious_assets.cli.output import plain
    from delicious_assets.compute.engine import sql
    from delicious_assets.semantics.tagging.evidence import tagged
    from delicious_assets.semantics.tagging.requests import as_posted, suggest_tags

    wanted, settings = pl.DataFrame({"user_id": [user], "bookmark": [bookmark]}), study.settings.posts
    tags = suggest_tags(wanted, study.rows, settings, top=top)
    # A mistyped name gets suggestions too, so say when it is new.
    posted = as_posted(wanted, settings)
    for table, key in {"posts_by_user": "user_id", "posts_by_bookmark": "bookmark"}.items():
        known = sql(
            f"FROM t SEMI JOIN posted USING ({key}) LIMIT 1", t=tagged(study.rows(table)), posted=posted
        )
        if (name := posted[key][0]) and known.pl().is_empty():
            click.echo(plain(f"{name} has no tagged post in {study.title}, so is taken as new."), err=True)
    return {"tags": tags.select("rank", "tag")}


def _for_user(study: "StudyFolder", user: str, top: int) -> "dict[str, pl.DataFrame]":
    from delicious_assets.cli.output import plain
    from delicious_assets.compute.engine import literal, sql

    own = f"FROM t WHERE user_id = {literal(user.strip())}"
    found = {
        table: sql(f"SELECT {columns} {own} AND rank <= {top} ORDER BY rank", t=study.rows(table)).pl()
        for table, columns in _FOR_A_USER.items()
    }
    is_empty = all(rows.is_empty() for rows in found.values())
    if is_empty and sql(f"{own} LIMIT 1", t=study.rows("posts")).pl().is_empty():
        raise InputError(
            plain(f"{user} has no post in {study.title}. For a new user's tags, add --bookmark.")
        )
    return found


def _print_aliases(study: "StudyFolder", as_json: bool) -> None:
    from delicious_assets.cli.output import show_json
    from delicious_assets.semantics.focus.selection import as_stored
    from delicious_assets.semantics.variants.aliases import as_toml, with_variants

    present = {as_stored(tag): as_stored(becomes) for tag, becomes in study.settings.tags.aliases.items()}
    aliases = with_variants(present, study.table("tag_variants"))
    if as_json:
        show_json({"aliases": aliases})
        return
    if present:
        click.echo("# These take the place of the aliases in study.toml, and include them.")
    if note := study.notes().get("tag_variants"):
        click.echo(f"# {note}")
    click.echo(as_toml(aliases))
