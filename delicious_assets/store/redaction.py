"""Removes withdrawn users, bookmarks, tags and posts from the rows of a table that was computed earlier."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from operator import xor

import polars as pl

from delicious_assets.store.schema import Column, Table

_SEEDS = {"user": 1, "bookmark": 2, "tag": 3, "site": 4}
_NAME_KINDS = {"user": "user", "bookmark": "bookmark", "tag": "tag", "site": "site", "network": "tag"}
_SEPARATORS = r"[[:punct:]\s“”‘’…]+"
# Prose shortens long titles and addresses, so only their start is looked for.
_QUOTED_LETTERS = 40


def fact_key(names: Iterable[tuple[str, pl.Expr]]) -> pl.Expr:
    """Hash a combination of names, each given with its kind: "user", "bookmark", "tag" or "site".

    A fact is anything that one row can reveal: that a tag exists, that a user saved a bookmark, that one user
    follows another. The order of the names does not matter, and the key is null if any name is.
    """
    return reduce(xor, (pl.when(name.is_not_null()).then(name.hash(_SEEDS[kind])) for kind, name in names))


@dataclass(frozen=True)
class Withdrawn:
    """What earlier tables may show, but the study's posts and follows no longer hold."""

    facts: pl.Series
    """The `fact_key` of each name, and of each combination of names, that has gone."""
    names: Mapping[str, pl.Series]
    """The names that have gone altogether, by kind."""
    authors: pl.Series
    """The users who withdrew a post or a tag."""
    titles: pl.DataFrame
    """The `bookmark` and the `text` of each title, address or message's text that has gone."""


def redact(table: Table, rows: pl.DataFrame, withdrawn: Withdrawn) -> pl.DataFrame:
    """Return the rows without whatever shows something withdrawn. Counts are left as they are.

    A row that is about a withdrawn thing is dropped, a list loses the items that are withdrawn, and a title
    or a sentence that may reveal one is blanked.
    """
    names = [c for c in table.columns if c.shows in _NAME_KINDS and not _is_list(c)]
    authors = [pl.col(c.name).is_in(withdrawn.authors.implode()) for c in names if c.shows == "user"]
    for column in table.columns:
        cell = pl.col(column.name)
        if column.shows in ("title", "prose"):
            reveals = (
                cell.is_in(withdrawn.titles["text"].implode())
                if column.shows == "title"
                else pl.any_horizontal(_quotes(cell, withdrawn), *authors)
            )
            blank = pl.lit(None if column.is_nullable else "", pl.String)
            rows = rows.with_columns(pl.when(reveals).then(blank).otherwise(cell).alias(column.name))
        elif column.shows and _is_list(column):
            rows = _redact_list(rows, column, names, withdrawn)
        elif column.shows:
            earlier = names[: names.index(column)] if column in names else []
            rows = rows.filter(~_is_withdrawn(rows, column, earlier, withdrawn))
    return rows


def _is_list(column: Column) -> bool:
    """Return whether a column holds lists."""
    return column.type.endswith("[]")


def _redact_list(
    rows: pl.DataFrame, column: Column, names: Sequence[Column], withdrawn: Withdrawn
) -> pl.DataFrame:
    """Remove the withdrawn items from a list column or, if the list is of members, drop the row."""
    rows = rows.with_row_index("_row")
    items = rows.select("_row", column.name, *(name.name for name in names)).explode(column.name)
    items = items.filter(_is_withdrawn(items, column, names, withdrawn))
    if column.shows == "members" or items.is_empty():
        return rows.filter(~pl.col("_row").is_in(items["_row"].implode())).drop("_row")
    hit = rows.select("_row", column.name).filter(pl.col("_row").is_in(items["_row"].implode()))
    kept = hit.explode(column.name).join(items, ["_row", column.name], how="anti", maintain_order="left")
    lists = hit.select("_row").join(kept.group_by("_row").agg(column.name), "_row", how="left")
    return rows.update(lists.with_columns(pl.col(column.name).fill_null([])), on="_row").drop("_row")


def _is_withdrawn(
    rows: pl.DataFrame, column: Column, others: Sequence[Column], withdrawn: Withdrawn
) -> pl.Expr:
    """Test whether a column's value has gone, alone or in combination with the names in other columns."""
    cell = pl.col(column.name)
    if column.shows == "members":
        return cell.is_in(withdrawn.names["user"].implode()).fill_null(False)
    if column.shows == "any_name":
        gone = pl.concat([*withdrawn.names.values(), withdrawn.titles["bookmark"]])
        return cell.is_in(gone.implode())
    if column.shows == "fragment":
        fragment = cell.str.replace(r"^(tag|site|word):", "")
        fragments = rows.select(fragment.drop_nulls().unique()).to_series().to_list()
        addresses = withdrawn.names["bookmark"].str.to_lowercase()
        found = addresses.str.extract_many(fragments, overlapping=True).explode() if fragments else addresses
        return fragment.is_in(pl.concat([found, withdrawn.names["tag"]]).implode()).fill_null(False)
    tests = (
        fact_key(map(_name, (column, *some))).is_in(withdrawn.facts.implode())
        for size in range(3)
        for some in combinations(others, size)
    )
    return pl.any_horizontal(tests).fill_null(False)


def _name(column: Column) -> tuple[str, pl.Expr]:
    """Return the kind of name that a column holds, and the name."""
    cell = pl.col(column.name)
    name = cell.str.extract(r"(?s)^tag:(.*)") if column.shows == "network" else cell
    return _NAME_KINDS[str(column.shows)], name


def _quotes(text: pl.Expr, withdrawn: Withdrawn) -> pl.Expr:
    """Test whether a text has a withdrawn name or title in it, as whole words."""
    gone = pl.concat([*withdrawn.names.values(), withdrawn.titles["text"]]).to_frame("name")
    phrases = gone.select(_words(pl.col("name")).str.head(_QUOTED_LETTERS)).to_series().to_list()
    return _words(text).str.contains_any(phrases) if phrases else pl.lit(False)


def _words(text: pl.Expr) -> pl.Expr:
    """Put exactly one space before, between and after the words of a text."""
    return (" " + text + " ").str.replace_all(_SEPARATORS, " ")
