"""The columns that posts cannot do without, and when a table may lack a user or a bookmark."""

import re

from delicious_assets.errors import InputError
from delicious_assets.sources.formats.columns import WRITERS, Columns
from delicious_assets.sources.formats.doubts import ask
from delicious_assets.sources.tables import roles
from delicious_assets.sources.tables.headers import NUMBER
from delicious_assets.sources.tables.layouts import GENERIC
from delicious_assets.sources.tables.roles import (
    HASHTAGS,
    SAVING_TIMES,
    SYNONYMS,
    is_among,
    plain,
)

# Columns of personal exports. Any other column of a table without a user may be its user.
_NOT_A_USER = re.compile(
    r"|id|uuid|guid|key|hash|slug|description|notes?|extended|comments?|excerpt|summary|selection|folder|list"
    r"|collection|status|state|type|toread|unread|read|favou?rite|starred|archived|cover|thumbnail|image|domain"
    r"|language|highlights|unnamed0|author|creator|(is|has|reading|published|updated|modified|last).*"
)
_OF_AN_ARTICLE = re.compile(r"publi(sh|cation).*|sitename|reading.*|wordcount|isbn|doi")
_NO_BOOKMARK = re.compile(r"profile|image|avatar|photo|media|video|thumb|user|author|account|perma|source")


def met(columns: Columns) -> Columns:
    """The columns, without an author who is an article's. Raises if one is missing."""
    _refuse_twins(columns)
    if columns.kind == "posts":
        _require_bookmarks(columns)
        # A row needs no time to withdraw a post. If there is any other row, the rules ask for the column.
        if not columns.roles.keys() & {"private", "shared", "visibility"}:
            _require(columns, "time")
        columns = _without_writer(columns)
        if not (columns.layout.is_personal or columns.table.settings.user_name or _is_personal(columns)):
            _require(columns, "user", ", or give all rows one user with columns.user_name=NAME")
    return columns


def _require(columns: Columns, role: str, hint: str = "") -> None:
    if role not in columns.roles:
        names, unused = columns.table.names, columns.unknown()
        is_likely = len(unused) == 1 and columns.table.share(unused[0], NUMBER.match) < 1
        raise InputError(
            f"no {role} column among {roles.listed(names)}. Name it with "
            f"--set columns.{role}={names[unused[0]][:40] if is_likely else 'NAME'}{hint}"
        )


def _require_bookmarks(columns: Columns) -> None:
    """With no column of links, every row is its own bookmark. That is right only for messages."""
    if "bookmark" in columns.roles or "message" in columns.named:
        return
    hint, table = ", or if the rows are messages with no links, their ids with columns.message", columns.table
    if "message" not in columns.roles:
        return _require(columns, "bookmark", hint)
    if columns.layout is GENERIC:
        others = [at for at in columns.unknown() if not _NO_BOOKMARK.search(plain(table.names[at]))]
        has_links = any(table.share(at, re.compile(r"\W*https?://").match) > 0.5 for at in others)
        ids = table.sample[columns.at("message")]
        has_signs = (
            any(is_among(name, f"{HASHTAGS}/title") for name in table.names) or "repost" in columns.roles
        )
        is_message = has_signs or not is_among(columns.name("message"), "id/postid/contentid")
        is_alone = len(set(ids)) == len(ids) and all(is_among(table.names[at], "text") for at in others)
        if has_links or not (is_message or is_alone):
            _require(columns, "bookmark", hint)


def _is_personal(columns: Columns) -> bool:
    """Whether it looks like one person's export, with no unknown column that could be the user."""
    if "bookmark" not in columns.roles:
        return False
    has_addresses = is_among(columns.name("bookmark"), "url/href/link/uri/bookmark")
    unknown = {plain(columns.table.names[at]) for at in columns.unknown()} - {*SYNONYMS["time"]}
    return (has_addresses or bool(columns.roles.keys() & {"tag", "tags"})) and all(
        map(_NOT_A_USER.fullmatch, unknown)
    )


def _without_writer(columns: Columns) -> Columns:
    """In a reading list, the author wrote the article and did not save it."""
    if not (columns.is_guessed("user") and is_among(columns.name("user"), WRITERS)):
        return columns
    table, name = columns.table, columns.name("user")
    has_full_names = table.share(columns.at("user"), lambda value: " " in value and "{" not in value) >= 0.5
    is_about_articles = has_full_names or any(_OF_AN_ARTICLE.fullmatch(plain(one)) for one in table.names)
    if is_about_articles and "time" in columns.roles and is_among(columns.name("time"), SAVING_TIMES):
        return columns.without("user", "server")
    if has_full_names:
        way_out = f"Say which with --set columns.user={name}, or columns.user_name=NAME"
        ask(columns, f"{name} may be who saved each bookmark, or who wrote the page", way_out)
    return columns


def _refuse_twins(columns: Columns) -> None:
    table = columns.table
    names = [name.strip().casefold() for name in table.names]
    for role in columns.roles:
        is_named = table.names.count(getattr(table.settings, role, None)) == 1
        if names.count(names[columns.at(role)]) > 1 and not is_named:
            raise InputError(f"has two columns called {columns.name(role)}. Rename or remove one")
