"""Runs lookups for one subject: sorts and pages their rows, and finds the titles of their bookmarks."""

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
import polars.selectors as cs

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.compute.periods import CalendarPeriod, parse_period
from delicious_assets.compute.placeholders import NO_TEXT, is_placeholder
from delicious_assets.explorer.groups import GROUP_SUBJECTS, Group, describe_group, group_number
from delicious_assets.explorer.index.search import with_scheme
from delicious_assets.explorer.index.titles import find_titles
from delicious_assets.explorer.period_filter import rows_in_period
from delicious_assets.explorer.periods.span import find_period
from delicious_assets.mining.sites.lookups import stored_site
from delicious_assets.semantics.focus.selection import normalize_tag
from delicious_assets.sources.typed_links import stored_bookmarks
from delicious_assets.study.reviews.flags import flag_id_sql
from delicious_assets.views.addresses import NUMBERED_SUBJECTS, Subject
from delicious_assets.views.exhibits import Chart
from delicious_assets.views.lookups import Lookup, lookups
from delicious_assets.views.notes import strip_setting_keys
from delicious_assets.views.snapshot import READABLE_TABLES, NotBuilt, Snapshot
from delicious_assets.views.table_view import Titles
from delicious_assets.views.words import quoted

# Most lookups read one row group, which is work for one core.
_THREADS = 4
# Reading a few more rows than are shown often saves counting them.
_READ_AHEAD = 200


class BadRequest(Exception):
    """Raised when an address asks for something that the page lacks, such as an unknown sort column."""


@dataclass(frozen=True)
class LookupResult:
    """A page of a lookup's rows, with its charts and the total number of rows if that is known."""

    lookup: Lookup
    rows: pl.DataFrame
    has_more: bool = False
    total: int | None = None
    charts: list[Chart] = field(default_factory=list)

    def bookmarks(self) -> Iterator[str]:
        """Yield the id of every bookmark that the rows link to, including those in lists."""
        for column in self.rows:
            if self.lookup.link(column) == "bookmark":
                for value in column.drop_nulls().to_list():
                    yield from value if isinstance(value, list) else [value]


@dataclass(frozen=True)
class LookupRunner:
    """Runs lookups about one subject, such as one user or tag, on one snapshot.

    `during` limits a ring's page to a span of time, in epoch seconds. `within` limits a listing to the rows
    of a period.
    """

    snapshot: Snapshot
    subject: Subject
    name: str = ""
    during: tuple[int, int] | None = None
    within: CalendarPeriod | None = None

    @classmethod
    def find(cls, snapshot: Snapshot, subject: Subject, typed: str) -> "LookupRunner | None":
        """Return a runner for the subject with the typed name, or None if the study has no such subject.

        The name is tried as typed, and then normalized as it would have been stored. Every period has a
        page, and text that names none raises InputError.
        """
        if subject == "period":
            return cls(snapshot, subject, find_period(snapshot, typed).name)
        if subject in NUMBERED_SUBJECTS and not re.fullmatch("0|[1-9][0-9]{0,8}", typed):
            number = group_number(snapshot, subject, typed) if subject in GROUP_SUBJECTS else None
            return None if number is None else cls(snapshot, subject, str(number))
        totals = next(lookup for lookup in lookups(subject).values() if lookup.form == "totals")
        stored, other_spellings = typed.strip(), []
        if subject == "tag":
            stored = normalize_tag(typed)
        elif subject == "bookmark":
            stored, *other_spellings = stored_bookmarks([stored, with_scheme(stored)])
        elif subject == "site":
            stored = stored_site(stored)
        elif subject == "user":
            stored = snapshot.handles.user(stored)
        # A new user who only follows has no totals yet, so the other lookups are tried too.
        is_current = all(map(snapshot.is_current, _stored_tables(totals)))
        others = [
            lookup for lookup in lookups(subject).values() if not is_current and "$name" in str(lookup.query)
        ]
        candidates = [
            cls(snapshot, subject, name) for name in dict.fromkeys([typed, stored, *other_spellings])
        ]
        for lookup, runner in product([totals, *others], candidates):
            with suppress(NotBuilt):
                if len(sql("FROM t LIMIT 1", t=runner.rows(lookup)).pl()):
                    return runner
        candidates[0].rows(totals)  # This raises NotBuilt if the table of totals is missing.
        return None

    @cached_property
    def rings(self) -> pl.DataFrame:
        """Return the number (`ring`), id (`alert`) and `users` of each ring."""
        text = f"SELECT ring, {flag_id_sql('ring')} AS alert, users FROM t"
        return sql(text, t=self.snapshot.table("collusion_rings")).pl()

    def ring_ids(self) -> dict[int, str]:
        """Map each ring's number, which the next run may give to another ring, to its id."""
        with suppress(NotBuilt):
            return dict(self.rings.select("ring", "alert").rows())
        return {}

    @cached_property
    def group(self) -> Group | None:
        """Return the subject's name, slug and colour if it is a topic or a community."""
        is_group = self.subject in GROUP_SUBJECTS
        return describe_group(self.snapshot, self.subject, int(self.name)) if is_group else None

    @property
    def name_in_links(self) -> str:
        """Return the subject's name as addresses give it: a ring's id or a group's slug, not its number."""
        if self.group:
            return self.group.slug
        return self.ring_ids().get(int(self.name), self.name) if self.subject == "ring" else self.name

    @property
    def period(self) -> CalendarPeriod:
        """Return the period that a period's page is about."""
        return parse_period(self.name, self.snapshot.time_zone)

    @property
    def zone(self) -> str:
        """Return the time zone of the subject's page and its downloads. A ring's verdict is worded in UTC."""
        return "UTC" if self.subject == "ring" else self.snapshot.time_zone

    def staleness_note(self, lookup: Lookup) -> str:
        """Return a sentence on how old a lookup's tables are if the study has newer data, or else ""."""
        recency = self.snapshot.recency
        return recency.describe_age(filter(recency.is_behind, _stored_tables(lookup)))

    def rows(self, lookup: Lookup) -> Query:
        """Return the query for all of a lookup's rows about this subject, without sorting them."""
        if isinstance(lookup.query, str):
            tables = {name: self.snapshot.table(name) for name in lookup.needs if name in READABLE_TABLES}
            return sql(lookup.query.replace("$name", literal(self.name)), **tables)
        arguments = (
            self.snapshot.if_built(name) if name in lookup.optional else self._argument(name)
            for name in lookup.needs
        )
        return sql("FROM found", found=lookup.query(*arguments))

    def ordered(self, lookup: Lookup, sort: str = "") -> Query:
        """Return the query for a lookup's rows, sorted by the column `sort` or else in the lookup's order.

        A minus before the column sorts in descending order. Bookmarks are sorted by title.
        """
        rows, column = self._listed_rows(lookup), sort.removeprefix("-")
        if not sort:
            return sql(f"FROM t ORDER BY {lookup.order}", t=rows) if lookup.order else rows
        columns = rows.types()
        if column not in columns:
            raise BadRequest(f"This table has no column {quoted(column)}.")
        tie_breakers = lookup.order or ", ".join(f'"{name}"' for name in columns)
        order_suffix = f"{'ASC' if sort == column else 'DESC'} NULLS LAST, {tie_breakers}"
        if column != "bookmark":
            return sql(f'FROM t ORDER BY "{column}" {order_suffix}', t=rows)
        return sql(
            f"""SELECT t.* FROM t LEFT JOIN (SELECT bookmark, title AS sort_key FROM titles) USING (bookmark)
                ORDER BY lower(coalesce(sort_key, bookmark)) {order_suffix}""",
            t=rows,
            titles=self.snapshot.table("titles"),
        )

    def fetch(self, lookup: Lookup, count: int | None, *, skip: int = 0, sort: str = "") -> LookupResult:
        """Read up to `count` sorted rows of a lookup after skipping `skip`. None reads them all."""
        limit = "ALL" if count is None else count + (1 if lookup.count is None else _READ_AHEAD)
        rows = sql(f"FROM t LIMIT {limit} OFFSET {skip:d}", t=self.ordered(lookup, sort)).pl()
        total: int | None = skip + len(rows)
        if len(rows) == limit or (skip and rows.is_empty()):
            total = self._count_rows(lookup)
        shown = rows[:count]
        return LookupResult(lookup, shown, len(rows) > len(shown), total)

    def parts(self, only: str = "") -> list[Lookup]:
        """Return the lookups of the subject's page in the study's terms, or the one with the key `only`."""
        listed = (lookup for lookup in lookups(self.subject).values() if lookup.form != "unlisted")
        return [lookup.in_terms(self.snapshot.terms) for lookup in listed if only in ("", lookup.key)]

    def read_parts(self, count: Callable[[Lookup], int | None], *, only: str = "") -> list[LookupResult]:
        """Read the first `count(lookup)` rows of each built part of the page, for a terminal or for JSON."""

        def read(lookup: Lookup) -> LookupResult:
            """Read one part."""
            result = self.fetch(lookup, count(lookup))
            return replace(result, rows=self.for_programs(result))

        return list(filter(None, run_in_parallel(read, self.parts(only)).values()))

    def empty_reason(self, lookup: Lookup) -> str:
        """Return the note that says why one of a lookup's tables is empty, or "" if there is none.

        That tells an analysis that could not run from one that found nothing.
        """
        for table in lookup.needs:
            manifest = self.snapshot.manifests.get(table)
            if manifest and manifest.note and not manifest.rows:
                return self.snapshot.terms(strip_setting_keys(manifest.note))
        return ""

    def charts(self, lookup: Lookup) -> list[Chart]:
        """Return the charts that a lookup draws for this subject, if it draws any."""
        if lookup.draw is None:
            return []
        _, *others = inspect.signature(lookup.draw).parameters
        return lookup.draw(self.rows(lookup), *map(self._argument, others))

    def titles(self, bookmarks: Iterable[str]) -> Titles:
        """Map these bookmarks to their titles and URLs, where the study has any."""
        return find_titles(self.snapshot, bookmarks)

    def for_programs(self, result: LookupResult) -> pl.DataFrame:
        """Return a result's rows for CSV, JSON or a terminal: with titles, and in the page's time zone.

        A stored table keeps its own columns.
        """
        rows = result.rows if self.subject == "table" else self.with_titles(result)
        return rows.with_columns(cs.datetime().dt.convert_time_zone(self.zone))

    def with_titles(self, result: LookupResult) -> pl.DataFrame:
        """Return a result's rows with bookmarks' titles, for a terminal or a file.

        A `title` column goes before `bookmark`, and titles replace the ids in lists of bookmarks.
        """
        known = {name: title or url for name, (title, url) in self.titles(result.bookmarks()).items()}
        known |= {name: known.get(name) or NO_TEXT for name in filter(is_placeholder, result.bookmarks())}
        columns = []
        for column in result.rows:
            if result.lookup.link(column) == "bookmark" and column.dtype == pl.List:
                titled = [[known.get(name) or name for name in names] for names in column.to_list()]
                column = pl.Series(column.name, titled, column.dtype)
            elif column.name == "title" and "bookmark" in result.rows.columns:
                titles = pl.Series([known.get(name) for name in result.rows["bookmark"]], dtype=pl.String)
                column = column.fill_null(titles)
            elif column.name == "bookmark" and "title" not in result.rows.columns:
                columns.append(pl.Series("title", [known.get(name) for name in column], pl.String))
            columns.append(column)
        return pl.DataFrame(columns)

    def _listed_rows(self, lookup: Lookup) -> Query:
        """Return the query for a lookup's rows, or for those `within` the chosen period."""
        rows = self.rows(lookup)
        if self.within is None:
            return rows
        if (kept := rows_in_period(rows, self.within)) is None:
            raise BadRequest("This table has no dates, so it cannot be filtered by period.")
        return kept

    def _count_rows(self, lookup: Lookup) -> int | None:
        """Count all of a lookup's rows, by its own `count` query if it has one that is not behind.

        Return None if that is unknown.
        """
        if lookup.count is None:
            return None
        stored_count = replace(lookup, query=lookup.count)
        if (
            lookup.count
            and not self.within
            and all(map(self.snapshot.is_current, _stored_tables(stored_count)))
        ):
            return next(iter(self.rows(stored_count).pl().to_series()), None)
        return int(sql("SELECT count(*) FROM t", t=self._listed_rows(lookup)).value())

    def _argument(self, name: str) -> Any:
        """Return the value for a parameter of a lookup's function: a fact about the request, or a table."""
        if name in ("name_in_links", "period"):
            return getattr(self, name)
        given = {"name": self.name, "during": self.during, "snapshot": self.snapshot}
        return given[name] if name in given else self.snapshot.table(name)


def _stored_tables(lookup: Lookup) -> list[str]:
    """Return the names of the stored tables that a lookup reads."""
    return [READABLE_TABLES[name] for name in lookup.needs if name in READABLE_TABLES]


def run_in_parallel(
    work: Callable[[Lookup], LookupResult], chosen: Iterable[Lookup]
) -> dict[Lookup, LookupResult | None]:
    """Call `work` on each lookup in threads, and return the results by lookup.

    The result is None for a lookup whose tables are not built.
    """

    def run_if_built(lookup: Lookup) -> LookupResult | None:
        """Call `work` on a lookup, or return None if its tables are not built."""
        with suppress(NotBuilt):
            return work(lookup)
        return None

    with ThreadPoolExecutor(_THREADS) as threads:
        futures = {lookup: threads.submit(copy_context().run, run_if_built, lookup) for lookup in chosen}
    return {lookup: future.result() for lookup, future in futures.items()}
