"""Convert the rows of a table of messages, named by role, into the columns of a part of messages."""

import re

from delicious_assets.compute.engine import Query, sql, with_columns
from delicious_assets.sources import messages, prose, tags
from delicious_assets.sources.formats.columns import Columns
from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.tables import values
from delicious_assets.sources.tables.names import is_among, normalize_name

MORE_LINKS = "CASE WHEN len(links) > 1 THEN links[2:] END"
"""This is SQL for all but the first of a row's `links`."""
_ABOUT_TWEETS, _TWEET_ID = re.compile("tweet|statusid|idstr"), re.compile(r"\d{15,19}")
_LISTS_BY_ROLE = {"site": "sites", "media": "media", "mentions": "mentions"}


def holds_messages(columns: Columns) -> bool:
    """Tell whether a table's rows are messages, and not only bookmarks.

    With one tag a row, a plain `id` numbers the tag assignments, and so does not make them messages.
    """
    roles = columns.roles.keys()
    if roles & {"text", "repost", "reply", "site", "media"}:
        return True
    return "message" in roles and not (
        roles >= {"tag", "bookmark"}
        and columns.is_guessed("message")
        and is_among(columns.name("message"), "id")
    )


def with_message_columns(columns: Columns, rows: Query) -> Query:
    """Add the columns that `Part` lists for messages, and give each row the bookmark of its post.

    A message with no link is its own bookmark, and a repost's bookmark is the original message. The rows'
    links must already be split into `bookmark` and `more_links`.
    """
    roles = columns.roles
    if "text" in roles:
        rows = _with_text_and_its_parts(columns, rows)
    # Tables of whole numbers write 0 or -1 for no repost or reply.
    references = {
        role: f"if(trim({role}) IN ('0', '-1'), NULL, {tags.trimmed(role)})"
        for role in ("repost", "reply")
        if role in roles
    }
    lists = {name: values.split_ids(role) for role, name in _LISTS_BY_ROLE.items() if role in roles}
    rows = with_columns(rows, **references, **lists)
    if "message" in roles:
        rows = _with_own_bookmarks(columns, rows)
    if "repost" not in roles:
        return rows
    is_repost = "repost IS NOT NULL"
    titles = {"title": f"if({is_repost}, NULL, title)"} if "title" in roles else {}
    return with_columns(
        rows,
        carried_links=f"""CASE WHEN {is_repost} THEN list_filter(list_concat([bookmark], more_links),
            lambda link: NOT prefix(link, '{MESSAGE}') AND trim(link) <> '') END""",
        bookmark=f"if({is_repost}, {values.message_bookmark('repost', None)}, bookmark)",
        more_links=f"if({is_repost}, NULL, more_links)",
        **titles,
    )


def _with_text_and_its_parts(columns: Columns, rows: Query) -> Query:
    """Clean the text, and take from it whichever of the tags, links and mentions no column has."""
    roles, found = columns.roles, {}
    rows = with_columns(rows, text=prose.cleaned_text("text"))
    if not roles.keys() & {"tag", "tags"}:
        found["tags"] = prose.hashtags("text")
    if "mentions" not in roles:
        found["mentions"] = prose.mentions("text")
    if "bookmark" in roles:
        return with_columns(rows, **found)
    rows = with_columns(rows, **found, links=prose.links("text"))
    return with_columns(rows, bookmark="links[1]", more_links=MORE_LINKS)


def _with_own_bookmarks(columns: Columns, rows: Query) -> Query:
    """Make each message that has an id, but no link, its own bookmark."""
    has_tweets = _may_link_to_own_tweets(columns)
    own_bookmark = values.message_bookmark(
        "message", None if _can_use_bare_message_ids(columns, rows, has_tweets) else '"user"'
    )
    if has_tweets or columns.roles.keys() >= {"text", "bookmark"}:
        rows = _drop_self_links(rows)
    return with_columns(rows, bookmark=f"coalesce({tags.trimmed('bookmark')}, {own_bookmark})")


def _may_link_to_own_tweets(columns: Columns) -> bool:
    """Tell whether the rows may be tweets with links, which could point at tweets in the same file.

    Only the header and the first rows are used, so that a dump of bookmarks with ids is not read twice.
    """
    table = columns.table
    return bool(columns.roles.keys() & {"bookmark", "text"}) and (
        columns.layout.format.startswith("Twitter")
        or any(_ABOUT_TWEETS.search(normalize_name(name)) for name in table.names)
        or table.fraction(columns.position("message"), _TWEET_ID.fullmatch) > 0
    )


def _drop_self_links(rows: Query) -> Query:
    """Remove each message's link to itself, which its author did not share.

    Twitter adds one to a truncated tweet, and Reddit to a post that has no other.
    """
    is_other = f"""{messages.tweet_id("link")} IS DISTINCT FROM coalesce(trim(message), '')
        AND NOT coalesce(contains(link, '/comments/' || message || '/'), false)"""
    links = f"list_filter(list_concat([bookmark], more_links), lambda link: {is_other})"
    return with_columns(with_columns(rows, links=links), bookmark="links[1]", more_links=MORE_LINKS)


def _can_use_bare_message_ids(columns: Columns, rows: Query, has_tweets: bool) -> bool:
    """Tell whether messages should be identified by their id alone, without their user.

    That needs ids by which reposts, links or other files refer to messages, and none that two users share.
    """
    are_addresses = columns.table.fraction(columns.position("message"), lambda cell: "://" in cell) > 0.5
    if not ("repost" in columns.roles or columns.layout.has_global_ids or are_addresses):
        linked = f"""SELECT source_id
            FROM (SELECT source_id, unnest(list_concat([bookmark], more_links)) AS link FROM rows) AS links
            SEMI JOIN rows ON links.source_id = rows.source_id
                AND trim(message) = {messages.tweet_id("link")}"""
        if not (has_tweets and columns.table.file.ask(sql(linked, rows=rows), limit=1)):
            return False
    shared = """SELECT source_id FROM rows WHERE message IS NOT NULL
        GROUP BY source_id, message HAVING min("user") <> max("user")"""
    return not columns.table.file.ask(sql(shared, rows=rows), limit=1)
