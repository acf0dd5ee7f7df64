"""Provides what the classes that suggest bookmarks and people on request have in common."""

from collections.abc import Callable
from threading import RLock
from typing import Any, TypeVar

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.errors import InputError
from delicious_assets.settings.model import Settings

T = TypeVar("T")


class UserSuggester:
    """Reads one user's rows from a built study, and loads each model once for all threads.

    `table` is that of a `Snapshot`, whose `posts_by_user` includes the posts that live runs have added.
    """

    def __init__(self, table: Callable[[str], Query], settings: Settings) -> None:
        self._read_table, self._settings = table, settings
        self._loaded: dict[str, Any] = {}
        self._lock = RLock()

    def _once(self, key: str, load: Callable[[], T]) -> T:
        """Return what `load` gave when it was first called under this key."""
        if key not in self._loaded:
            with self._lock:
                if key not in self._loaded:
                    self._loaded[key] = load()
        value: T = self._loaded[key]
        return value

    def _table(self, name: str) -> Query:
        """Return a table as it was when first read, so that it agrees with a model that was loaded then."""
        return self._once(f"table {name}", lambda: self._read_table(name))

    def _stored_rows(self, name: str, user: str, top: int) -> pl.DataFrame:
        """Return a user's `top` rows of a table of suggestions, best first."""
        if top < 1:
            raise InputError(f"top must be at least 1, not {top}.")
        return sql(f"FROM t WHERE user_id = {literal(user)}", t=self._table(name)).pl().sort("rank").head(top)

    def _posts(self, user: str, *columns: str) -> pl.DataFrame:
        """Return `bookmark` and the SQL `columns` of a user's posts, with those since the last whole run."""
        text = f"SELECT {', '.join(['bookmark', *columns])} FROM t WHERE user_id = {literal(user)}"
        return sql(text, t=self._table("posts_by_user")).pl()
