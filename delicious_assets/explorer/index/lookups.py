"""Declares the explorer's lookups for the search and for the study as a whole."""

from dataclasses import replace

import polars as pl

from delicious_assets.common.tag_ranking import count_tag_uses, robust_tag_counts
from delicious_assets.compute.engine import Query, literal, row_count, sql
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.explorer.index.live_search import search
from delicious_assets.explorer.index.search import fold_sql, with_scheme, without_quotes
from delicious_assets.explorer.index.titles import find_titles
from delicious_assets.sources.typed_links import stored_bookmarks
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.views.addresses import address
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.snapshot import Snapshot

_TIME = pl.Datetime("us", "UTC")


def _search_names(kind: str, column: str, name: str, snapshot: Snapshot) -> Query:
    """Search one kind of name for the text `name`, and return the matches as (`column`, posts, is_exact)."""
    folded = fold_sql(literal(without_quotes(name)))
    return sql(
        f"SELECT name AS {column}, posts, text = {folded} AS is_exact FROM t",
        t=search(snapshot, kind, name),
    )


def _search_users(name: str, snapshot: Snapshot) -> Query:
    """Return the users who match the search text `name`, as (user_id, posts, is_exact)."""
    return _search_names("user", "user_id", name, snapshot)


def _search_tags(name: str, snapshot: Snapshot, tag_popularity: Query | None = None) -> Query:
    """Return the tags that match the search text `name`, as (tag, posts, is_exact, counted_posts)."""
    found = _search_names("tag", "tag", name, snapshot)
    if tag_popularity is None:
        uses = sql(
            "FROM uses SEMI JOIN found USING (tag)", uses=snapshot.table("posts_by_tag"), found=found.pl()
        )
        tag_popularity = count_tag_uses(uses)
    return sql(
        """SELECT tag, found.posts, is_exact, coalesce(counted.posts, 0) AS counted_posts
           FROM found LEFT JOIN counted USING (tag)""",
        found=found,
        counted=robust_tag_counts(tag_popularity),
    )


def _search_bookmarks(name: str, snapshot: Snapshot, posts_by_bookmark: Query) -> Query:
    """Return the bookmarks that match the search text `name`, as (bookmark, savers).

    An exact match comes first. The rest keep the index's order, so that reading can stop after the first few.
    """
    # Only a web address has other spellings, and other searches are spared a query.
    stored = stored_bookmarks([with_scheme(without_quotes(name))])[0] if "." in name else name
    spellings = f"({literal(name)}, {literal(stored)})"
    exact = sql(
        f"SELECT bookmark, count(*) AS savers FROM t WHERE bookmark IN {spellings} GROUP BY ALL ORDER BY ALL",
        t=posts_by_bookmark,
    )
    return sql(
        f"FROM exact UNION ALL SELECT name, posts FROM found WHERE name NOT IN {spellings}",
        exact=exact.pl(),
        found=search(snapshot, "bookmark", name),
    )


def _bookmark_totals(name: str, snapshot: Snapshot, posts_by_bookmark: Query) -> pl.DataFrame:
    """Return a bookmark's title, URL and present number of savers, or no row if nobody saved it."""
    users = row_count(sql(f"FROM t WHERE bookmark = {literal(name)}", t=posts_by_bookmark))
    rows = [(*find_titles(snapshot, [name]).get(name, (None, None)), users)] if users else []
    return pl.DataFrame(rows, {"title": pl.String, "url": pl.String, "users": pl.Int64}, orient="row")


def _study_totals(snapshot: Snapshot, study_totals: Query | None = None) -> Query:
    """Return the row of the study's totals. Until it is built, the posts are counted."""
    if study_totals:
        columns = "posts, users, bookmarks, tags, follows, first_post_at, last_post_at"
        return sql(f"SELECT {columns} FROM t", t=study_totals)
    return sql(
        f"""SELECT count(*) AS posts, count(DISTINCT user_id) AS users,
                count(DISTINCT bookmark) FILTER (NOT {is_placeholder_sql()}) AS bookmarks,
                (SELECT count(DISTINCT tag) FROM (SELECT unnest(tags) AS tag FROM posts)) AS tags,
                (SELECT count(*) FROM follows) AS follows,
                min(posted_at) AS first_post_at, max(posted_at) AS last_post_at
            FROM posts""",
        posts=snapshot.posts_instead_of("study_totals"),
        follows=snapshot.table("follows"),
    )


def _section_freshness(snapshot: Snapshot) -> pl.DataFrame:
    """Return how recent each section of the report is, as (part, section, data_as_of, state)."""
    # The sections import every analysis's figures, which a command about one user or tag should not wait for.
    from delicious_assets.views.sections import sections

    manifests, recency = snapshot.manifests, snapshot.recency
    rows = []
    for section in sections():
        tables = {finding.tables[0] for finding in section.findings}
        built = tables & manifests.keys()
        state = "waits for a run" if built < tables or any(map(recency.is_behind, built)) else "current"
        rows.append(
            (
                snapshot.terms(section.question),
                section.name,
                recency.oldest(built),
                state if built else "not built",
            )
        )
    schema = pl.Schema(
        {"part": pl.String(), "section": pl.String(), "data_as_of": _TIME, "state": pl.String()}
    )
    return pl.DataFrame(rows, schema, orient="row")


def _all_tables(snapshot: Snapshot) -> pl.DataFrame:
    """List every built table (question, name, holds, tier, rows, data_as_of), grouped by question.

    The question of `posts` comes first, and then the others in the order in which a run finishes them.
    """
    # The graph imports every analysis, which takes a second that no other page should wait for.
    from delicious_assets.build.graph import step_of, steps

    last_step = {step.question: index for index, step in enumerate(steps())}
    last_step[step_of("posts").question] = -1
    tables = [CATALOGUE[name] for name in snapshot.manifests]
    tables.sort(key=lambda table: (last_step[step_of(table.name).question], not table.is_main, table.name))
    rows = [
        (
            step_of(table.name).question.replace("_", " ").capitalize() or "Other",
            table.name,
            table.description.replace("`", ""),
            table.tier,
            snapshot.manifests[table.name].rows,
            snapshot.recency.as_of(table.name),
        )
        for table in tables
    ]
    texts = dict.fromkeys(["question", "name", "holds", "tier"], pl.String())
    return pl.DataFrame(rows, pl.Schema({**texts, "rows": pl.Int64(), "data_as_of": _TIME}), orient="row")


def _main_tables(snapshot: Snapshot) -> pl.DataFrame:
    """List the built tables that hold data or results, like `_all_tables` but without their tier."""
    names = [name for name, table in CATALOGUE.items() if table.is_main]
    return _all_tables(snapshot).filter(pl.col("name").is_in(names)).drop("tier")


_TABLE_LIST = Lookup(
    "study",
    "tables",
    "Tables",
    _main_tables,
    position=70,
    caption="The study's data and results, by the question that they answer.",
    form="unlisted",
    headings={"name": "Table"},
    links={"name": lambda row: address("table", row["name"])},
)

LOOKUPS = (
    Lookup(
        "search",
        "tags",
        "Tags",
        _search_tags,
        position=0,
        form="chips",
        order="is_exact DESC, counted_posts DESC, posts DESC, tag",
        headings={"is_exact": ""},
    ),
    Lookup(
        "search",
        "users",
        "Users",
        _search_users,
        position=1,
        form="chips",
        order="is_exact DESC, posts DESC, user_id",
        headings={"is_exact": ""},
    ),
    Lookup("search", "bookmarks", "Bookmarks", _search_bookmarks, position=2, first_rows=15, count=None),
    Lookup(
        "bookmark",
        "popularity",
        "Popularity",
        _bookmark_totals,
        position=0,
        form="totals",
        headings={"title": "", "url": "", "users": "Savers"},
    ),
    Lookup(
        "study",
        "totals",
        "Totals",
        _study_totals,
        position=0,
        form="totals",
        headings={"first_post_at": "First post", "last_post_at": "Latest post"},
    ),
    Lookup(
        "study",
        "headlines",
        "Headlines",
        "SELECT position, sentence, section, link FROM report WHERE is_headline",
        position=0,
        form="headlines",
        order="position",
        headings={"position": "", "link": "", "sentence": "Finding", "section": "In the report"},
        links={"section": lambda row: f"/report#{row['section']}"},
    ),
    Lookup(
        "study",
        "parts",
        "How recent each part is",
        _section_freshness,
        position=60,
        caption="A part is current if it was made from the study's present posts. "
        "“delicious status” also looks for new files, settings and code.",
        headings={"section": ""},
        links={"part": lambda row: f"/report#{row['section']}"},
        first_rows=20,
    ),
    _TABLE_LIST,
    replace(
        _TABLE_LIST,
        key="all_tables",
        title="All tables",
        query=_all_tables,
        caption="Every table of the study, with diagnostics, the points behind figures and internal tables.",
    ),
)
