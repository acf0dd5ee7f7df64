"""Runs lookups: their rows in order, a page at a time, and the titles of their bookmarks."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.semantics.focus.selection import as_stored
from delicious_assets.sources.urls import merged
from delicious_assets.study.reviews.flags import flag_id
from delicious_assets.views.addresses import NUMBERED, Subject
from delicious_assets.views.exhibits import Chart
from delicious_assets.views.lookups import Lookup, lookups
from delicious_assets.views.notes import for_readers
from delicious_assets.views.snapshot import TABLES, NotBuilt, Snapshot
from delicious_assets.views.table_view import Titles
from delicious_assets.views.words import quoted

# Most lookups read one row group, which is work for one core.
_AT_ONCE = 4
# Reading a few more rows than are shown often saves counting them.
_READ_AHEAD = 200
# Past this many bookmarks, one pass over the index is quicker than picking them out.
_MOST_PICKED = 1000


class BadRequest(Exception):
    """An address that asks for what no page has."""


@dataclass(frozen=True)
class Found:
    """Some of a lookup's rows."""

    lookup: Lookup
    rows: pl.DataFrame
    has_more: bool = False
    total: int | None = None
    charts: list[Chart] = field(default_factory=list)

    def bookmarks(self) -> Iterator[str]:
        for column in self.rows:
            if self.lookup.link(column) == "bookmark":
                for value in column.drop_nulls().to_list():
                    yield from value if isinstance(value, list) else [value]


@dataclass(frozen=True)
class Facts:
    """What one snapshot holds about one subject."""

    snapshot: Snapshot
    subject: Subject
    name: str = ""
    during: tuple[int, int] | None = None

    @classmethod
    def about(cls, snapshot: Snapshot, subject: Subject, typed: str) -> "Facts | None":
        """The subject of that name, or else of that name as it would have been stored."""
        if subject in NUMBERED and not re.fullmatch("0|[1-9][0-9]{0,8}", typed):
            return None
        head = next(one for one in lookups(subject).values() if one.form == "totals")
        stored = {"tag": as_stored(typed), "bookmark": merged(typed.strip())}.get(subject, typed.strip())
        stored = snapshot.handles.user(stored) if subject == "user" else stored
        # One that is new in the live tables has a page before the others know of it.
        is_current = all(t in snapshot.manifests and not snapshot.recency.is_behind(t) for t in _stored(head))
        others = [one for one in lookups(subject).values() if not is_current and "$name" in str(one.query)]
        candidates = [cls(snapshot, subject, name) for name in dict.fromkeys([typed, stored])]
        for lookup, facts in product([head, *others], candidates):
            with suppress(NotBuilt):
                if len(sql("FROM t LIMIT 1", t=facts.rows(lookup)).pl()):
                    return facts
        candidates[0].rows(head)  # Says so, if it is not built.
        return None

    @cached_property
    def rings(self) -> pl.DataFrame:
        """The number (`ring`), id (`alert`) and `users` of each ring."""
        text = f"SELECT ring, {flag_id('ring')} AS alert, users FROM t"
        return sql(text, t=self.snapshot.table("collusion_rings")).pl()

    def ring_ids(self) -> dict[int, str]:
        """Map each ring's number, which the next run may give to another ring, to its id."""
        with suppress(NotBuilt):
            return dict(self.rings.select("ring", "alert").rows())
        return {}

    @property
    def name_in_links(self) -> str:
        return self.ring_ids().get(int(self.name), self.name) if self.subject == "ring" else self.name

    def lag(self, lookup: Lookup) -> str:
        """How old its rows are, if the study has newer data."""
        recency = self.snapshot.recency
        return recency.in_words(filter(recency.is_behind, _stored(lookup)))

    def rows(self, lookup: Lookup) -> Query:
        """In no order."""
        if isinstance(lookup.query, str):
            tables = {name: self.snapshot.table(name) for name in lookup.needs if name in TABLES}
            return sql(lookup.query.replace("$name", literal(self.name)), **tables)
        return sql("FROM found", found=lookup.query(*map(self._argument, lookup.needs)))

    def ordered(self, lookup: Lookup, sort: str = "") -> Query:
        """`sort` is a column, after a minus if it is to descend. Bookmarks sort as they read, by title."""
        rows, column = self.rows(lookup), sort.removeprefix("-")
        if not sort:
            return sql(f"FROM t ORDER BY {lookup.order}", t=rows) if lookup.order else rows
        columns = rows.types()
        if column not in columns:
            raise BadRequest(f"This table has no column {quoted(column)}.")
        ties = lookup.order or ", ".join(f'"{name}"' for name in columns)
        then = f"{'ASC' if sort == column else 'DESC'} NULLS LAST, {ties}"
        if column != "bookmark":
            return sql(f'FROM t ORDER BY "{column}" {then}', t=rows)
        return sql(
            f"""SELECT t.* FROM t LEFT JOIN (SELECT bookmark, title AS read FROM titles) USING (bookmark)
                ORDER BY lower(coalesce(read, bookmark)) {then}""",
            t=rows,
            titles=self.snapshot.table("titles"),
        )

    def first(self, lookup: Lookup, count: int | None, *, skip: int = 0, sort: str = "") -> Found:
        """So many rows, or all."""
        limit = "ALL" if count is None else count + (1 if lookup.count is None else _READ_AHEAD)
        rows = sql(f"FROM t LIMIT {limit} OFFSET {skip:d}", t=self.ordered(lookup, sort)).pl()
        total: int | None = skip + len(rows)
        if len(rows) == limit or (skip and rows.is_empty()):
            total = self._total(lookup)
        shown = rows[:count]
        return Found(lookup, shown, len(rows) > len(shown), total)

    def why_none(self, lookup: Lookup) -> str:
        """The reason that an analysis gave for its empty table, which is not the same as finding nothing."""
        for table in lookup.needs:
            manifest = self.snapshot.manifests.get(table)
            if manifest and manifest.note and not manifest.rows:
                return for_readers(manifest.note)
        return ""

    def charts(self, lookup: Lookup) -> list[Chart]:
        if lookup.draw is None:
            return []
        _, *others = inspect.signature(lookup.draw).parameters
        return lookup.draw(self.rows(lookup), *map(self._argument, others))

    def titles(self, bookmarks: Iterable[str]) -> Titles:
        wanted = sorted(set(bookmarks))
        if not wanted or "bookmark_index" not in self.snapshot.manifests:
            return {}
        test = ", ".join(map(literal, wanted)) if len(wanted) <= _MOST_PICKED else "FROM wanted"
        known = sql(
            f"SELECT bookmark, title, url FROM everything WHERE bookmark IN ({test})",
            everything=self.snapshot.table("bookmark_index"),
            wanted=pl.DataFrame({"bookmark": wanted}),
        )
        return {bookmark: (title, url) for bookmark, title, url in known.pl().rows()}

    def with_titles(self, found: Found) -> pl.DataFrame:
        """For a terminal or a file: a `title` before each `bookmark`, and titles in lists of bookmarks."""
        known = {name: title or url for name, (title, url) in self.titles(found.bookmarks()).items()}
        columns = []
        for column in found.rows:
            if found.lookup.link(column) == "bookmark" and column.dtype == pl.List:
                titled = [[known.get(name) or name for name in names] for names in column.to_list()]
                column = pl.Series(column.name, titled, column.dtype)
            elif column.name == "bookmark" and "title" not in found.rows.columns:
                columns.append(pl.Series("title", [known.get(name) for name in column], pl.String))
            columns.append(column)
        return pl.DataFrame(columns)

    def _total(self, lookup: Lookup) -> int | None:
        if lookup.count is None:
            return None
        if lookup.count:
            # In the middle of a run, its table may not know the subject yet.
            return next(iter(self.rows(replace(lookup, query=lookup.count)).pl().to_series()), None)
        return int(sql("SELECT count(*) FROM t", t=self.rows(lookup)).value())

    def _argument(self, name: str) -> Any:
        if name == "name_in_links":
            return self.name_in_links
        given = {"name": self.name, "during": self.during, "snapshot": self.snapshot}
        return given[name] if name in given else self.snapshot.table(name)


def _stored(lookup: Lookup) -> list[str]:
    return [TABLES[name] for name in lookup.needs if name in TABLES]


def each(work: Callable[[Lookup], Found], chosen: Iterable[Lookup]) -> dict[Lookup, Found | None]:
    """Side by side. None stands for a lookup whose tables are not built."""

    def unless_missing(lookup: Lookup) -> Found | None:
        with suppress(NotBuilt):
            return work(lookup)
        return None

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        started = {one: threads.submit(copy_context().run, unless_missing, one) for one in chosen}
    return {one: result.result() for one, result in started.items()}
