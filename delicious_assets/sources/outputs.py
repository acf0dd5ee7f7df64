"""Write a source's Parquet files from its validated rows.

Small sources may share the files, so each row also has its `source_id`.

posts:     user_id, bookmark, tags, posted_at, and the number of `rows` that gave the post
follows:   fan_id, user_id, followed_at
titles:    bookmark, title, url, and the `key` of the post that gave them; null if a list did
accounts:  user_id, handle, fans, has_whole_list
rejected:  member, row, reason
messages:  as `message_outputs` describes; only a source of messages has this file

Under pseudonyms, posts and titles also have their bookmark's `alias`. These are written only if they have
rows, and `Redactions` applies them to all sources:

private:       the `key` of each private post and message
private_tags:  the `key` of a post, and the `tag_key` of a tag that is private on it
hidden:        the `alias` of each address that pseudonyms hide
"""

from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

from delicious_assets.compute.engine import Query, parquet, row_count, spill, sql, union
from delicious_assets.compute.keyed_hashes import pseudonym_sql
from delicious_assets.errors import InputError
from delicious_assets.settings.reading import TagSettings
from delicious_assets.sources import message_outputs, messages, pseudonyms, rules, tags, urls
from delicious_assets.sources.records import Part, ReadOptions
from delicious_assets.sources.redactions import post_key, tag_key
from delicious_assets.sources.rules import PRIVATE, ValidatedPart

_NO_ROWS = """SELECT '' AS "user", '' AS other, '' AS url, '' AS title, '' AS tag, [''] AS tags,
    '' AS verdict, 0::BIGINT AS micros, false AS is_verbatim, false AS is_mutual, '' AS handle,
    0::BIGINT AS source_id LIMIT 0"""
_NO_ACCOUNTS = (
    """SELECT '' AS "user", '' AS handle, '' AS fans, '' AS whole, 0::BIGINT AS source_id LIMIT 0"""
)


def write_tables(
    validated: Sequence[ValidatedPart],
    parts: Sequence[Part],
    options: ReadOptions,
    scratch: Path,
    folder: Path,
) -> None:
    """Write sources' tables and redactions into `folder`, with pseudonyms if `options` has a key.

    Posts and follows come from `validated`. `parts` supplies the lists of titles and of accounts.
    """
    key = options.pseudonym_key
    links = _one_row_per_link([one for one in validated if one.part.kind == "posts"], options, scratch)
    is_verbatim = all(one.part.is_verbatim for one in validated)
    posts = _group_into_posts(
        sql("FROM links WHERE verdict IS NULL", links=links), options.tags, is_verbatim=is_verbatim
    )
    follows = _group_into_follows([one for one in validated if one.part.kind == "follows"])
    saved = sql(
        'SELECT source_id, "user" AS user_id, handle, other AS bookmark, title, url, verdict FROM links',
        links=links,
    )
    titles = _collect_titles(saved, [part for part in parts if part.kind == "titles"], options, scratch)
    accounts = _parse_accounts([part for part in parts if part.kind == "accounts"])
    if not key and any("handle" in one.part.roles for one in validated):
        accounts = union([accounts, _handles(links)])
    private_tags = None
    if any(one.has_private_tags for one in validated):
        private_tags = _group_into_posts(_with_private_tags(links), options.tags, is_verbatim=is_verbatim)
    redactions, hidden = {}, None
    if key:
        posters = sql(
            "SELECT source_id, user_id, handle, bookmark FROM saved WHERE verdict IS NULL", saved=saved
        )
        redactions["hidden"] = hidden = spill(pseudonyms.revealing_bookmarks(posters, key))
        posts = pseudonyms.hide_posts(pseudonyms.hide_tags(posts, key), key, hidden)
        if private_tags:
            private_tags = pseudonyms.hide_posts(pseudonyms.hide_tags(private_tags, key), key, hidden)
        follows, saved = pseudonyms.hide_follows(follows, key), pseudonyms.hide_posts(saved, key, hidden)
        titles = pseudonyms.hide_titles(titles, posters, key, hidden)
        accounts = pseudonyms.hide_accounts(accounts, key)
    has_messages = any(one.part.is_messages for one in validated)
    post = f"source_id, {post_key(has_aliases=bool(key))} AS key"
    if any(one.private for one in validated):
        redactions["private"] = sql(f"SELECT DISTINCT {post} FROM t WHERE verdict = '{PRIVATE}'", t=saved)
        if has_messages:
            redactions["private"] = union([redactions["private"], message_outputs.private_keys(links, key)])
    if private_tags:
        each = f"SELECT {post}, {tag_key('unnest(tags)')} AS tag_key FROM t"
        redactions["private_tags"] = sql(each, t=private_tags)
    tables = {
        "posts": posts,
        "follows": follows,
        "accounts": accounts,
        "titles": sql(f"SELECT {post}, bookmark, title, url{', alias' if key else ''} FROM t", t=titles),
        "rejected": _rejected_rows(validated, key),
    }
    if has_messages:
        tables["messages"] = message_outputs.stored_messages(links, options, hidden, scratch)
    for name, rows in (tables | redactions).items():
        rows.write(path := folder / f"{name}.parquet")
        if name in redactions and not row_count(parquet([path])):
            path.unlink()


def _scan_rows(validated: Sequence[ValidatedPart]) -> Query:
    """Return the rows of all validated parts, or an empty table if there is no part."""
    paths = list(dict.fromkeys(one.path for one in validated))
    return rules.scan_validated(paths) if paths else sql(_NO_ROWS)


def _one_row_per_link(validated: Sequence[ValidatedPart], options: ReadOptions, scratch: Path) -> Query:
    """Expand the rows to one for each link, with the link's normalized bookmark in `other`.

    Only a row's first link has a `weight`, so that each input row is counted once.
    """
    rows = sql("SELECT *, 1 AS weight FROM rows", rows=_scan_rows(validated))
    if any(one.part.is_messages for one in validated):
        rows = message_outputs.with_made_ids(rows)
    has_more = any(one.has_more_links for one in validated)
    if has_more:
        more = f"""SELECT * EXCLUDE (link)
                REPLACE ({rules.bookmark_sql("link", options)} AS other, link AS url, NULL AS weight)
            FROM (SELECT *, unnest(more_links) AS link FROM rows WHERE more_links IS NOT NULL)"""
        rows = sql(f"FROM rows UNION ALL {more}", rows=rows)
    if has_more or any(one.has_odd_urls for one in validated):
        rows = urls.normalize_remaining(rows, scratch / uuid4().hex)
    return rows


def _with_private_tags(links: Query) -> Query:
    """Return the rows that have private tags, with those as their tags. Even a rejected row counts."""
    return sql(
        "SELECT * REPLACE (private_tags AS tags) FROM links WHERE private_tags IS NOT NULL", links=links
    )


def _group_into_posts(used: Query, settings: TagSettings, *, is_verbatim: bool) -> Query:
    """Clean the tags, apply aliases and stop tags, and group the rows into one post per user and bookmark."""
    rows = sql(
        """
        SELECT source_id, "user", other, micros, is_verbatim, tag, weight FROM used WHERE tags IS NULL
        UNION ALL
        SELECT source_id, "user", other, micros, is_verbatim, unnest(tags), unnest([weight])
        FROM used WHERE tags IS NOT NULL
        """,
        used=used,
    )
    rows = tags.with_final_tag(rows, settings, is_verbatim=is_verbatim)
    # Joining text and comparing sorted neighbours takes half the time of list() and list_distinct().
    return sql(
        """
        SELECT source_id, "user" AS user_id, other AS bookmark,
            coalesce(if(list_contains(list_transform(list_zip(tags, tags[2:]), lambda t: t[1] = t[2]), true),
                        list_sort(list_distinct(tags)), tags), []) AS tags,
            make_timestamptz(micros) AS posted_at, rows
        FROM (
            SELECT source_id, "user", other, min(micros) AS micros, count(weight) AS rows,
                list_sort(string_split(string_agg(tag, chr(0)), chr(0))) AS tags
            FROM rows GROUP BY source_id, "user", other
        )
        """,
        rows=rows,
    )


def _group_into_follows(validated: Sequence[ValidatedPart]) -> Query:
    """Return the valid follows, each once with its earliest time. A mutual row gives both directions."""
    return sql(
        """
        SELECT source_id, fan_id, user_id, make_timestamptz(min(micros)) AS followed_at FROM (
            SELECT source_id, "user" AS fan_id, other AS user_id, micros FROM rows WHERE verdict IS NULL
            UNION ALL SELECT source_id, other, "user", micros FROM rows WHERE verdict IS NULL AND is_mutual
        ) GROUP BY ALL
        """,
        rows=_scan_rows(validated),
    )


def _collect_titles(saved: Query, title_lists: Sequence[Part], options: ReadOptions, scratch: Path) -> Query:
    """Return the titles and URLs from posts and from lists of titles, with white space collapsed.

    The columns are source_id, user_id, handle, bookmark, url and title. A list's rows have no `user_id`.
    """
    titles = sql(
        """SELECT source_id, user_id, handle, bookmark, title, nullif(url, bookmark) AS url
           FROM saved WHERE verdict IS NULL""",
        saved=saved,
    )
    if title_lists:
        normalized = f"""SELECT {rules.bookmark_sql("bookmark", options)} AS other, bookmark AS url, title,
            coalesce(nullif(trim(url), ''), CASE WHEN {messages.is_message_url("bookmark")} THEN bookmark END)
                AS address FROM t"""
        rows = urls.normalize_remaining(
            sql(normalized, t=union(part.rows for part in title_lists)), scratch / uuid4().hex
        )
        listed = f"SELECT {title_lists[0].source_id}::BIGINT, NULL, NULL, other, title, address FROM rows"
        titles = sql(f"FROM given UNION ALL {listed}", given=titles, rows=rows)
    has_odd_spaces = r"regexp_matches(title, '^ | $|  |[\t\n\f\r]')"
    return sql(
        rf"""
        SELECT source_id, user_id, handle, bookmark, url,
            CASE WHEN {has_odd_spaces} THEN nullif(trim(regexp_replace(title, '\s+', ' ', 'g')), '')
                ELSE nullif(title, '') END AS title
        FROM given WHERE title IS NOT NULL OR url IS NOT NULL
        """,
        given=titles,
    )


def _handles(links: Query) -> Query:
    """Return an account with the latest handle for each user whose posts give one besides their id."""
    return sql(
        """SELECT source_id, "user" AS user_id, arg_max(name, (micros, name)) AS handle,
               NULL AS fans, NULL AS has_whole_list
           FROM (SELECT *, ltrim(trim(handle), '@') AS name FROM links WHERE verdict IS NULL)
           WHERE name NOT IN ('', "user") GROUP BY ALL""",
        links=links,
    )


def _parse_accounts(account_lists: Sequence[Part]) -> Query:
    """Return user_id, handle, fans and has_whole_list from tables of accounts.

    Malformed values are an error.
    """
    columns = '"user", handle, fans, whole, {}::BIGINT AS source_id'
    rows = [sql(f"SELECT {columns.format(part.source_id)} FROM t", t=part.rows) for part in account_lists]
    accounts = sql(
        f"""SELECT source_id, {tags.trimmed('"user"')} AS user_id, nullif(trim(handle), '') AS handle,
                nullif(trim(fans), '') AS fans, nullif(trim(whole), '') AS whole,
                try_cast(trim(whole) AS BOOLEAN) AS has_whole_list
            FROM rows WHERE user_id IS NOT NULL""",
        rows=union(rows) if rows else sql(_NO_ACCOUNTS),
    )
    unreadable = r"""FROM t WHERE (has_whole_list IS NULL AND coalesce(whole, fans) IS NOT NULL)
        OR NOT regexp_full_match(fans, '\d{1,18}(\.0)?') LIMIT 1"""
    if rows and len(sql(unreadable, t=accounts).pl()):
        raise InputError(
            "in a table of accounts, fans must be plain digits or empty, and has_whole_list true or false"
        )
    return sql(
        "SELECT source_id, user_id, handle, fans::BIGINT AS fans, has_whole_list FROM accounts",
        accounts=accounts,
    )


def _rejected_rows(validated: Sequence[ValidatedPart], key: str | None) -> Query:
    """Return the `member`, `row` and `reason` of each rejected row. With a key, members get pseudonyms."""
    if not validated:
        return sql("SELECT 0::BIGINT AS source_id, '' AS member, 0::BIGINT AS row, '' AS reason LIMIT 0")
    rows = rules.rejected_rows(validated)
    return sql(f"SELECT * REPLACE ({pseudonym_sql('member', key)} AS member) FROM t", t=rows) if key else rows
