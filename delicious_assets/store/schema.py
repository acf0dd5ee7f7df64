"""Defines the parts of a catalogue entry: tables, columns and their common kinds."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

Tier = Literal["data", "result", "diagnostic", "plot", "internal"]
"""Whom a table is for.

- `data`: what was read from the sources.
- `result`: an answer that people read, publish or act on.
- `diagnostic`: how well a step worked, and what it left out.
- `plot`: the points behind a figure.
- `internal`: what other steps and pages read. Its columns may change in any release.
"""
Shows = Literal[
    "user",
    "bookmark",
    "tag",
    "site",
    "members",
    "any_name",
    "network",
    "title",
    "fragment",
    "prose",
    "anything",
]
"""What a column can reveal about a post, which decides how it is redacted when the post is withdrawn.

- `user`, `bookmark`, `tag`: one name, or a list of names.
- `site`: a site that posts link to, as in `monthly_sites`.
- `members`: a list of users who together identify the row.
- `any_name`: a user, a bookmark or a tag.
- `network`: `tag:` and a tag, or the name of a simulation.
- `title`: a bookmark's title or address, or a message's text.
- `fragment`: a site or a word from an address, or a tag, perhaps after a prefix such as `site:`.
- `prose`: text that may quote names and titles, or describe the posts of the row's users.
- `anything`: content that cannot be checked cell by cell, so that the whole table is withheld.
"""


@dataclass(frozen=True)
class Column:
    """One column of a table: its DuckDB type, its name and its meaning."""

    type: str
    name: str
    meaning: str
    is_nullable: bool = False
    shows: Shows | None = None


text = partial(Column, "VARCHAR")
texts = partial(Column, "VARCHAR[]")
integer = partial(Column, "BIGINT")
code = partial(Column, "INTEGER")
number = partial(Column, "DOUBLE")
flag = partial(Column, "BOOLEAN")
instant = partial(Column, "TIMESTAMP WITH TIME ZONE")

MONTH = text("month", "The month, 'YYYY-MM', in the study's time zone.")
USER = text("user_id", "The user.", shows="user")
BOOKMARK = text("bookmark", "The bookmark.", shows="bookmark")
TAG = text("tag", "The tag.", shows="tag")
STABILITY = (
    number("stability", "Its mean Jaccard similarity to the most similar group of each single run, up to 1."),
    flag("is_stable", "Whether `stability` is at least 0.75. If not, its borders are not to be relied on."),
)
BENJAMINI_HOCHBERG = (
    "Benjamini and Hochberg (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57(1)."
)
CONSENSUS = (
    "Lancichinetti and Fortunato (2012). Consensus clustering in complex networks. Scientific Reports 2."
)
LEIDEN = (
    "Traag, Waltman and van Eck (2019). From Louvain to Leiden: guaranteeing well-connected "
    "communities. Scientific Reports 9."
)


@dataclass(frozen=True)
class Table:
    """A table's catalogue entry. `key` is checked to be unique, and `order` sorts the stored rows."""

    name: str
    description: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    order: str = ""
    is_monthly: bool = False
    cites: str = ""
    """The published method behind it, which the report lists if the table has rows."""
    tier: Tier = "result"
    uses_follows: bool = False
    """Whether its rows rest on the follows. If those are made from messages, its note says so."""
    row_group: int = 122_880
    """Parquet's unit of reading. Smaller ones suit a sorted table from which a few rows are picked."""

    @property
    def is_main(self) -> bool:
        """Whether it holds data or results. Lists show those first, and the other tables on request."""
        return self.tier in ("data", "result")

    def layout(self) -> list[object]:
        """Return all that decides how the table's rows are checked and stored, without the descriptions."""
        return [
            [(c.name, c.type, c.is_nullable) for c in self.columns],
            self.key,
            self.order,
            self.is_monthly,
        ]
