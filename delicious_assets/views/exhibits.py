"""The findings, listings and figures of a report. Each is a function whose parameters name its tables."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from math import inf
from typing import Any, Generic, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import polars as pl

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.placeholders import is_placeholder_sql, readable_sql
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.views.words import Terms

Chart: TypeAlias = dict[str, Any]
Tables: TypeAlias = Mapping[str, Query]
T = TypeVar("T")

# A page holds no more than this of any table, so that it can be mailed whatever the study's size.
MAX_ROWS = 100
TOTAL = "Rows in all"
"""The name of the column in which a listing gives its number of rows before that limit."""
# Fewer points than this show no pattern, and are not drawn.
MIN_POINTS = 4
CHEN, CATTUTO = "Chen et al. (2008)", "Cattuto et al. (2009)"
HAS_ROWS: WeakKeyDictionary[Query, bool] = WeakKeyDictionary()
"""What `has_rows` has found out. Whoever knows the tables' sizes can enter them, and spare it the queries."""


@dataclass(frozen=True, eq=False)
class Exhibit(Generic[T]):
    """A titled part of the report, with the function `make` that computes its content from tables."""

    make: Callable[..., T]
    title: str
    asset: str = field(default="", kw_only=True)
    """The table on whose page the Dagster UI shows the exhibit. Few have one, because drawing is slow."""

    @property
    def name(self) -> str:
        """Return the name of the exhibit's function, which identifies the exhibit."""
        return self.make.__name__

    @property
    def tables(self) -> list[str]:
        """Return the names of the tables that the exhibit reads. The first is its main table."""
        return list(inspect.signature(self.make).parameters)

    @property
    def is_all_ours(self) -> bool:
        """Tell whether all text in the exhibit is the project's own: its tables name nobody and no file."""
        columns = [column for table in self.tables for column in CATALOGUE[table].columns]
        return not any(column.shows or column.name == "source" for column in columns)

    def of(self, tables: Tables) -> T | None:
        """Compute the exhibit's content from the tables, or return None if its main table is empty."""
        if not has_rows(tables[self.tables[0]]):
            return None
        return self.make(*(tables[name] for name in self.tables))


@dataclass(frozen=True, eq=False)
class Finding(Exhibit[Iterable[str]]):
    """An exhibit that yields plain sentences, of which a `Headline` competes to lead the report.

    The first sentence of a section's first finding answers the section's question. If its main table is empty
    and it has a title, the report gives the title and the reason instead.
    """

    because: str = ""
    """The reason to give for an empty main table, if the table's own note is not a sentence."""
    analysis: str = ""
    """What a run names as skipped if the main table is empty. Without it, an empty table is a result."""


@dataclass(frozen=True, eq=False)
class Listing(Exhibit[pl.DataFrame]):
    """An exhibit that is shown as a table, with its column names as the headings."""

    caption: str
    paper: str = ""


@dataclass(frozen=True, eq=False)
class Figure(Exhibit[list[Chart]]):
    """An exhibit of chart panels in a grid.

    `caption` says how to read it, and `paper` what the paper found.
    """

    caption: str
    paper: str = ""
    columns: int = 2
    needs: str = ""
    """The text to show when there is nothing to draw and no table's note says why."""

    def of(self, tables: Tables) -> list[Chart] | None:
        """Compute the panels, and drop the pictures that report too few points.

        Return None if the main table is empty.
        """
        panels = super().of(tables)
        return panels and [p for p in panels if p.get("usermeta", {}).get("points", inf) >= MIN_POINTS]


@dataclass(frozen=True)
class ReportSection:
    """A section of the report, which answers one question.

    Analyses that declare the same `name` share a section, and the first of them supplies the heading.
    """

    name: str
    question: str = ""
    method: str = ""
    _: KW_ONLY
    position: int
    """Orders the sections, and the parts of a shared section."""
    findings: tuple[Finding, ...] = ()
    exhibits: tuple[Figure | Listing, ...] = ()
    details: Mapping[str, tuple[Figure | Listing, ...]] = field(default_factory=dict)
    """Further exhibits by heading, which are folded away until the reader opens them."""
    authors: str = CHEN
    """The authors of the paper that the section follows."""


def finding(
    title: str, *, because: str = "", analysis: str = ""
) -> Callable[[Callable[..., Iterable[str]]], Finding]:
    """Return a decorator that declares a function of tables, which yields sentences, as a `Finding`."""
    return lambda make: Finding(make, title, because, analysis)


def listing(
    title: str, caption: str, *, paper: str = "", asset: str = ""
) -> Callable[[Callable[..., pl.DataFrame]], Listing]:
    """Return a decorator that declares a function of tables, which returns a frame, as a `Listing`."""
    return lambda make: Listing(make, title, caption, paper, asset=asset)


def figure(
    title: str, caption: str, *, paper: str = "", columns: int = 2, needs: str = "", asset: str = ""
) -> Callable[[Callable[..., list[Chart]]], Figure]:
    """Return a decorator that declares a function of tables, which returns chart panels, as a `Figure`."""
    return lambda make: Figure(make, title, caption, paper, columns, needs, asset=asset)


def has_rows(table: Query) -> bool:
    """Tell whether a table has a row. Many exhibits ask about one table, so the answer is remembered."""
    if table not in HAS_ROWS:
        HAS_ROWS[table] = not sql("SELECT 1 FROM subject LIMIT 1", subject=table).pl().is_empty()
    return HAS_ROWS[table]


def terms_of(tables: Tables) -> Terms:
    """Return the terms of the study that has these tables."""
    return Terms("messages" in tables and has_rows(tables["messages"]))


def top_rows(text: str, /, **tables: Rows) -> pl.DataFrame:
    """Run an ordered SQL query, and return its first `MAX_ROWS` rows with the full count in `TOTAL`."""
    rows = sql(f"{text} LIMIT {MAX_ROWS}", **tables).pl()
    is_cut = len(rows) == MAX_ROWS
    return with_total(rows, sql(f"SELECT count(*) FROM ({text})", **tables).value() if is_cut else len(rows))


def with_total(rows: pl.DataFrame, total: int) -> pl.DataFrame:
    """Add the `TOTAL` column, which says how many rows there were before they were cut."""
    return rows.with_columns(pl.lit(total, pl.Int64).alias(TOTAL))


def with_links(rows: pl.DataFrame, titles: Query) -> pl.DataFrame:
    """Replace each id in the column `Bookmark` with a struct of its title (`text`), `url` and `id`."""
    if rows.is_empty():
        return rows
    known = sql(
        f"""SELECT bookmark, coalesce(title, if({is_placeholder_sql()}, url, NULL), {readable_sql()}) AS text,
                coalesce(url, bookmark) AS url
            FROM wanted LEFT JOIN (FROM titles SEMI JOIN wanted USING (bookmark)) USING (bookmark)""",
        titles=titles,
        wanted=rows.select(bookmark=pl.col("Bookmark").cast(pl.String).unique()),
    )
    links = known.pl().select(Bookmark="bookmark", link=pl.struct("text", "url", id="bookmark"))
    linked = rows.join(links, on="Bookmark", how="left", maintain_order="left", nulls_equal=True)
    return linked.with_columns(Bookmark="link").select(rows.columns)
