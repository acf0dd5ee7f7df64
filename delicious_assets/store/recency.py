"""Tells how recent each table is. The live tables may be ahead of the others."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache

from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.manifest import Manifest


class Recency:
    """Answers questions about tables' ages from their manifests. Files not yet read do not count."""

    def __init__(self, manifest: Callable[[str], Manifest | None]) -> None:
        self._manifest = cache(manifest)
        self.is_behind = cache(self._is_behind)

    def as_of(self, table: str) -> datetime | None:
        """Return the time up to which a table holds all that was read, or None if it is unknown."""
        names = [table] if self.is_behind(table) else [table, "posts"]
        stored = filter(None, map(self._manifest, names))
        return max(filter(None, (manifest.as_of for manifest in stored)), default=None)

    def oldest(self, tables: Iterable[str]) -> datetime | None:
        """Return the earliest `as_of` of some tables."""
        return min(filter(None, map(self.as_of, tables)), default=None)

    def describe_age(self, tables: Iterable[str]) -> str:
        """Say how old the least recent of some tables is, or return "" if that is unknown."""
        built = [table for table in tables if self._manifest(table)]
        behind = list(filter(self.is_behind, built))
        time = self.oldest(behind or built)
        said = [f"Data read at {time:%Y-%m-%d %H:%M} UTC."] if time else []
        return " ".join(said + ["Newer data wait for a whole run."] * bool(behind))

    def _is_behind(self, table: str) -> bool:
        """Return whether any table between the posts and this one has changed since it was used."""
        if table in ("posts", "messages") or not (stored := self._manifest(table)):
            return False
        if stored.is_redacted:
            return True
        for name in {name for part in stored.parts.values() for name in part.inputs} & CATALOGUE.keys():
            if source := self._manifest(name):
                then = {key: part.inputs.get(name) for key, part in stored.parts.items()}
                now = dict.fromkeys(stored.parts, source.digest)
                if CATALOGUE[name].is_monthly and CATALOGUE[table].is_monthly:
                    now = dict.fromkeys(now, "") | {key: part.digest for key, part in source.parts.items()}
                if then != now or self.is_behind(name):
                    return True
        return False
