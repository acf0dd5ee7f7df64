"""Assign a role, such as user or time, to each column of a table.

The settings decide first, then the table's layout, and then the column's name.
"""

import re
from dataclasses import dataclass, replace
from typing import Self, cast

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.sources.records import FILE_NAME, Kind
from delicious_assets.sources.tables import values
from delicious_assets.sources.tables.delimited import Cells
from delicious_assets.sources.tables.layouts import Layout, is_nested
from delicious_assets.sources.tables.roles import (
    detect_kind,
    find_roles,
    free_columns,
    is_among,
    named_columns,
    named_roles,
    normalize_name,
    numbered_tags,
)
from delicious_assets.sources.tables.table import SourceTable

AUTHOR_NAMES = "author/creator"
_HANDLES = "screenname/userscreenname/username/userusername/handle/authorusername/authorhandle"
_TIME_ROLES = "time date zone"
_ROLES_BY_KIND = {
    "posts": f"user server bookmark message repost reply mentions site media tags tag text title "
    f"{_TIME_ROLES} private shared visibility private_tags unwanted url month calendar",
    "follows": f"user fan followed {_TIME_ROLES} weight direction directed",
    "titles": "bookmark title url",
    "accounts": "user handle fans whole",
}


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

    @classmethod
    def assign(cls, table: SourceTable, layout: Layout) -> Self | None:
        """Assign roles to a table's columns.

        Return None if it holds no posts, follows, titles or accounts.
        """
        names, settings = table.names, table.settings
        found, named = find_roles(names, settings), named_roles(names, settings)
        free = free_columns(names, settings)
        roles: dict[str, list[int | None]] = {role: [position] for role, position in found.items()}
        if "tag" not in named and found.get("tag") in numbered_tags(names):
            roles["tag"] = [position for position in numbered_tags(names) if position in free.values()]
        for role in layout.roles:
            # `author.id` and `author_id` are two columns.
            exact = {
                names[position]: position
                for position in range(len(names))
                if normalize_name(names[position]) in free
            }
            positions = [exact.get(name, free.get(normalize_name(name))) for name in layout.columns(role)]
            is_named = role in named or (role == "tags" and "tag" in named)
            if any(position is not None for position in positions) and not is_named:
                roles[role] = positions
                roles.pop("tag" if role == "tags" else "", None)
        first = {
            role: next(position for position in positions if position is not None)
            for role, positions in roles.items()
        }
        kind = layout.kind or detect_kind(names, first)
        # Numbers that were given for a wider table are not meant for this one.
        numbers = [name for name in named_columns(settings).values() if name.isdigit()]
        if kind is None or (
            kind == "posts" and names[0] == "1" and len(named) < min(len(numbers), len(names))
        ):
            return None
        if "date" in free and "time" in first and normalize_name(names[first["time"]]) == "time":
            roles["date"] = [free["date"]]
        if kind == "follows" and "3" in free and "weight" not in roles and free["3"] not in first.values():
            roles["weight"] = [free["3"]]  # The third column of an edge list is its weight.
        if layout.is_ours:
            ours = {"url": "url", "month": "month", "calendar": "timezone"}
            roles |= {role: [free[name]] for role, name in ours.items() if name in free}
        kept = {role: positions for role, positions in roles.items() if role in _ROLES_BY_KIND[kind].split()}
        columns = cls(table, layout, cast(Kind, kind), kept, frozenset(named))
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
            "message": layout.is_personal or layout.is_verbatim,
            **dict.fromkeys(["text", "reply", "site", "media"], layout.is_personal or layout.is_verbatim),
            "server": "user" not in roles,
            "zone": layout.is_ours or "time" not in roles or "utc" in self.name("time").lower(),
        }
        return [role for role, is_wrong in wrong.items() if is_wrong and role not in self.named]

    def without(self, *roles: str) -> Self:
        """Return a copy without the given roles."""
        return replace(
            self, roles={role: positions for role, positions in self.roles.items() if role not in roles}
        )

    def with_handle(self) -> Self:
        """Return a copy that gives screen names the role `handle`, so that pseudonyms can hide them."""
        names = self.table.names
        found = [position for position, name in enumerate(names) if is_among(name, _HANDLES)]
        if self.kind != "posts" or not found:
            return self
        return replace(self, roles=self.roles | {"handle": [*found]})

    def is_guessed(self, role: str) -> bool:
        """Tell whether a role came from its column's name alone, not from the settings or the layout."""
        return role in self.roles and role not in self.named and role not in self.layout.roles

    def position(self, role: str) -> int:
        """Return the position of a role's first column."""
        return next(position for position in self.roles[role] if position is not None)

    def name(self, role: str) -> str:
        """Return the name of a role's first column."""
        return self.table.names[self.position(role)]

    def template(self, role: str) -> str:
        """Return the layout's SQL template for a role, or "" if it has none or did not assign the role."""
        is_filled = role in self.layout.roles and role not in self.named
        if not is_filled or len(self.roles[role]) != len(self.layout.columns(role)):
            return ""
        return self.layout.roles[role].partition(" => ")[2]

    @property
    def needs_owner(self) -> bool:
        """Tell whether posts may take their user from the file's owner instead of a column."""
        return self.kind == "posts" and ("user" not in self.roles or "$owner" in self.template("user"))

    def used_positions(self) -> set[int]:
        """Return the positions of all columns that have a role."""
        return {position for given in self.roles.values() for position in given if position is not None}

    def unused_positions(self) -> list[int]:
        """Return the positions of named columns that have no role, and no nested field with a role."""
        used = self.used_positions()
        names = self.table.names
        used_parents = {names[position].partition(".")[0] for position in used}
        return [
            position
            for position, name in enumerate(names)
            if name.strip() and position not in used and name not in used_parents
        ]

    def unknown_positions(self) -> list[int]:
        """Return the positions of the unused columns that `columns.ignore` does not list."""
        ignored = set(map(normalize_name, self.table.settings.ignore))
        return [
            position
            for position in self.unused_positions()
            if normalize_name(self.table.names[position]) not in ignored
        ]

    def names_by_role(self) -> dict[str, str]:
        """Map each role to the names of its columns, for the source's summary."""
        names = self.table.names
        found = {
            role: " + ".join(names[position] for position in positions if position is not None)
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
        table, layout, types = self.table, self.layout, cells.rows.types()
        # JSON and Parquet have a null of their own, so there `NA` is a name.
        is_literal = is_nested(table.saved_as) or layout.is_verbatim

        def cell(role: str, position: int | None) -> str:
            """Return SQL for one of a role's columns, as text unless it is a typed time or a list of tags."""
            if position is None:
                return "NULL::VARCHAR"
            name, is_list = f"c{position}", types[f"c{position}"].endswith("]")
            keeps_type = ("tag" in role) if is_list else (role == "time" and types[name] != "VARCHAR")
            if keeps_type and len(self.roles[role]) == 1:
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
            if template := self.template(role):
                arguments = {
                    "owner": literal(table.file.owner),
                    **{str(n): one for n, one in enumerate(inputs, 1)},
                }
                return re.sub(r"\$(\d|owner)", lambda found: f"({arguments[found[1]]})", template)
            if role == "tag" and len(inputs) > 1:
                return f"[{', '.join(inputs)}]"
            return inputs[0] if len(inputs) == 1 else f"coalesce({', '.join(inputs)})"

        select = ", ".join(f'{value(role)} AS "{role}"' for role in self.roles)
        return sql(f"SELECT NULL::BIGINT AS row, fault, {select} FROM cells", cells=cells.rows)
