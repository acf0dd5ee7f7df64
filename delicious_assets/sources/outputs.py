"""The four tables of a source, from its judged rows."""

from collections.abc import Sequence
from pathlib import Path

from delicious_assets.engine import Query, literal, parquet, sql
from delicious_assets.sources import pseudonyms, tags
from delicious_assets.sources.records import Part, ReadOptions
from delicious_assets.sources.rules import USED, Judged

_TEXT = "NULL::VARCHAR"


def write(judged: Sequence[Judged], titles: Sequence[Part], options: ReadOptions, folder: Path) -> None:
    """Write posts, follows, titles and rejected rows as Parquet files."""
    posts = [j for j in judged if j.part.kind == "posts"]
    key = options.pseudonym_key
    tables = {
        "posts": _posts(posts, options),
        "follows": _follows([j for j in judged if j.part.kind == "follows"]),
        "titles": _titles(posts, titles, parquet([folder / "posts.parquet"])),
        "rejected": _rejected(judged, key),
    }
    if key:
        tables["posts"] = pseudonyms.hide_posts(tables["posts"], key)
        tables["follows"] = pseudonyms.hide_follows(tables["follows"], key)
        tables["titles"] = pseudonyms.hide_titles(tables["titles"])
    for name, rows in tables.items():
        rows.write(folder / f"{name}.parquet")


def _union(queries: Sequence[Query], columns: str) -> Query:
    """The rows of all queries; with none, no rows of these columns."""
    named = {f"part_{i}": query for i, query in enumerate(queries)}
    return sql(" UNION ALL ".join(f"FROM {name}" for name in named) or f"SELECT {columns} LIMIT 0", **named)


def _used(judged: Judged, columns: str) -> Query:
    return sql(f"SELECT {columns} FROM rows WHERE verdict = '{USED}'", rows=judged.rows)


def _assignments(judged: Judged, include_private: bool) -> Query:
    """One row a tag; an untagged post has one row with a null."""
    columns = judged.part.rows.types()
    lists = [name for name in ("tags", "private_tags")[: 1 + include_private] if name in columns]
    tag = "tag" if "tag" in columns else _TEXT
    if lists:
        both = f"list_concat({', '.join(lists)}, {'[tag]' if 'tag' in columns else '[]'})"
        tag = f"unnest(if(len({both}) > 0, {both}, [NULL]))"
    return _used(judged, f'"user", bookmark, micros, {tag} AS tag')


def _posts(judged: Sequence[Judged], options: ReadOptions) -> Query:
    rows = _union(
        [_assignments(j, options.posts.include_private) for j in judged],
        f'{_TEXT} AS "user", {_TEXT} AS bookmark, 0::BIGINT AS micros, {_TEXT} AS tag',
    )
    for step in (tags.trimmed, tags.cleaned):
        rows = sql(f"SELECT * REPLACE ({step('tag')} AS tag) FROM rows", rows=rows)
    if options.tags.aliases or options.tags.stop:
        rows = sql(
            """
            SELECT rows.* REPLACE (if(changes.tag IS NULL, rows.tag, becomes) AS tag)
            FROM rows LEFT JOIN changes ON rows.tag = changes.tag
            """,
            rows=rows,
            changes=tags.changes(options.tags),
        )
    return sql(
        """
        SELECT "user" AS user_id, bookmark, list_sort(list_distinct(list(tag))) AS tags,
            make_timestamptz(min(micros)) AS posted_at
        FROM rows GROUP BY "user", bookmark
        """,
        rows=rows,
    )


def _follows(judged: Sequence[Judged]) -> Query:
    rows = _union(
        [_used(j, '"user", followed, micros') for j in judged],
        f'{_TEXT} AS "user", {_TEXT} AS followed, 0::BIGINT AS micros',
    )
    return sql(
        """
        SELECT "user" AS fan_id, followed AS user_id, make_timestamptz(min(micros)) AS followed_at
        FROM rows GROUP BY ALL
        """,
        rows=rows,
    )


def _titles(judged: Sequence[Judged], listed: Sequence[Part], posts: Query) -> Query:
    """Each bookmark's commonest title; among equals, the first in the alphabet."""
    given = [_used(j, f"bookmark, title, {_TEXT} AS url") for j in judged if "title" in j.part.rows.types()]
    of_posts = "SELECT bookmark, title, url FROM listed SEMI JOIN posts USING (bookmark)"
    given += [sql(of_posts, listed=part.rows, posts=posts) for part in listed]
    return sql(
        r"""
        SELECT bookmark, arg_min(title, (-rows, title)) AS title,
            coalesce(min(url), if(regexp_matches(bookmark, '(?i)^https?://'), bookmark, NULL)) AS url
        FROM (
            SELECT bookmark, nullif(trim(regexp_replace(title, '\s+', ' ', 'g')), '') AS title,
                nullif(trim(url), '') AS url, count(*) AS rows
            FROM given GROUP BY ALL
        ) WHERE coalesce(title, url) IS NOT NULL GROUP BY bookmark
        """,
        given=_union(given, f"{_TEXT} AS bookmark, {_TEXT} AS title, {_TEXT} AS url"),
    )


def _rejected(judged: Sequence[Judged], key: str | None) -> Query:
    def of(part: Part, rows: Query) -> Query:
        member = part.member
        if member and key and part.is_named_after_file:
            member = pseudonyms.pseudonym(member, key)
        name = literal(member) if member else _TEXT
        return sql(f"SELECT {name} AS member, row::BIGINT AS row, reason FROM rows", rows=rows)

    return _union(
        [of(j.part, j.rejected()) for j in judged if j.reasons],
        f"{_TEXT} AS member, 0::BIGINT AS row, {_TEXT} AS reason",
    )
