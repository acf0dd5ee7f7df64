"""The role of each column of a table: as the settings name it, else as its layout does, else by its name."""

import re
from dataclasses import dataclass, replace
from typing import Self, cast

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.sources.records import FILE_NAME, Kind
from delicious_assets.sources.tables import values
from delicious_assets.sources.tables.delimited import Cells
from delicious_assets.sources.tables.layouts import Layout, is_nested
from delicious_assets.sources.tables.roles import (
    find_roles,
    free_columns,
    is_among,
    kind_of,
    named_columns,
    named_roles,
    numbered_tags,
    plain,
)
from delicious_assets.sources.tables.table import SourceTable

WRITERS = "author/creator"
_HANDLES = "screenname/userscreenname/username/userusername/handle/authorusername/authorhandle"
_WHEN = "time date zone"
_ROLES = {
    "posts": f"user server bookmark message repost tags tag text title {_WHEN} private shared visibility "
    "private_tags unwanted url month calendar",
    "follows": f"user fan followed {_WHEN} weight direction directed",
    "titles": "bookmark title url",
    "accounts": "user handle fans whole",
}


@dataclass(frozen=True)
class Columns:
    table: SourceTable
    layout: Layout
    kind: Kind
    roles: dict[str, list[int | None]]
    """The positions of each role's columns. None stands for one that the layout has and the table lacks."""
    named: frozenset[str]
    """The roles that the settings fill."""

    @classmethod
    def of(cls, table: SourceTable, layout: Layout) -> Self | None:
        names, settings = table.names, table.settings
        found, named = find_roles(names, settings), named_roles(names, settings)
        free = free_columns(names, settings)
        roles: dict[str, list[int | None]] = {role: [at] for role, at in found.items()}
        if "tag" not in named and found.get("tag") in numbered_tags(names):
            roles["tag"] = [at for at in numbered_tags(names) if at in free.values()]
        for role in layout.roles:
            # `author.id` and `author_id` are two columns.
            exact = {names[at]: at for at in range(len(names)) if plain(names[at]) in free}
            given = [exact.get(name, free.get(plain(name))) for name in layout.columns(role)]
            is_named = role in named or (role == "tags" and "tag" in named)
            if any(at is not None for at in given) and not is_named:
                roles[role] = given
                roles.pop("tag" if role == "tags" else "", None)
        first = {role: next(at for at in given if at is not None) for role, given in roles.items()}
        kind = layout.kind or kind_of(names, first)
        # Numbers that were given for a wider table are not meant for this one.
        numbers = [name for name in named_columns(settings).values() if name.isdigit()]
        if kind is None or (
            kind == "posts" and names[0] == "1" and len(named) < min(len(numbers), len(names))
        ):
            return None
        if "date" in free and "time" in first and plain(names[first["time"]]) == "time":
            roles["date"] = [free["date"]]
        if kind == "follows" and "3" in free and "weight" not in roles and free["3"] not in first.values():
            roles["weight"] = [free["3"]]  # As in any edge list.
        if layout.is_ours:
            ours = {"url": "url", "month": "month", "calendar": "timezone"}
            roles |= {role: [free[name]] for role, name in ours.items() if name in free}
        kept = {role: given for role, given in roles.items() if role in _ROLES[kind].split()}
        columns = cls(table, layout, cast(Kind, kind), kept, frozenset(named))
        return columns.without(*columns._needless())

    def _needless(self) -> list[str]:
        """The roles whose columns have the right name and the wrong meaning here."""
        roles, layout = self.roles, self.layout
        is_writer = "user" in roles and "user" not in layout.roles and is_among(self.name("user"), WRITERS)
        has_owner = layout.is_personal or bool(self.table.settings.user_name)
        wrong = {
            "user": (is_writer and has_owner and self.kind == "posts") or roles.keys() >= {"fan", "followed"},
            "message": layout.is_personal or layout.is_verbatim,
            "text": layout.is_personal or "message" not in roles or bool(roles.keys() & {"tag", "tags"}),
            "server": "user" not in roles,
            "zone": layout.is_ours or "time" not in roles or "utc" in self.name("time").lower(),
        }
        return [role for role, is_wrong in wrong.items() if is_wrong and role not in self.named]

    def without(self, *roles: str) -> Self:
        return replace(self, roles={role: given for role, given in self.roles.items() if role not in roles})

    def with_handle(self) -> Self:
        """Add the column of handles that stands beside the users' ids, since pseudonyms must hide both."""
        names = self.table.names
        found = [at for at, name in enumerate(names) if is_among(name, _HANDLES)]
        if self.kind != "posts" or not found:
            return self
        return replace(self, roles=self.roles | {"handle": [*found]})

    def is_guessed(self, role: str) -> bool:
        """Whether only the name of its column speaks for a role."""
        return role in self.roles and role not in self.named and role not in self.layout.roles

    def at(self, role: str) -> int:
        return next(at for at in self.roles[role] if at is not None)

    def name(self, role: str) -> str:
        return self.table.names[self.at(role)]

    def template(self, role: str) -> str:
        """The layout's SQL for a role, if the layout filled it."""
        is_filled = role in self.layout.roles and role not in self.named
        if not is_filled or len(self.roles[role]) != len(self.layout.columns(role)):
            return ""
        return self.layout.roles[role].partition(" => ")[2]

    @property
    def needs_owner(self) -> bool:
        return self.kind == "posts" and ("user" not in self.roles or "$owner" in self.template("user"))

    def positions(self) -> set[int]:
        return {at for given in self.roles.values() for at in given if at is not None}

    def unused(self) -> list[int]:
        used = self.positions()
        names = self.table.names
        opened = {names[at].partition(".")[0] for at in used}
        return [at for at, name in enumerate(names) if name.strip() and at not in used and name not in opened]

    def unknown(self) -> list[int]:
        """The unused columns that the settings do not pass over."""
        ignored = set(map(plain, self.table.settings.ignore))
        return [at for at in self.unused() if plain(self.table.names[at]) not in ignored]

    def described(self) -> dict[str, str]:
        names = self.table.names
        found = {
            role: " + ".join(names[at] for at in given if at is not None)
            for role, given in self.roles.items()
        }
        if self.kind == "follows":
            return {
                ({"fan", "followed"} - found.keys()).pop() if r == "user" else r: n for r, n in found.items()
            }
        owner = "(columns.user_name)" if self.table.settings.user_name else FILE_NAME
        return {"user": owner} | found if self.kind == "posts" else found

    def by_role(self, cells: Cells) -> Query:
        """The cells under the names of their roles, and null where they have no value."""
        table, layout, types = self.table, self.layout, cells.rows.types()
        # JSON and Parquet have a null of their own, so there `NA` is a name.
        is_literal = is_nested(table.saved_as) or layout.is_verbatim

        def cell(role: str, at: int | None) -> str:
            if at is None:
                return "NULL::VARCHAR"
            name, is_list = f"c{at}", types[f"c{at}"].endswith("]")
            keeps_type = ("tag" in role) if is_list else (role == "time" and types[name] != "VARCHAR")
            if keeps_type and len(self.roles[role]) == 1:
                return f"{name}::VARCHAR[]" if is_list else name
            text = f"to_json({name})::VARCHAR" if is_list else f"{name}::VARCHAR"
            if layout.is_ours and table.saved_as != "Parquet":
                text = values.unguarded(text)
            # For privacy, no value is a mark that is not understood.
            keeps_words = role in ("shared", "visibility") or (is_literal and role != "time")
            return text if keeps_words else values.present(text, table.settings.no_value)

        def value(role: str) -> str:
            given = [cell(role, at) for at in self.roles[role]]
            if template := self.template(role):
                known = {
                    "owner": literal(table.file.owner),
                    **{str(n): one for n, one in enumerate(given, 1)},
                }
                return re.sub(r"\$(\d|owner)", lambda found: f"({known[found[1]]})", template)
            if role == "tag" and len(given) > 1:
                return f"[{', '.join(given)}]"
            return given[0] if len(given) == 1 else f"coalesce({', '.join(given)})"

        select = ", ".join(f'{value(role)} AS "{role}"' for role in self.roles)
        return sql(f"SELECT NULL::BIGINT AS row, fault, {select} FROM cells", cells=cells.rows)
