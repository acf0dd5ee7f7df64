"""The four tables of a source, from its judged rows."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from delicious_assets.engine import Query, parquet, sql
from delicious_assets.settings.reading import TagSettings
from delicious_assets.sources import pseudonyms, rules, tags
from delicious_assets.sources.records import Part, ReadOptions
from delicious_assets.sources.rules import Judged


def write(judged: Sequence[Judged], titles: Sequence[Part], options: ReadOptions, folder: Path) -> None:
    """Write posts, follows, titles and rejected rows as Parquet files."""
    key = options.pseudonym_key
    posts = _used(judged, "posts")
    tables = {
        "posts": _posts(posts, options.tags),
        "follows": _follows(_used(judged, "follows")),
        "titles": _titles(posts, titles),
        "rejected": _rejected(judged, key),
    }
    if key:
        tables["posts"] = pseudonyms.hide_posts(tables["posts"], key)
        tables["follows"] = pseudonyms.hide_follows(tables["follows"], key)
        tables["titles"] = pseudonyms.hide_titles(tables["titles"])
    for name, rows in tables.items():
        rows.write(folder / f"{name}.parquet")


def _used(judged: Sequence[Judged], kind: str) -> Query:
    paths = [j.path for j in judged if j.part.kind == kind]
    # With no part of this kind, any other gives the columns.
    return sql(f"FROM rows WHERE verdict IS NULL AND {bool(paths)}", rows=parquet(paths or [judged[0].path]))


def _posts(used: Query, settings: TagSettings) -> Query:
    rows = sql(
        """
        SELECT "user", other, micros, tag FROM used WHERE tags IS NULL OR tag IS NOT NULL
        UNION ALL SELECT "user", other, micros, unnest(tags) FROM used WHERE tags IS NOT NULL
        """,
        used=used,
    )
    for step in (tags.trimmed, tags.cleaned):
        rows = sql(f"SELECT * REPLACE ({step('tag')} AS tag) FROM rows", rows=rows)
    if settings.aliases or settings.stop:
        rows = sql(
            """
            SELECT rows.* REPLACE (if(changes.tag IS NULL, rows.tag, becomes) AS tag)
            FROM rows LEFT JOIN changes ON rows.tag = changes.tag
            """,
            rows=rows,
            changes=tags.changes(settings),
        )
    # Joining text and comparing sorted neighbours takes half the time of list() and list_distinct().
    return sql(
        """
        SELECT "user" AS user_id, other AS bookmark,
            coalesce(if(list_contains(list_transform(list_zip(tags, tags[2:]), lambda t: t[1] = t[2]), true),
                        list_sort(list_distinct(tags)), tags), []) AS tags,
            make_timestamptz(micros) AS posted_at
        FROM (
            SELECT "user", other, min(micros) AS micros,
                list_sort(string_split(string_agg(tag, chr(0)), chr(0))) AS tags
            FROM rows GROUP BY "user", other
        )
        """,
        rows=rows,
    )


def _follows(used: Query) -> Query:
    return sql(
        """
        SELECT "user" AS fan_id, other AS user_id, make_timestamptz(min(micros)) AS followed_at
        FROM used GROUP BY ALL
        """,
        used=used,
    )


def _titles(posts: Query, listed: Sequence[Part]) -> Query:
    """Each bookmark's commonest title; among equals, the first in the alphabet."""
    lists = {f"list_{at}": part.rows for at, part in enumerate(listed)}
    given = "SELECT other AS bookmark, title, NULL::VARCHAR AS url FROM posts WHERE title IS NOT NULL"
    for name in lists:
        given += f" UNION ALL SELECT bookmark, title, url FROM {name} SEMI JOIN posts ON bookmark = other"
    return sql(
        rf"""
        SELECT bookmark, arg_min(title, (-rows, title)) AS title,
            coalesce(min(url), if(regexp_matches(bookmark, '(?i)^https?://'), bookmark, NULL)) AS url
        FROM (
            SELECT bookmark, nullif(trim(regexp_replace(title, '\s+', ' ', 'g')), '') AS title,
                nullif(trim(url), '') AS url, count(*) AS rows
            FROM ({given}) GROUP BY ALL
        ) WHERE coalesce(title, url) IS NOT NULL GROUP BY bookmark
        """,
        posts=posts,
        **lists,
    )


def _rejected(judged: Sequence[Judged], key: str | None) -> Query:
    def name(part: Part) -> str | None:
        if part.member and key and part.is_named_after_file:
            return pseudonyms.pseudonym(part.member, key)
        return part.member

    members = pl.Series("member", [name(j.part) for j in judged], pl.String).to_frame().with_row_index("part")
    text = "SELECT member, row, reason FROM rejected JOIN members USING (part)"
    return sql(text, rejected=rules.rejected(judged), members=members)
