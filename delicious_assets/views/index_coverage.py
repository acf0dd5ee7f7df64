"""Tells which months an index still holds, so that pages can read the other months from the data itself.

Only a whole run sorts the posts into indexes, while a live run changes a month or two of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.store.manifest import Manifest
from delicious_assets.store.tables import Store


@dataclass(frozen=True)
class IndexCoverage:
    """An index's stored rows, and the months in which the data have changed since it was built."""

    store: Store
    manifests: Mapping[str, Manifest]
    stored: Query | None = None
    """The index's rows, or None if it is not built."""
    built_from: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The index's `Manifest.input_months`."""

    @cached_property
    def changed_months(self) -> set[str]:
        """Return the months that were added, changed or removed since the index was built."""
        return {
            month
            for table, then in self.built_from.items()
            for month, _ in then.items() ^ self._digests(table).items()
        }

    @property
    def is_complete(self) -> bool:
        """Tell whether the index holds every month as it now stands."""
        return bool(self.built_from) and not self.changed_months

    def uncovered(self, table: str) -> Query:
        """Return the rows of a monthly table in the months that the index does not hold as they now stand."""
        parts = self.manifests[table].parts if table in self.manifests else {}
        months = parts.keys() & self.changed_months if self.built_from else parts.keys()
        return self.store.scan(table, {month: parts[month] for month in months})

    def complete(self, rest: Query) -> Query:
        """Return the index's rows for the months that it holds, and `rest`, which has those of the others."""
        if self.stored is None or not self.built_from:
            return rest
        if self.is_complete:
            return self.stored
        changed = ", ".join(map(literal, sorted(self.changed_months)))
        return sql(
            f"FROM stored WHERE month NOT IN ({changed}) UNION ALL BY NAME FROM rest",
            stored=self.stored,
            rest=rest,
        )

    def _digests(self, table: str) -> dict[str, str]:
        """Return the present digest of each month of a table."""
        return self.manifests[table].part_digests if table in self.manifests else {}
