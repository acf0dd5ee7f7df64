"""Assign a role, such as user or time, to each column of a table.

The settings decide first, then the table's layout, and then the column's name and cells.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.sources.formats.guessing import guess_roles
from delicious_assets.sources.records import FILE_NAME, Kind
from delicious_assets.sources.tables import values
from delicious_assets.sources.tables.delimited import Cells
from delicious_assets.sources.tables.layouts import Layout, is_nested
from delicious_assets.sources.tables.names import is_among, normalize_name
from delicious_assets.sources.tables.roles import (
    HANDLE,
    detect_kind,
    free_positions,
    means,
    named_columns,
    named_roles,
    suggested_roles,
)
from delicious_assets.sources.tables.table import SourceTable

AUTHOR_NAMES = "author/creator"
_TIME_ROLES = "time date zone"
_OF_MESSAGES = "message text reply mentions site media"
_ROLES_BY_KIND = {
    "posts": f"user handle server bookmark repost {_OF_MESSAGES} tags tag title {_TIME_ROLES} private shared "
    "visibility chat_type private_tags unwanted url month calendar",
    "follows": f"user fan followed {_TIME_ROLES} weight direction directed unwanted",
    "titles": "bookmark title url",
    "accounts": "user handle fans whole",
}
_FLAGS = ("private", "chat_type")
"""Each column of these roles counts by itself, so their cells are given as a list."""


@dataclass(frozen=True)
class Columns:
    """This records which columns of a table fill each role, and what kind of rows the table holds."""

    table: SourceTable
    layout: Layout
    kind: Kind
    roles: dict[str, list[int | None]]
    """This maps a role to its columns' positions.

    None is a column that the layout has and the table lacks.
    """
    named: frozenset[str]
    """These roles were assigned by the settings."""
    templates: Mapping[str, str]
    """This maps a role to SQL that makes its value from its columns, which it calls $1, $2 and so on."""
    rivals: Mapping[str, int]
    """This maps a guessed role to a column that suits it as well, but has other values."""

    @classmethod
    def assign(cls, table: SourceTable, layout: Layout, kind: str | None = None) -> Self | None:
        """Assign roles to a table's columns.

        Return None if no `kind` is given and it holds no posts, follows, titles or accounts.
        """
        names, settings = table.names, table.settings
        named = named_roles(names, settings)
        free = {normalize_name(names[at]): at for at in reversed(free_positions(names, settings))}
        listed = _listed_by_layout(table, layout, named)
        absent = [role for role in layout.roles if not layout.roles[role]]
        absent += _OF_MESSAGES.split() * (layout.is_personal or layout.is_verbatim)
        given: dict[str, list[int | None]] = {**listed, **{role: [at] for role, at in named.items()}}
        choice = guess_roles(table, given, [role for role in absent if role not in named])
        roles = choice.roles
        kind = kind or layout.kind or detect_kind(names, roles)
        kind = kind or ("posts" if "message" in named and "time" in roles else None)
        # Numbers that were given for a wider table are not meant for this one.
        numbers = [name for name in named_columns(settings).values() if name.isdigit()]
        if kind is None or (
            kind == "posts" and names[0] == "1" and len(named) < min(len(numbers), len(names))
        ):
            return None
        if kind == "follows" and "3" in free and "weight" not in roles and [free["3"]] not in roles.values():
            roles["weight"] = [free["3"]]  # The third column of an edge list is its weight.
        if layout.is_ours:
            ours = {"url": "url", "month": "month", "calendar": "timezone"}
            roles |= {role: [free[name]] for role, name in ours.items() if name in free}
        kept = {role: roles[role] for role in _ROLES_BY_KIND[kind].split() if role in roles}
        templates = choice.templates | {
            role: layout.roles[role].partition(" => ")[2] for role in listed if " => " in layout.roles[role]
        }
        columns = cls(table, layout, cast(Kind, kind), kept, frozenset(named), templates, choice.rivals)
        return columns.without(*columns._misassigned_roles())

    def _misassigned_roles(self) -> list[str]:
        """Return the roles whose columns have a matching name but mean something else in this table."""
        roles, layout = self.roles, self.layout
        is_writer = (
            "user" in roles and "user" not in layout.roles and is_among(self.name("user"), AUTHOR_NAMES)
        )
        has_owner = layout.is_personal or bool(self.table.settings.user_name)
        wrong = {
            "user": (is_writer and has_owner and self.kind == "posts") or roles.keys() >= {"fan", "followed"},
            "server": "user" not in roles,
            "zone": layout.is_ours or "time" not in roles or "utc" in self.name("time").lower(),
        }
        return [role for role, is_wrong in wrong.items() if is_wrong and role not in self.named]

    def without(self, *roles: str) -> Self:
        """Return a copy without the given roles."""
        return replace(
            self, roles={role: positions for role, positions in self.roles.items() if role not in roles}
        )

    def with_every_handle(self) -> Self:
        """Return a copy that gives all screen names the role `handle`, so that pseudonyms can hide them."""
        names = self.table.names
        found = [
            at for at, name in enumerate(names) if "user" in suggested_roles(name) and means(name, HANDLE)
        ]
        if self.kind != "posts" or not found:
            return self
        return replace(
            self, roles=self.roles | {"handle": [*dict.fromkeys([*self.roles.get("handle", ()), *found])]}
        )

    def is_guessed(self, role: str) -> bool:
        """Tell whether a role came from its column's name alone, not from the settings or the layout."""
        return role in self.roles and role not in self.named and role not in self.layout.roles

    def position(self, role: str) -> int:
        """Return the position of a role's first column."""
        return next(position for position in self.roles[role] if position is not None)

    def name(self, role: str) -> str:
        """Return the name of a role's first column."""
        return self.table.names[self.position(role)]

    @property
    def needs_owner(self) -> bool:
        """Tell whether rows may take their user from the file's owner instead of a column."""
        is_template = any("$owner" in self.templates.get(role, "") for role in ("user", "fan"))
        return is_template or (self.kind == "posts" and "user" not in self.roles)

    def used_positions(self) -> set[int]:
        """Return the positions of all columns that have a role."""
        return {position for given in self.roles.values() for position in given if position is not None}

    def unused_positions(self) -> list[int]:
        """Return the positions of named columns that have no role, nor lie in or around one that has."""
        names, used = self.table.names, self.used_positions()
        paths = [f"{names[position]}." for position in used] if is_nested(self.table.saved_as) else []
        return [
            position
            for position, name in enumerate(names)
            if name.strip()
            and position not in used
            and not any(path.startswith(f"{name}.") or name.startswith(path) for path in paths)
        ]

    def unknown_positions(self) -> list[int]:
        """Return the positions of the unused columns that `columns.ignore` does not list."""
        free = set(free_positions(self.table.names, self.table.settings))
        return [position for position in self.unused_positions() if position in free]

    def outermost(self, positions: Sequence[int]) -> list[int]:
        """Return those of the positions whose columns are not fields within another of them."""
        names = {self.table.names[position] for position in positions}
        return [at for at in positions if self.table.names[at].rpartition(".")[0] not in names - {""}]

    def names_by_role(self) -> dict[str, str]:
        """Map each role to the names of its columns, for the source's summary."""
        names = self.table.names
        found = {
            role: " + ".join({names[position]: None for position in positions if position is not None})
            for role, positions in self.roles.items()
        }
        if self.kind == "follows":
            return {
                ({"fan", "followed"} - found.keys()).pop() if role == "user" else role: name
                for role, name in found.items()
            }
        owner = "(columns.user_name)" if self.table.settings.user_name else FILE_NAME
        return {"user": owner} | found if self.kind == "posts" else found

    def select_roles(self, cells: Cells) -> Query:
        """Select one column for each role, named after it, with markers such as `NA` turned into null."""
        table, layout, types = self.table, self.layout, self.table.file.group.types(cells.rows)
        # JSON and Parquet have a null of their own, so there `NA` is a name.
        is_literal = is_nested(table.saved_as) or layout.is_verbatim

        def cell(role: str, position: int | None) -> str:
            """Return SQL for one of a role's columns, as text unless it is a typed time or a list of tags."""
            if position is None:
                return "NULL::VARCHAR"
            name = cells.column(position)
            is_list = types[name].endswith("]")
            keeps_type = ("tag" in role) if is_list else (role == "time" and types[name] != "VARCHAR")
            if keeps_type and len(self.roles[role]) == 1 and not self.templates.get(role):
                return f"{name}::VARCHAR[]" if is_list else name
            text = f"to_json({name})::VARCHAR" if is_list else f"{name}::VARCHAR"
            if layout.is_ours and table.saved_as != "Parquet":
                text = values.unescape_formula(text)
            # In a privacy column, a word such as `NA` must stay, so that the row counts as private.
            keeps_words = role in ("shared", "visibility") or (is_literal and role != "time")
            return text if keeps_words else values.null_if_missing(text, table.settings.no_value)

        def value(role: str) -> str:
            """Return SQL that combines a role's columns: by template, as a list of tags, or by coalescing."""
            inputs = [cell(role, position) for position in self.roles[role]]
            if template := self.templates.get(role):
                arguments = {
                    "owner": literal(table.file.owner),
                    **{str(n): one for n, one in enumerate(inputs, 1)},
                }
                return re.sub(r"\$(\d+|owner)", lambda found: f"({arguments[found[1]]})", template)
            if role in _FLAGS or (role == "tag" and len(inputs) > 1):
                return f"[{', '.join(inputs)}]"
            *first, last = inputs
            filled = [f"nullif({one}, '')" for one in first]
            return f"coalesce({', '.join(filled)}, {last})" if first else last

        select = ", ".join(f'{value(role)} AS "{role}"' for role in self.roles)
        return sql(f"SELECT source_id, row, fault, {select} FROM cells", cells=cells.rows)


def _listed_by_layout(
    table: SourceTable, layout: Layout, named: Collection[str]
) -> dict[str, list[int | None]]:
    """Return the positions of the columns that a layout lists, for the roles that the settings leave open."""
    free = free_positions(table.names, table.settings)
    # `author.id` and `author_id` are two columns.
    exact = {table.names[position]: position for position in free}
    loose = {normalize_name(table.names[position]): position for position in reversed(free)}
    listed = {
        role: [exact.get(name, loose.get(normalize_name(name))) for name in layout.columns(role)]
        for role in layout.roles
        if role not in named and not (role == "tags" and "tag" in named)
    }
    return {role: found for role, found in listed.items() if any(position is not None for position in found)}
