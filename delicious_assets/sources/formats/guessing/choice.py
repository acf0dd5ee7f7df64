"""Choose the column for each role. A name makes a column a candidate, and its first cells decide."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from delicious_assets.sources.tables import contents, roles
from delicious_assets.sources.tables.names import meaning
from delicious_assets.sources.tables.roles import Rank
from delicious_assets.sources.tables.table import SourceTable

Positions = list[int | None]


@dataclass
class Choice:
    """This collects the columns that have been chosen for a table's roles so far."""

    table: SourceTable
    free: list[int]
    """These are the positions of the columns that may still be chosen."""
    roles: dict[str, Positions]
    has_text: bool = False
    templates: dict[str, str] = field(default_factory=dict)
    """This maps a role to SQL that makes its value from its columns, which it calls $1, $2 and so on."""
    rivals: dict[str, int] = field(default_factory=dict)
    """This maps a role to a column that suits it as well as the chosen one does, but has other values."""

    def candidates(self, role: str) -> dict[int, Rank]:
        """Return the free columns whose names suggest a role, best first."""
        found = roles.candidates(self.table.names, self.free).get(role, {})
        return {position: rank for position, rank in found.items() if self.has_text or not rank.needs_text}

    def position(self, role: str) -> int | None:
        """Return the position of a role's first column, or None if it has none."""
        return next((position for position in self.roles.get(role, ()) if position is not None), None)

    def cells(self, role: str) -> list[str]:
        """Return the sample of a role's first column, which is all blank if the role has none."""
        position = self.position(role)
        return [""] * len(self.table.sample[0]) if position is None else self.table.sample[position]

    def key(self, position: int) -> str:
        """Return the `meaning` of a column's name."""
        return meaning(self.table.names[position])

    def means(self, position: int, pattern: str) -> bool:
        """Tell whether a column's name matches a pattern."""
        return roles.means(self.table.names[position], pattern)

    def mostly(self, position: int, *patterns: re.Pattern[str]) -> bool:
        """Tell whether most of a column's values start with a match of one of the patterns."""
        return self.table.fraction(position, lambda cell: any(p.match(cell) for p in patterns)) > 0.5

    def is_plain(self, position: int) -> bool:
        """Tell whether a column holds neither flags nor records."""
        return not self.mostly(position, contents.FLAG, contents.RECORD, contents.RECORDS)

    def gather_numbered(self, role: str) -> None:
        """Make one list of a role's column and its siblings, if they are numbered, as `urls/0` is."""
        first, names = self.position(role), self.table.names
        if first is None or not roles.is_numbered(names[first]):
            return
        found = [at for at in self.free if roles.is_numbered(names[at]) and self.key(at) == self.key(first)]
        items = ", ".join(f"${number}" for number in range(1, len(found) + 1))
        self.roles[role] = [*found]
        self.templates[role] = f"to_json(list_filter([{items}], lambda item: item <> ''))::VARCHAR"

    def note_rival(self, role: str, ranks: Mapping[int, Rank]) -> None:
        """Record a column whose name suits a role as well as the chosen one's, and whose values differ."""
        chosen = self.position(role)
        for position, rank in ranks.items() if chosen in ranks else ():
            best = ranks[chosen or 0]
            pairs = zip(self.cells(role), self.table.sample[position], strict=True)
            is_equal = rank.tier == best.tier and rank.group != best.group
            if is_equal and position not in self.roles[role] and any(b and a != b for a, b in pairs):
                self.rivals.setdefault(role, position)
