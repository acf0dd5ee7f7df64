"""List the columns that posts need and a table lacks, and decide when it may lack a user or a bookmark."""

import re

from delicious_assets.sources.formats.ambiguity import has_full_names_of_authors
from delicious_assets.sources.formats.columns import AUTHOR_NAMES, Columns
from delicious_assets.sources.tables.contents import ADDRESS
from delicious_assets.sources.tables.layouts import GENERIC
from delicious_assets.sources.tables.names import is_among, normalize_name
from delicious_assets.sources.tables.roles import HASHTAGS, SAVING_TIMES, means, suggested_roles

# Personal exports have these columns. Any other column of a table without a user may be its user.
_NOT_A_USER = re.compile(
    r"|id|uuid|guid|key|hash|slug|description|notes?|extended|comments?|excerpt|summary|selection|folder|list"
    r"|collection|status|state|type|toread|unread|read|favou?rite|starred|archived|cover|thumbnail|image|domain"
    r"|language|highlights|unnamed0|author|creator|(is|has|reading|published|updated|modified|last).*"
)
_ARTICLE_COLUMNS = re.compile(r"publi(sh|cation).*|sitename|reading.*|wordcount|isbn|doi")
NOT_A_BOOKMARK = re.compile(
    r"profile|image|avatar|photo|media|video|thumb|user|author|account|perma|source|download"
)


def missing_roles(columns: Columns) -> list[str]:
    """Return those of `user`, `bookmark` and `time` that a table of posts needs and does not have."""
    roles, layout = columns.roles.keys(), columns.layout
    has_owner = layout.is_personal or layout.roles.get("user") == "" or columns.table.settings.user_name
    is_present = {
        "user": "user" in roles or has_owner or _is_personal(columns),
        "bookmark": "bookmark" in roles or "text" in roles or _are_messages_without_links(columns),
        # A row needs no time to withdraw a post. If there is any other row, the rules ask for the column.
        "time": "time" in roles or (roles & {"private", "shared", "visibility"} and "text" not in roles),
    }
    return [role for role, is_there in is_present.items() if not is_there and columns.kind == "posts"]


def without_article_author(columns: Columns) -> Columns:
    """Drop the role of user from the `author` of a reading list, who wrote each page and did not save it."""
    if not (
        columns.kind == "posts"
        and columns.is_guessed("user")
        and is_among(columns.name("user"), AUTHOR_NAMES)
    ):
        return columns
    is_about_articles = has_full_names_of_authors(columns) or any(
        _ARTICLE_COLUMNS.fullmatch(normalize_name(name)) for name in columns.table.names
    )
    if is_about_articles and "time" in columns.roles and means(columns.name("time"), SAVING_TIMES):
        return columns.without("user", "server", *{"text"} - columns.named)
    return columns


def _are_messages_without_links(columns: Columns) -> bool:
    """Tell whether each row of a table with ids, but no text or bookmark, may be its own bookmark."""
    if "message" not in columns.roles:
        return False
    if "message" in columns.named or columns.layout is not GENERIC:
        return True
    table = columns.table
    others = [
        at for at in columns.unknown_positions() if not NOT_A_BOOKMARK.search(normalize_name(table.names[at]))
    ]
    if any(table.fraction(position, ADDRESS.match) > 0.5 for position in others):
        return False
    ids = table.sample[columns.position("message")]
    return (
        any(means(name, f"{HASHTAGS}|title") for name in table.names)
        or "repost" in columns.roles
        or not is_among(columns.name("message"), "id/postid/contentid")
        or (len(set(ids)) == len(ids) and not others)
    )


def _is_personal(columns: Columns) -> bool:
    """Tell whether a table looks like one person's export, with no unknown column that could be the user."""
    if "bookmark" not in columns.roles or columns.is_guessed("text"):
        return False
    has_addresses = is_among(columns.name("bookmark"), "url/href/link/uri/bookmark")
    unknown = [columns.table.names[position] for position in columns.outermost(columns.unknown_positions())]
    return (has_addresses or bool(columns.roles.keys() & {"tag", "tags"})) and all(
        _NOT_A_USER.fullmatch(normalize_name(name)) or "time" in suggested_roles(name) for name in unknown
    )
