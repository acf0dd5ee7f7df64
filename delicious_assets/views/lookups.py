"""What an analysis knows of one subject. The explorer's pages and `delicious user` both show these."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from typing import Any, Literal, TypeAlias

import polars as pl

from delicious_assets import discovery
from delicious_assets.compute.engine import Rows
from delicious_assets.views.addresses import Subject
from delicious_assets.views.exhibits import Chart

Form: TypeAlias = Literal["totals", "review", "table", "chart", "facts", "chips", "unlisted"]
Link: TypeAlias = Subject | Callable[[dict[str, Any]], str]

_LINKS: dict[str, Link] = {
    **dict.fromkeys(["user_id", "users", "user_a", "user_b", "fan_id", "other_id", "candidate_id"], "user"),
    **dict.fromkeys(["tag", "tags", "tag_a", "tag_b", "top_tags"], "tag"),
    **dict.fromkeys(["bookmark", "bookmarks"], "bookmark"),
    **{"ring": "ring", "community": "community", "topic": "topic", "alert": "flag"},
}
_HEADINGS = {"user_id": "User", "posted_at": "Saved", "q_value": "q"}


@dataclass(frozen=True, eq=False)
class Lookup:
    """Some rows about a subject. It is left out until the tables that it reads are built."""

    subject: Subject
    key: str
    """Its name in addresses and in JSON."""
    title: str
    query: str | Callable[..., Rows]
    """SQL in which each table follows FROM or JOIN, and $name is the subject's name. Or a function whose
    parameters name tables, or `name`, `name_in_links` (for a ring, its id), `snapshot` and `during` (a ring's
    chosen span, in epoch seconds)."""
    _: KW_ONLY
    position: int
    caption: str = ""
    form: Form = "table"
    """totals: the row that heads the page, without which there is no such subject. review: flags with their
    buttons. chart: only what `draw` gives. facts and chips stand at the side; chips are the first column,
    with the second beside each. unlisted: a table that has only a page of its own."""
    order: str = ""
    """An ORDER BY that leaves no ties. Without it, rows keep their stored order."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """Where a column's name will not do. An empty one keeps the column off the page."""
    links: Mapping[str, Link] = field(default_factory=dict)
    """What a column's values are, where its name does not say; or the address that goes with each row."""
    draw: Callable[..., list[Chart]] | None = None
    """Its first parameter is the rows, and the others are as those of `query`."""
    if_none: str = ""
    """Said where there are no rows, if that is worth a place on the page."""
    first_rows: int = 0
    """How many its subject's page shows, if not as many as is usual for its form."""
    count: str | None = ""
    """SQL for the number of rows, where there is a quicker way than counting them. None leaves it unknown."""

    @property
    def needs(self) -> list[str]:
        """What `query` takes. In SQL, that includes the names that it defines itself."""
        if isinstance(self.query, str):
            return re.findall(r"\b(?:FROM|JOIN)\s+([a-z_]+)", self.query)
        return list(inspect.signature(self.query).parameters)

    def heading(self, column: str) -> str:
        return {**_HEADINGS, **self.headings}.get(column, column.replace("_", " ").capitalize())

    def link(self, column: pl.Series) -> Link | None:
        """A number under `users`, `tags` or `bookmarks` counts them."""
        link = {**_LINKS, **self.links}.get(column.name)
        return None if link in ("user", "tag", "bookmark") and column.dtype.is_numeric() else link


@cache
def lookups(subject: Subject) -> dict[str, Lookup]:
    """By key and in order, as the analyses declare them in their `LOOKUPS`."""
    declared = [one for module in discovery.modules("lookups") for one in module.LOOKUPS]
    return {one.key: one for one in sorted(declared, key=lambda one: one.position) if one.subject == subject}
