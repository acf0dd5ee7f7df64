"""Declares what an analysis shows about one subject, in the explorer and in `delicious user`."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from typing import Any, Literal, TypeAlias

import polars as pl

from delicious_assets import discovery
from delicious_assets.compute.engine import Rows
from delicious_assets.views.addresses import Subject
from delicious_assets.views.exhibits import Chart
from delicious_assets.views.words import Terms

Form: TypeAlias = Literal["totals", "headlines", "review", "table", "chart", "facts", "chips", "unlisted"]
Link: TypeAlias = Subject | Callable[[dict[str, Any]], str]

_LINKS: dict[str, Link] = {
    **dict.fromkeys(["user_id", "users", "user_a", "user_b", "fan_id", "other_id", "candidate_id"], "user"),
    **dict.fromkeys(["tag", "tags", "tag_a", "tag_b", "top_tags"], "tag"),
    **dict.fromkeys(["bookmark", "bookmarks"], "bookmark"),
    **{"site": "site", "ring": "ring", "community": "community", "topic": "topic", "alert": "flag"},
}
_HEADINGS = {"user_id": "User", "posted_at": "Saved", "q_value": "q"}
_FIRST_ROWS = {"table": 8, "chips": 20, "facts": 5, "review": 10, "totals": 1}


@dataclass(frozen=True, eq=False)
class Lookup:
    """A query for rows about one subject, and how to show them. It is hidden until its tables are built."""

    subject: Subject
    key: str
    """The lookup's name in addresses and in JSON."""
    title: str
    query: str | Callable[..., Rows]
    """SQL in which each table follows FROM or JOIN, and $name is the subject's name. Or a function whose
    parameters name tables, or `name`, `name_in_links` (for a ring, its id), `snapshot`, `period` (a period
    page's `CalendarPeriod`) and `during` (a ring's chosen span, in epoch seconds). A table whose parameter
    defaults to None need not be built."""
    _: KW_ONLY
    position: int
    caption: str = ""
    hint: str = ""
    """What a visitor can do with the section. It follows the caption, and an exported page leaves it out."""
    form: Form = "table"
    """totals: the row that heads the page, without which there is no such subject. headlines: sentences with
    links, which follow it. review: flags with their buttons. chart: only what `draw` gives. facts and chips
    stand at the side; chips are the first column, with the second beside each. unlisted: a table that has
    only a page of its own."""
    order: str = ""
    """An ORDER BY that leaves no ties. Without it, rows keep their stored order."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """Headings by column, where the column's name will not do. An empty heading hides the column."""
    links: Mapping[str, Link] = field(default_factory=dict)
    """By column, the kind of subject that its values name, or a function that returns a row's address."""
    draw: Callable[..., list[Chart]] | None = None
    """Returns charts of the rows, which are its first parameter. The others are like those of `query`."""
    if_none: str = ""
    """The text to show if there are no rows. Without it, an empty lookup is only named in the footer."""
    first_rows: int = 0
    """The number of rows to show on the subject's page, if it differs from the default for the form."""
    count: str | None = ""
    """SQL for the number of rows, where there is a quicker way than counting them. None leaves it unknown."""
    terms: Terms = field(default_factory=Terms)
    """The study's words for bookmarks and saving, which `in_terms` sets."""

    @property
    def rows_shown(self) -> int | None:
        """Return the number of rows that the subject's page shows, or None if it shows them all."""
        return self.first_rows or _FIRST_ROWS.get(self.form)

    def in_terms(self, terms: Terms) -> "Lookup":
        """Return the lookup with its texts and headings in a study's terms."""
        title, caption, hint, if_none = map(terms, (self.title, self.caption, self.hint, self.if_none))
        return replace(self, title=title, caption=caption, hint=hint, if_none=if_none, terms=terms)

    @property
    def needs(self) -> list[str]:
        """Return the names that `query` reads: a function's parameters, or what follows FROM or JOIN in SQL.

        For SQL, that includes the names that the query defines itself.
        """
        if isinstance(self.query, str):
            return re.findall(r"\b(?:FROM|JOIN)\s+([a-z_]+)", self.query)
        return list(inspect.signature(self.query).parameters)

    @property
    def optional(self) -> set[str]:
        """Return the tables among `needs` that the lookup can do without."""
        if isinstance(self.query, str):
            return set()
        return {p.name for p in inspect.signature(self.query).parameters.values() if p.default is None}

    def heading(self, column: str) -> str:
        """Return the heading under which a column is shown. An empty heading hides the column."""
        return self.terms({**_HEADINGS, **self.headings}.get(column, column.replace("_", " ").capitalize()))

    def link(self, column: pl.Series) -> Link | None:
        """Return the kind of subject that a column's values link to, a function of the row, or None.

        A numeric column such as `users` or `tags` is a count, and has no link.
        """
        link = {**_LINKS, **self.links}.get(column.name)
        return None if link in ("user", "tag", "bookmark") and column.dtype.is_numeric() else link


@cache
def lookups(subject: Subject) -> dict[str, Lookup]:
    """Return the analyses' `LOOKUPS` for one kind of subject, by key and in order."""
    declared = [lookup for module in discovery.import_modules("lookups") for lookup in module.LOOKUPS]
    return {
        lookup.key: lookup
        for lookup in sorted(declared, key=lambda lookup: lookup.position)
        if lookup.subject == subject
    }
