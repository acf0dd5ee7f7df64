"""Group a source's validated rows into one row for each message.

A stored message has the columns of the table `messages` apart from `month`, and these, which merging needs:

key:       the hash that stands for the message
digest:    a hash of its content
post_keys: the key of each post that it gives
names:     the names by which others may mention its user
reposted:  the name of the author whom it reposts, if its own row tells; `replied` is the same for a reply
aliases:   under pseudonyms, each `bookmark` and link with the `alias` that it has if a source hides it
"""

from pathlib import Path
from uuid import uuid4

from delicious_assets.compute.engine import Query, row_count, run_in_partitions, spill, sql, with_columns
from delicious_assets.compute.keyed_hashes import pseudonym, pseudonym_sql
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.sources import prose, pseudonyms, rules, tags, urls
from delicious_assets.sources.merge_messages import DIGEST, LONGEST_TEXT, distinct_items
from delicious_assets.sources.messages import tweet_id
from delicious_assets.sources.records import MESSAGE, ReadOptions
from delicious_assets.sources.redactions import message_key, original_key, post_key
from delicious_assets.sources.sites_of_links import with_site

_BATCH_ROWS = 100_000
_OWN_BOOKMARK = f"""'{MESSAGE}' || "user" || '/' || replace(message, '/', '%2F')"""
_KEY = f"""hash(source_id, {message_key('"user"', "message")})"""


def with_made_ids(rows: Query) -> Query:
    """Give an id to each message that has none, and its own bookmark to one that has no link either.

    The id is a hash of the user, the time and the content, so the message has the same id in every file.
    """
    content = "coalesce(text, fingerprint::VARCHAR, url, other)"
    made = f"""left(md5(concat_ws(chr(0), "user", micros, {content})), 16)"""
    rows = with_columns(
        rows, message=f"CASE WHEN is_message THEN coalesce({tags.trimmed('message')}, {made}) END"
    )
    return sql(
        f"SELECT * REPLACE (if(url IS NULL, coalesce(other, {_OWN_BOOKMARK}), other) AS other) FROM rows",
        rows=rows,
    )


def private_keys(links: Query, key: str | None) -> Query:
    """Return the `key` of each private message, and the key by which its reposts know it."""
    user, message = (_hide(name, key) for name in ('"user"', "message"))
    return sql(
        f"""SELECT DISTINCT source_id,
                unnest([{message_key(user, message)}, {original_key(message)}]) AS key
            FROM links WHERE is_message AND verdict = '{rules.PRIVATE}' AND "user" IS NOT NULL""",
        links=links,
    )


def stored_messages(links: Query, options: ReadOptions, hidden: Query | None, scratch: Path) -> Query:
    """Return the messages among validated rows, of which there is one for each link.

    hidden: under pseudonyms, the aliases of the addresses that reveal a user.
    """
    key = options.pseudonym_key
    rows = sql(f"SELECT *, {_KEY} AS key FROM links WHERE is_message AND verdict IS NULL", links=links)

    def join(own: Query, addresses: Query, message_tags: Query) -> Query:
        """Add the lists of their addresses and tags to some of the messages."""
        return sql(
            """SELECT * REPLACE (coalesce(tags, []) AS tags)
               FROM own JOIN addresses USING (key) LEFT JOIN message_tags USING (key)""",
            own=own,
            addresses=_group_addresses(addresses, has_aliases=bool(hidden and key)),
            message_tags=_group_tags(message_tags, key),
        )

    messages = run_in_partitions(
        join,
        "key",
        key_count=row_count(rows),
        own=_with_fingerprints(_own_columns(rows, key), options),
        addresses=_addresses(rows, options, hidden, scratch),
        message_tags=_tags(rows, options),
    )
    return sql(f"SELECT * REPLACE ({message_key()} AS key), {DIGEST} AS digest FROM given", given=messages)


def _hide(name: str, key: str | None) -> str:
    """Return SQL for the pseudonym of a name or an id if there is a key, or else for the name itself."""
    return pseudonym_sql(name, key) if key else name


def _own_columns(rows: Query, key: str | None) -> Query:
    """Return each message's `key` and the columns that depend on neither its links nor its tags."""

    def hidden_items(items: str, item: str) -> str:
        """Return SQL for the distinct items of the rows' lists, as the SQL `item` spells each `one`."""
        cleaned = f"list_filter(list_transform({items}, lambda one: {item}), lambda one: one <> '')"
        return distinct_items(f"list_transform({cleaned}, lambda one: {_hide('one', key)})")

    name = "lower(ltrim(trim(one), '@'))"
    reposted = (
        f"coalesce(reposted, {_author_in_id('repost')}, regexp_extract(text, '{prose.RETWEET_PREFIX}', 1))"
    )
    replied = f"coalesce(replied, {_author_in_id('reply')}, regexp_extract(text, '^{prose.MENTION}', 1))"
    return sql(
        f"""SELECT source_id, key, {_hide("message", key)} AS message_id, {_hide('"user"', key)} AS user_id,
                make_timestamptz(min(micros)) AS posted_at,
                {LONGEST_TEXT} AS text, max(fingerprint) AS fingerprint,
                {_hide("min(repost)", key)} AS repost_of, {_hide("min(reply)", key)} AS reply_to,
                {_hide(f"min(nullif(lower({reposted}), ''))", key)} AS reposted,
                {_hide(f"min(if(reply IS NULL, NULL, nullif(lower({replied}), '')))", key)} AS replied,
                {hidden_items("media", "trim(one)")} AS media, {hidden_items("mentions", name)} AS mentions,
                {hidden_items('["user", handle]', name)} AS names
            FROM rows WHERE weight IS NOT NULL GROUP BY source_id, key, "user", message""",
        rows=rows,
    )


def _author_in_id(message: str) -> str:
    """Return SQL for the author whom a message's id names, as those of Bluesky and Mastodon do, or null."""
    status = r"^https?://([^/]+)/(?:users/|@)([^/@]+)/.*"
    return rf"""CASE WHEN prefix({message}, 'at://') THEN split_part({message}, '/', 3)
        WHEN regexp_matches({message}, '{status}') THEN regexp_replace({message}, '{status}', '\2@\1') END"""


def _with_fingerprints(messages: Query, options: ReadOptions) -> Query:
    """Compute each text's fingerprint, and drop the text if the settings say so.

    Under pseudonyms the fingerprint is keyed, so that nobody can look up a text that they know.
    """
    messages = spill(messages)
    if len(sql("FROM messages WHERE text IS NOT NULL LIMIT 1", messages=messages).pl()):
        from delicious_assets.sources.fingerprints import fingerprints

        batches = (
            batch.with_columns(computed=fingerprints(batch["text"]))
            for batch in messages.batches(_BATCH_ROWS)
        )
        messages = sql(
            "SELECT * EXCLUDE (computed) REPLACE (coalesce(fingerprint, computed) AS fingerprint) FROM given",
            given=SpillBuffer(batches).rows(),
        )
    fingerprint, text = "fingerprint", "text" if options.posts.keep_text else "NULL::VARCHAR"
    if key := options.pseudonym_key:
        secret = int(pseudonym("fingerprint", key)[1:], 16)
        keyed = f"(hash(xor(band::UBIGINT, {secret}::UBIGINT)) >> 32)::UINTEGER"
        fingerprint, text = f"list_transform(fingerprint, lambda band: {keyed})", "NULL::VARCHAR"
    return with_columns(
        messages, text=text, fingerprint=f"CASE WHEN repost_of IS NULL THEN {fingerprint} END"
    )


def _tags(rows: Query, options: ReadOptions) -> Query:
    """Return a row for each cleaned tag of each message."""
    each = sql(
        """SELECT key, "user", is_verbatim, unnest(coalesce(tags, [tag])) AS tag
           FROM rows WHERE weight IS NOT NULL AND (tags IS NOT NULL OR tag IS NOT NULL)""",
        rows=rows,
    )
    return tags.with_final_tag(each, options.tags, is_verbatim=False)


def _group_tags(each: Query, key: str | None) -> Query:
    """Return the `key` and the `tags` of each message that has a tag."""
    grouped = sql(
        """SELECT key, "user" AS user_id, list_sort(list_distinct(list(tag))) AS tags
           FROM given GROUP BY key, "user" """,
        given=each,
    )
    return sql("SELECT key, tags FROM given", given=pseudonyms.hide_tags(grouped, key) if key else grouped)


def _addresses(rows: Query, options: ReadOptions, hidden: Query | None, scratch: Path) -> Query:
    """Return a row for each bookmark and link of each message, with its `site`.

    Sites that a row states replace those of its links.
    """
    carried = sql(
        f"""SELECT source_id, key, "user", handle, sites,
                {rules.bookmark_sql("link", options)} AS other, link AS url
            FROM (SELECT *, unnest(list_transform(carried_links, lambda l: trim(l))) AS link FROM rows)""",
        rows=rows,
    )
    each = sql(
        f"""SELECT source_id, key, "user" AS user_id, handle, sites, other AS bookmark, url, true AS is_post,
                repost IS NULL AND other NOT IN ('{MESSAGE}' || message, {_OWN_BOOKMARK}) AS is_link
            FROM rows
            UNION ALL SELECT source_id, key, "user", handle, sites, other, url, false, true FROM carried""",
        rows=rows,
        carried=urls.normalize_remaining(carried, scratch / uuid4().hex),
    )
    each = with_columns(each, stated="nullif(trim(unnest(if(len(sites) > 0, sites, [NULL]))), '')")
    link = "bookmark"
    if not options.pseudonym_key:  # The server of a status can tell whose it is.
        link = f"""CASE WHEN NOT (is_link AND prefix(bookmark, '{MESSAGE}')) THEN bookmark
            WHEN {tweet_id("url")} IS NOT NULL THEN 'https://twitter.com' ELSE url END"""
    stated = "if(contains(stated, '://'), '', 'https://') || stated"
    each = with_columns(each, address=f"coalesce({stated}, {link})")
    # A stated site with no dot is an id, which stays as it is.
    each = with_columns(with_site(spill(each), "address"), site="if(NOT contains(stated, '.'), stated, site)")
    if hidden and (key := options.pseudonym_key):
        return pseudonyms.hide_posts(pseudonyms.hide_site(each), key, _also_hidden(each, key, hidden))
    return each


def _group_addresses(each: Query, *, has_aliases: bool) -> Query:
    """Return each message's `key`, bookmarks, links, sites, post_keys and, under pseudonyms, aliases.

    A message with a hidden link has no site.
    """
    sites, aliases = "list_sort(list_distinct(list(site)))", ""
    if has_aliases:
        sites = f"if(bool_or(bookmark = alias AND NOT prefix(alias, '{MESSAGE}')), [], {sites})"
        aliases = ", list(DISTINCT {'bookmark': bookmark, 'alias': alias}) AS aliases"
    return sql(
        f"""SELECT key, list_sort(list_distinct(list(if(is_post, bookmark, NULL)))) AS bookmarks,
                list_sort(list_distinct(list(if(is_link, bookmark, NULL)))) AS links, {sites} AS sites,
                list_distinct(list(if(is_post, {post_key(has_aliases=has_aliases)}, NULL))) AS post_keys
                {aliases}
            FROM given GROUP BY key""",
        given=each,
    )


def _also_hidden(addresses: Query, key: str, hidden: Query) -> Query:
    """Return the hidden aliases, and those of the revealing links that reposts carry."""
    carried = sql("FROM addresses WHERE NOT is_post", addresses=addresses)
    return sql(
        "FROM hidden UNION FROM more", hidden=hidden, more=pseudonyms.revealing_bookmarks(carried, key)
    )
