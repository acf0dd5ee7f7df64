"""What a report is made of: functions whose parameters name the tables that they read."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from math import inf
from typing import Any, Generic, TypeAlias, TypeVar

import polars as pl

from delicious_assets.compute.engine import Query, Rows, sql

Chart: TypeAlias = dict[str, Any]
Tables: TypeAlias = Mapping[str, Query]
T = TypeVar("T")

# A page holds no more than this of any table, so that it can be mailed whatever the study's size.
MAX_ROWS = 100
TOTAL = "Rows in all"
"""A column by which a listing says how many rows it would have without that limit."""
# Fewer points than this show no pattern, and are not drawn.
FEWEST_POINTS = 4
CHEN, CATTUTO = "Chen et al.", "Cattuto et al."


@dataclass(frozen=True, eq=False)
class Exhibit(Generic[T]):
    make: Callable[..., T]
    title: str
    asset: str = field(default="", kw_only=True)
    """The table on whose page the Dagster UI shows it. Drawing a figure takes longer than many a step."""

    @property
    def name(self) -> str:
        return self.make.__name__

    @property
    def tables(self) -> list[str]:
        """The tables that it reads. The first is its subject."""
        return list(inspect.signature(self.make).parameters)

    def of(self, tables: Tables) -> T | None:
        """None if its subject has no rows."""
        if sql("SELECT 1 FROM subject LIMIT 1", subject=tables[self.tables[0]]).pl().is_empty():
            return None
        return self.make(*(tables[name] for name in self.tables))


@dataclass(frozen=True, eq=False)
class Finding(Exhibit[Iterable[str]]):
    """Plain sentences. If its subject is empty, the title, if it has one, begins those that say why."""

    because: str = ""
    """Said in place of the subject's note, where that is a list and no sentence."""


@dataclass(frozen=True, eq=False)
class Listing(Exhibit[pl.DataFrame]):
    """A table to read, whose column names are its headings."""

    caption: str
    paper: str = ""


@dataclass(frozen=True, eq=False)
class Figure(Exhibit[list[Chart]]):
    """Panels in a grid of `columns`, with a caption that says how to read them and what the paper found."""

    caption: str
    paper: str = ""
    columns: int = 2
    needs: str = ""
    """Said in its place when it has nothing to draw, if no table's note would say why."""

    def of(self, tables: Tables) -> list[Chart] | None:
        """Without the pictures that, by their own count, have too few points."""
        panels = super().of(tables)
        return panels and [p for p in panels if p.get("usermeta", {}).get("points", inf) >= FEWEST_POINTS]


@dataclass(frozen=True)
class ReportSection:
    """One of the reader's questions. Analyses may share one by its `name`; the first words its heading."""

    name: str
    question: str = ""
    method: str = ""
    _: KW_ONLY
    position: int
    """Sections, and the shares of one, stand in this order."""
    findings: tuple[Finding, ...] = ()
    exhibits: tuple[Figure | Listing, ...] = ()
    details: Mapping[str, tuple[Figure | Listing, ...]] = field(default_factory=dict)
    """Folded away under their headings."""
    authors: str = CHEN
    """Of the paper that it follows."""


def finding(title: str, *, because: str = "") -> Callable[[Callable[..., Iterable[str]]], Finding]:
    return lambda make: Finding(make, title, because)


def listing(
    title: str, caption: str, *, paper: str = "", asset: str = ""
) -> Callable[[Callable[..., pl.DataFrame]], Listing]:
    return lambda make: Listing(make, title, caption, paper, asset=asset)


def figure(
    title: str, caption: str, *, paper: str = "", columns: int = 2, needs: str = "", asset: str = ""
) -> Callable[[Callable[..., list[Chart]]], Figure]:
    return lambda make: Figure(make, title, caption, paper, columns, needs, asset=asset)


def top(text: str, /, **tables: Rows) -> pl.DataFrame:
    """A listing's rows: the first of an ordered query, with their `TOTAL`."""
    rows = sql(f"{text} LIMIT {MAX_ROWS}", **tables).pl()
    is_cut = len(rows) == MAX_ROWS
    return out_of(rows, sql(f"SELECT count(*) FROM ({text})", **tables).value() if is_cut else len(rows))


def out_of(rows: pl.DataFrame, total: int) -> pl.DataFrame:
    return rows.with_columns(pl.lit(total, pl.Int64).alias(TOTAL))


def with_links(rows: pl.DataFrame, titles: Query) -> pl.DataFrame:
    """The rows, with each id in their column `Bookmark` as its title and its address."""
    known = sql(
        "FROM titles SEMI JOIN wanted USING (bookmark)", titles=titles, wanted=rows.select("Bookmark")
    )
    return (
        rows.join(known.pl(), left_on="Bookmark", right_on="bookmark", how="left", maintain_order="left")
        .with_columns(
            Bookmark=pl.struct(text=pl.coalesce("title", "Bookmark"), url=pl.coalesce("url", "Bookmark"))
        )
        .select(rows.columns)
    )
