"""Declares the lookups that list messages. They read `messages` itself, so they are never behind."""

from collections.abc import Callable

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.compute.placeholders import NO_TEXT, is_placeholder_sql
from delicious_assets.explorer.index.search import find_in_texts
from delicious_assets.views.addresses import Subject
from delicious_assets.views.lookups import Lookup

_QUOTED_LETTERS = 140
_COLUMNS = "posted_at, user_id, text, links, message_id"


def _readable(messages: Query, titles: Query) -> Query:
    """Give each message that has neither text nor a link its title, or else words that say what it is."""
    return sql(
        f"""SELECT messages.* REPLACE (CASE
                WHEN text IS NOT NULL THEN text
                WHEN repost_of IS NOT NULL THEN 'a repost'
                WHEN links = [] THEN coalesce(title, '{NO_TEXT}') END AS text)
            FROM messages LEFT JOIN (FROM titles WHERE {is_placeholder_sql()})
            ON bookmark = CASE WHEN text IS NULL AND links = [] THEN bookmarks[1] END""",
        messages=messages,
        titles=titles,
    )


def _messages_of_user(name: str, messages: Query, titles: Query) -> Query:
    """Return a user's messages, each with the author and the start of what it reposts or replies to.

    If several messages have the original's id, none of them is shown as the original.
    """
    own = sql(
        """SELECT posted_at, text, links, message_id, repost_of, coalesce(repost_of, reply_to) AS original_id
           FROM t""",
        t=_readable(sql(f"FROM t WHERE user_id = {literal(name)}", t=messages), titles),
    ).pl()
    return sql(
        f"""WITH originals AS (
                SELECT message_id AS original_id, min(user_id) AS original_by, min(text) AS original
                FROM messages WHERE message_id IN (SELECT original_id FROM own)
                GROUP BY message_id HAVING count(*) = 1
            )
            SELECT posted_at, text, links,
                if(repost_of IS NULL, 'Replies to ', 'Reposts ') || CASE
                    WHEN original_id IS NULL THEN NULL
                    WHEN original_by IS NULL THEN 'a message that is not in the study'
                    WHEN original IS NULL THEN 'a message'
                    WHEN length(original) <= {_QUOTED_LETTERS} THEN '“' || original || '”'
                    ELSE '“' || left(original, {_QUOTED_LETTERS - 1}) || '…”' END AS context,
                original_by, message_id, original_id
            FROM own LEFT JOIN originals USING (original_id)""",
        own=own,
        messages=messages,
    )


def _messages_with(subject: Subject, column: str, position: int) -> Lookup:
    """Return the lookup of the messages that have the subject's name in a list column."""

    def query(name: str, messages: Query, titles: Query) -> Query:
        """Return the messages that have `name` in the column."""
        found = sql(f"FROM t WHERE list_contains({column}, {literal(name)})", t=messages)
        return sql(f"SELECT {_COLUMNS} FROM t", t=_readable(found, titles))

    # Counting needs neither the texts nor the titles.
    count = f"SELECT count(*) FROM messages WHERE list_contains({column}, $name)"
    return _lookup(subject, query, position, count)


def _search_messages(name: str, messages: Query) -> Query:
    """Return the messages whose text has every word of the search text `name`."""
    return sql(f"SELECT {_COLUMNS} FROM t", t=find_in_texts(messages, name))


def _lookup(subject: Subject, query: Callable[..., Query], position: int, count: str | None = "") -> Lookup:
    """Return the lookup that lists a subject's messages, the latest first."""
    return Lookup(
        subject,
        "messages",
        "Messages",
        query,
        position=position,
        order=f"posted_at DESC, message_id{'' if subject == 'user' else ', user_id'}",
        headings={"posted_at": "Posted", "original_by": "By", "message_id": "", "original_id": ""},
        links={"links": "bookmark", "original_by": "user"},
        count=count,
    )


LOOKUPS = (
    _lookup("user", _messages_of_user, 29),
    _messages_with("tag", "tags", 41),
    _messages_with("bookmark", "bookmarks", 21),
    _messages_with("site", "sites", 35),
    _lookup("search", _search_messages, 3, count=None),
)
