"""Check that a table has the columns that posts need, and decide when it may lack a user or a bookmark."""

import re

from delicious_assets.errors import InputError
from delicious_assets.sources.formats.ambiguity import raise_ambiguity
from delicious_assets.sources.formats.columns import AUTHOR_NAMES, Columns
from delicious_assets.sources.tables import roles
from delicious_assets.sources.tables.headers import NUMBER
from delicious_assets.sources.tables.layouts import GENERIC
from delicious_assets.sources.tables.roles import (
    HASHTAGS,
    SAVING_TIMES,
    SYNONYMS,
    is_among,
    normalize_name,
)

# Personal exports have these columns. Any other column of a table without a user may be its user.
_NOT_A_USER = re.compile(
    r"|id|uuid|guid|key|hash|slug|description|notes?|extended|comments?|excerpt|summary|selection|folder|list"
    r"|collection|status|state|type|toread|unread|read|favou?rite|starred|archived|cover|thumbnail|image|domain"
    r"|language|highlights|unnamed0|author|creator|(is|has|reading|published|updated|modified|last).*"
)
_ARTICLE_COLUMNS = re.compile(r"publi(sh|cation).*|sitename|reading.*|wordcount|isbn|doi")
_NOT_A_BOOKMARK = re.compile(r"profile|image|avatar|photo|media|video|thumb|user|author|account|perma|source")


def check_required_columns(columns: Columns) -> Columns:
    """Raise InputError if a required column is missing or duplicated, and otherwise return the columns.

    An `author` column loses the role of user if it names the authors of the saved articles.
    """
    _refuse_duplicate_names(columns)
    if columns.kind == "posts":
        _require_bookmarks(columns)
        # A row needs no time to withdraw a post. If there is any other row, the rules ask for the column.
        if not columns.roles.keys() & {"private", "shared", "visibility"}:
            _require(columns, "time")
        columns = _drop_article_author(columns)
        if not (columns.layout.is_personal or columns.table.settings.user_name or _is_personal(columns)):
            _require(columns, "user", ", or give all rows one user with columns.user_name=NAME")
    return columns


def _require(columns: Columns, role: str, hint: str = "") -> None:
    """Raise InputError, naming the setting to use, if no column has this role."""
    if role not in columns.roles:
        names, unused = columns.table.names, columns.unknown_positions()
        is_likely = len(unused) == 1 and columns.table.fraction(unused[0], NUMBER.match) < 1
        raise InputError(
            f"no {role} column among {roles.format_names(names)}. Name it with "
            f"--set columns.{role}={names[unused[0]][:40] if is_likely else 'NAME'}{hint}"
        )


def _require_bookmarks(columns: Columns) -> None:
    """Raise InputError if there is no bookmark column, unless the rows are messages with no links.

    Without that column every row is its own bookmark, which is right only for messages.
    """
    if "bookmark" in columns.roles or columns.named & {"message", "text"}:
        return
    hint, table = ", or if the rows are messages with no links, their ids with columns.message", columns.table
    if "message" not in columns.roles:
        return _require(columns, "bookmark", hint)
    if columns.layout is GENERIC:
        others = [
            position
            for position in columns.unknown_positions()
            if not _NOT_A_BOOKMARK.search(normalize_name(table.names[position]))
        ]
        has_links = any(
            table.fraction(position, re.compile(r"\W*https?://").match) > 0.5 for position in others
        )
        ids = table.sample[columns.position("message")]
        has_signs = (
            any(is_among(name, f"{HASHTAGS}/title") for name in table.names) or "repost" in columns.roles
        )
        is_message = has_signs or not is_among(columns.name("message"), "id/postid/contentid")
        is_alone = len(set(ids)) == len(ids) and all(
            is_among(table.names[position], "text") for position in others
        )
        if has_links or not (is_message or is_alone):
            _require(columns, "bookmark", hint)


def _is_personal(columns: Columns) -> bool:
    """Tell whether a table looks like one person's export, with no unknown column that could be the user."""
    if "bookmark" not in columns.roles:
        return False
    has_addresses = is_among(columns.name("bookmark"), "url/href/link/uri/bookmark")
    unknown = {normalize_name(columns.table.names[position]) for position in columns.unknown_positions()} - {
        *SYNONYMS["time"]
    }
    return (has_addresses or bool(columns.roles.keys() & {"tag", "tags"})) and all(
        map(_NOT_A_USER.fullmatch, unknown)
    )


def _drop_article_author(columns: Columns) -> Columns:
    """Drop the role of user from an `author` column that names who wrote each page, not who saved it.

    Raise InputError if it could be either.
    """
    if not (columns.is_guessed("user") and is_among(columns.name("user"), AUTHOR_NAMES)):
        return columns
    table, name = columns.table, columns.name("user")
    has_full_names = (
        table.fraction(columns.position("user"), lambda value: " " in value and "{" not in value) >= 0.5
    )
    is_about_articles = has_full_names or any(
        _ARTICLE_COLUMNS.fullmatch(normalize_name(one)) for one in table.names
    )
    if is_about_articles and "time" in columns.roles and is_among(columns.name("time"), SAVING_TIMES):
        return columns.without("user", "server")
    if has_full_names:
        advice = f"Say which with --set columns.user={name}, or columns.user_name=NAME"
        raise_ambiguity(columns, f"{name} may be who saved each bookmark, or who wrote the page", advice)
    return columns


def _refuse_duplicate_names(columns: Columns) -> None:
    """Raise InputError if a column that has a role shares its name with another column."""
    table = columns.table
    names = [name.strip().casefold() for name in table.names]
    for role in columns.roles:
        is_named = table.names.count(getattr(table.settings, role, None)) == 1
        if names.count(names[columns.position(role)]) > 1 and not is_named:
            raise InputError(f"has two columns called {columns.name(role)}. Rename or remove one")
