"""Merge the messages of several sources, each stored as `message_outputs` describes.

Most messages are the same after merging as before. So only the changes are computed and cached, and a new
file does not make the others' texts be written again.
"""

from collections.abc import Iterable
from typing import NamedTuple

from delicious_assets.compute.engine import (
    Query,
    row_count,
    run_in_partitions,
    spill,
    sql,
    union,
    with_columns,
)
from delicious_assets.sources.prose import RETWEET_PREFIX
from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.redactions import Redactions, original_key, tag_key
from delicious_assets.sources.stored import StoredSource, scan_optional

_LISTS = ("links", "sites", "tags", "media", "mentions", "bookmarks", "names")
_REFERENCES = ("repost_of", "reply_to", "reposted", "replied")
_CONTENT = ("message_id", "user_id", "posted_at", "text", "fingerprint", *_REFERENCES, *_LISTS)
DIGEST = f"hash(hash({', '.join(f'hash({name}, {n})' for n, name in enumerate(_CONTENT))}))"
"""This is SQL for a hash of all that a message holds."""
LONGEST_TEXT = "max((coalesce(length(text), 0), text))[2]"
"""This SQL aggregate chooses among the copies of a text, since some exports cut texts short."""
_COLUMNS = ", ".join(("key", *_CONTENT))
_TITLE_LETTERS = 200


class MessageChanges(NamedTuple):
    """These are the keys of the stored messages that merging drops or alters, and the altered messages."""

    replaced: Query
    altered: Query

    def apply(self, stored: Query) -> Query:
        """Return the merged messages, without `post_keys` and `aliases`."""
        return sql(
            f"""SELECT {_COLUMNS}, digest FROM stored ANTI JOIN replaced USING (key)
                UNION ALL SELECT {_COLUMNS}, digest FROM altered""",
            stored=stored,
            replaced=self.replaced,
            altered=self.altered,
        )


def distinct_items(lists: str) -> str:
    """Return SQL that aggregates the lists of a group of rows into one sorted list without repeats."""
    return f"list_sort(list_distinct(flatten(list({lists}))))"


def scan_messages(sources: Iterable[StoredSource]) -> Query | None:
    """Return the stored messages of all the sources, or None if no source holds messages."""
    return scan_optional(sources, "messages")


def find_changes(stored: Query, redactions: Redactions) -> MessageChanges:
    """Find what merging does to the stored messages.

    It drops private ones, applies the other redactions, joins the copies that several sources have, and
    gives each repost the links of its original.
    """
    private = spill(_private_messages(stored, redactions))
    originals = spill(_private_originals(stored, redactions, private))
    redacted = union([private, *_redacted_messages(stored, redactions, originals)])
    repeated = sql("SELECT key FROM stored GROUP BY key HAVING count(*) > 1", stored=stored)
    keys = spill(sql("SELECT key FROM redacted UNION FROM repeated", redacted=redacted, repeated=repeated))
    chosen = sql(
        "FROM stored SEMI JOIN keys USING (key) ANTI JOIN private USING (key)",
        stored=stored,
        keys=keys,
        private=private,
    )
    merged = run_in_partitions(
        lambda copies: _join_copies(_redact(copies, redactions, originals)),
        "key",
        key_count=row_count(keys),
        copies=chosen,
    )
    joined = MessageChanges(keys, spill(_with_digest(merged)))
    reposts = spill(_with_digest(_reposts_with_links(joined.apply(stored))))
    return MessageChanges(
        sql("FROM keys UNION SELECT key FROM reposts", keys=keys, reposts=reposts),
        sql(
            "FROM joined ANTI JOIN reposts USING (key) UNION ALL BY NAME FROM reposts",
            joined=joined.altered,
            reposts=reposts,
        ),
    )


def with_texts_as_titles(titles: Query, messages: Query) -> Query:
    """Give the start of a message's text as the title of the bookmark that stands for that message.

    If the study lacks an original, the copy of its text in a repost is used.
    """
    own_words = f"regexp_replace(text, '{RETWEET_PREFIX}', '')"
    start = rf"left(regexp_replace({own_words}, '\s+', ' ', 'g'), {_TITLE_LETTERS})"
    return sql(
        f"""
        WITH named AS (SELECT unnest(if(repost_of IS NULL, links, bookmarks)) AS bookmark FROM messages),
        texts AS (
            SELECT bookmarks[1] AS bookmark, repost_of IS NOT NULL AS is_copy, {start} AS title
            FROM messages WHERE text IS NOT NULL AND (repost_of IS NOT NULL OR links = [])
            UNION ALL SELECT '{MESSAGE}' || message_id, false, {start} FROM messages
            SEMI JOIN (FROM named WHERE prefix(bookmark, '{MESSAGE}')) ON bookmark = '{MESSAGE}' || message_id
            WHERE text IS NOT NULL AND links <> []
        ), chosen AS (SELECT bookmark, min((is_copy, title))[2] AS text FROM texts GROUP BY bookmark)
        SELECT bookmark, coalesce(title, text) AS title, url FROM titles FULL JOIN chosen USING (bookmark)
        """,
        titles=titles,
        messages=messages,
    )


def _with_digest(messages: Query) -> Query:
    """Return altered messages with their digests computed again."""
    return sql(f"SELECT {_COLUMNS}, {DIGEST} AS digest FROM messages", messages=messages)


def _private_messages(stored: Query, redactions: Redactions) -> Query:
    """Return the `key` of each message that is private, or that gives a private post."""
    if not redactions.private_posts:
        return sql("SELECT key FROM stored LIMIT 0", stored=stored)
    return sql(
        """SELECT DISTINCT key FROM (SELECT key, unnest(list_append(post_keys, key)) AS one FROM stored)
           WHERE one IN (SELECT key FROM private)""",
        stored=stored,
        private=redactions.private_posts,
    )


def _private_originals(stored: Query, redactions: Redactions, private: Query) -> Query:
    """Return the `key` by which reposts know each private message."""
    return sql(
        f"FROM keys UNION ALL SELECT {original_key('message_id')} FROM stored SEMI JOIN private USING (key)",
        keys=redactions.private_posts or private,
        stored=stored,
        private=private,
    )


def _redacted_messages(stored: Query, redactions: Redactions, private_originals: Query) -> list[Query]:
    """Return queries for the `key` of each message that a redaction may alter."""
    tests = []
    if redactions.private_posts:
        tests.append((original_key("repost_of"), private_originals, "key"))
    if redactions.private_tags:
        tests.append(("unnest(post_keys)", redactions.private_tags, "key"))
    if redactions.hidden_bookmarks:
        visible = "list_filter(aliases, lambda one: one.bookmark <> one.alias)"
        tests.append((f"unnest({visible}).alias", redactions.hidden_bookmarks, "alias"))
    return [
        sql(
            f"""SELECT key FROM (SELECT key, {value} AS one FROM stored)
                WHERE one IN (SELECT {name} FROM listed)""",
            stored=stored,
            listed=listed,
        )
        for value, listed, name in tests
    ]


def _redact(messages: Query, redactions: Redactions, private_originals: Query) -> Query:
    """Remove what reposts copy from private originals, remove private tags, and hide revealing links."""
    if redactions.private_posts:
        blanks = {
            "text": "NULL",
            "reposted": "NULL",
            **dict.fromkeys(["links", "sites", "media", "mentions"], "[]"),
        }
        replaced = ", ".join(f"if(is_orphan, {blank}, {name}) AS {name}" for name, blank in blanks.items())
        messages = sql(
            f"""SELECT * EXCLUDE (is_orphan) REPLACE ({replaced})
                FROM (SELECT *, {original_key("repost_of")} IN (FROM originals) AS is_orphan FROM given)""",
            given=messages,
            originals=private_originals,
        )
    if redactions.private_tags:
        kept = f"list_filter(tags, lambda t: list_contains(tag_keys, {tag_key('t')}) IS NOT true)"
        messages = sql(
            f"""SELECT messages.* REPLACE ({kept} AS tags) FROM messages LEFT JOIN (
                    SELECT posts.key, list(tag_key) AS tag_keys
                    FROM (SELECT key, unnest(post_keys) AS post FROM messages) AS posts
                    JOIN private ON post = private.key GROUP BY ALL
                ) USING (key)""",
            messages=messages,
            private=redactions.private_tags,
        )
    return _hide_links(messages, redactions.hidden_bookmarks) if redactions.hidden_bookmarks else messages


def _hide_links(messages: Query, hidden: Query) -> Query:
    """Replace the links that some source hides with their aliases, and drop those messages' sites."""
    found = sql(
        """FROM messages LEFT JOIN (
               SELECT key, list(one) AS hidden_links FROM (SELECT key, unnest(aliases) AS one FROM messages)
               WHERE one.alias IN (FROM hidden) GROUP BY key
           ) USING (key)""",
        messages=messages,
        hidden=hidden,
    )
    alias = "coalesce(list_filter(hidden_links, lambda one: one.bookmark = link)[1].alias, link)"
    lists = {name: f"list_transform({name}, lambda link: {alias})" for name in ("links", "bookmarks")}
    return with_columns(found, **lists, sites="if(hidden_links IS NULL, sites, [])")


def _join_copies(messages: Query) -> Query:
    """Return one row for each message, with its earliest time, longest text and the union of each list."""
    references = ", ".join(f"min({name}) AS {name}" for name in _REFERENCES)
    lists = ", ".join(f"{distinct_items(name)} AS {name}" for name in _LISTS)
    return sql(
        f"""SELECT key, message_id, user_id, min(posted_at) AS posted_at,
                {LONGEST_TEXT} AS text,
                arg_max(fingerprint, (coalesce(length(text), 0), text, fingerprint)) AS fingerprint,
                {references}, {lists}
            FROM messages GROUP BY key, message_id, user_id""",
        messages=messages,
    )


def _reposts_with_links(messages: Query) -> Query:
    """Return the reposts that lack the links or sites of their original, with those filled in.

    If several messages have the original's id, the repost is ambiguous and is left as it is.
    """
    return sql(
        """WITH originals AS (
               SELECT message_id AS repost_of, any_value(links) AS links, any_value(sites) AS sites
               FROM messages WHERE repost_of IS NULL AND message_id IN (SELECT repost_of FROM messages)
               GROUP BY message_id HAVING count(*) = 1
           )
           SELECT messages.* REPLACE (originals.links AS links, originals.sites AS sites)
           FROM messages JOIN originals USING (repost_of)
           WHERE len(originals.links) + len(originals.sites) > 0
               AND (originals.links, originals.sites) <> (messages.links, messages.sites)""",
        messages=messages,
    )
