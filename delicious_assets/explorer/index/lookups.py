"""The search, and what the explorer says of the study as a whole."""

import polars as pl

from delicious_assets.common.tag_ranking import robust_posts
from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.explorer.index.search import folded, matches
from delicious_assets.sources.urls import merged
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.views.addresses import address
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.sections import sections
from delicious_assets.views.snapshot import Snapshot

_TIME = pl.Datetime("us", "UTC")


def _names(kind: str, column: str, name: str, search_index: Query) -> Query:
    return sql(
        f"SELECT name AS {column}, posts, text = {folded(literal(name))} AS is_exact FROM t",
        t=matches(search_index, kind, name),
    )


def _users(name: str, search_index: Query) -> Query:
    return _names("user", "user_id", name, search_index)


def _tags(name: str, search_index: Query, tag_popularity: Query) -> Query:
    return sql(
        """SELECT tag, found.posts, is_exact, coalesce(counted.posts, 0) AS counted_posts
           FROM found LEFT JOIN counted USING (tag)""",
        found=_names("tag", "tag", name, search_index),
        counted=robust_posts(tag_popularity),
    )


def _bookmarks(name: str, search_index: Query, bookmark_index: Query) -> Query:
    """One that was named in full, and then the index's order, so that reading can stop at the first few."""
    spellings = f"({literal(name)}, {literal(merged(name))})"
    return sql(
        f"""SELECT bookmark, users AS savers FROM bookmarks WHERE bookmark IN {spellings}
            UNION ALL SELECT name, posts FROM found WHERE name NOT IN {spellings}""",
        bookmarks=bookmark_index,
        found=matches(search_index, "bookmark", name),
    )


def _parts(snapshot: Snapshot) -> pl.DataFrame:
    manifests, recency = snapshot.manifests, snapshot.recency
    rows = []
    for section in sections():
        tables = {finding.tables[0] for finding in section.findings}
        built = tables & manifests.keys()
        state = "waits for a run" if built < tables or any(map(recency.is_behind, built)) else "current"
        rows.append((section.question, section.name, recency.oldest(built), state if built else "not built"))
    schema = pl.Schema(
        {"part": pl.String(), "section": pl.String(), "data_as_of": _TIME, "state": pl.String()}
    )
    return pl.DataFrame(rows, schema, orient="row")


def _tables(snapshot: Snapshot) -> pl.DataFrame:
    rows = [
        (name, CATALOGUE[name].description.replace("`", ""), manifest.rows, snapshot.recency.as_of(name))
        for name, manifest in snapshot.manifests.items()
    ]
    schema = pl.Schema({"name": pl.String(), "holds": pl.String(), "rows": pl.Int64(), "data_as_of": _TIME})
    return pl.DataFrame(rows, schema, orient="row")


LOOKUPS = (
    Lookup(
        "search",
        "tags",
        "Tags",
        _tags,
        position=0,
        form="chips",
        order="is_exact DESC, counted_posts DESC, posts DESC, tag",
        headings={"is_exact": ""},
    ),
    Lookup(
        "search",
        "users",
        "Users",
        _users,
        position=1,
        form="chips",
        order="is_exact DESC, posts DESC, user_id",
        headings={"is_exact": ""},
    ),
    Lookup("search", "bookmarks", "Bookmarks", _bookmarks, position=2, first_rows=15, count=None),
    Lookup(
        "bookmark",
        "popularity",
        "Popularity",
        "SELECT title, url, users FROM bookmark_index WHERE bookmark = $name",
        position=0,
        form="totals",
        headings={"title": "", "url": "", "users": "Savers"},
    ),
    Lookup(
        "study",
        "totals",
        "Totals",
        "SELECT posts, users, bookmarks, tags, follows, first_post_at, last_post_at FROM study_totals",
        position=0,
        form="totals",
        headings={"first_post_at": "First post", "last_post_at": "Latest post"},
    ),
    Lookup(
        "study",
        "parts",
        "How recent each part is",
        _parts,
        position=60,
        caption="A part is current if it was made from the study's present posts. "
        "“delicious status” also looks for new files, settings and code.",
        headings={"section": ""},
        links={"part": lambda row: f"/report#{row['section']}"},
        first_rows=20,
    ),
    Lookup(
        "study",
        "tables",
        "Tables",
        _tables,
        position=70,
        caption="Every table of the study, with all its rows.",
        form="unlisted",
        order="name",
        headings={"name": "Table"},
        links={"name": lambda row: address("table", row["name"])},
    ),
)
