"""Shows users by their handles. Tables store the account's id, which stays the same when a handle changes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import polars as pl
import polars.selectors as cs

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views.table_view import TableView
from delicious_assets.views.words import shortened

# A DID within a URL is not matched, so that the link keeps working.
_DID = r"(?<![/=])did:(?:plc:[a-z0-9]+|web:[a-z0-9.-]*[a-z0-9])"
# Sentences put names in curly quotes. A shorter id, such as 2021, is too often a tag as well.
_ID_IN_TEXT = re.compile(rf"{_DID}|(?<=“)[\w-]{{5,}}(?=”)")
_SAFE_IN_MARKUP = re.compile(r"[\w.@-]+")
# Any other id could be a bookmark's or a tag's too, so it is replaced only in columns that hold users.
_USER_COLUMNS = {
    *("user_id", "users", "user_a", "user_b", "fan_id", "other_id", "candidate_id", "first_users", "flag"),
    *("User", "Users", "Members", "Members, in order", "First users"),
}


@dataclass(frozen=True)
class Handles:
    """Translates between users' ids and handles, using the `accounts` table if there is one."""

    accounts: Rows | None

    @classmethod
    def of(cls, study: StudyFolder) -> Self:
        """Return the translator for a study. It changes nothing if `accounts` is not built."""
        return cls(study.rows("accounts") if study.store.intact_manifest("accounts") else None)

    def user(self, name: str) -> str:
        """Return the id of the user who has this handle, or else the name unchanged."""
        if self.accounts is None:
            return name
        wanted = pl.Series([name.removeprefix("@")]).str.to_lowercase()
        place = self._by_handle["handle"].search_sorted(wanted)[0]
        return next(
            (user for handle, user in self._by_handle[place : place + 1].rows() if handle == wanted[0]), name
        )

    @cached_property
    def _by_handle(self) -> pl.DataFrame:
        """Return the sorted (handle in lower case, user_id). A binary search is far quicker than a query."""
        assert self.accounts is not None
        known = sql("SELECT handle, user_id FROM t WHERE handle IS NOT NULL", t=self.accounts).pl()
        return known.with_columns(pl.col("handle").str.to_lowercase()).sort("handle", "user_id")

    def names(self, users: Iterable[str]) -> list[str]:
        """Return each user's handle, or their id if they have none."""
        handles = self._handles(users := list(users))
        return [handles.get(user, user) for user in users]

    def in_text(self, text: str) -> str:
        """Replace each Bluesky DID outside a URL, and each id in curly quotes, with its handle."""
        found = self._handles(_ID_IN_TEXT.findall(text))
        # The text may already be HTML.
        handles = {user: handle for user, handle in found.items() if _SAFE_IN_MARKUP.fullmatch(handle)}
        return _ID_IN_TEXT.sub(lambda user: handles.get(user[0], user[0]), text) if handles else text

    def in_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Replace ids with handles in a frame's columns of users, and DIDs in any column."""
        if self.accounts is None:
            return rows
        dids = self._handles(re.findall(_DID, rows.write_json()))
        for column in rows.select(cs.string() | cs.by_dtype(pl.List(pl.String))):
            is_list = column.dtype == pl.List
            items = column.explode(empty_as_null=False) if is_list else column
            if handles := self._handles(items.drop_nulls()) if column.name in _USER_COLUMNS else dids:
                shown = (
                    column.list.eval(pl.element().replace(handles)) if is_list else column.replace(handles)
                )
                rows = rows.with_columns(shown)
        return rows

    def in_view(self, view: TableView) -> TableView:
        """Replace ids with handles in the text of a view's columns of users. Its links keep the ids."""
        columns = list(view.columns)
        for position, column in enumerate(columns):
            if column.name in _USER_COLUMNS and column.kind != "number":
                handles = self._handles(value.text for cell in column.cells for value in cell)
                cells = [
                    [replace(value, text=shortened(handles.get(value.text, value.text))) for value in cell]
                    for cell in column.cells
                ]
                columns[position] = replace(column, cells=cells)
        return replace(view, columns=columns)

    def _handles(self, users: Iterable[str]) -> dict[str, str]:
        """Map those of the users who have a handle to that handle."""
        if self.accounts is None or not (wanted := set(users)):
            return {}
        found = sql(
            "SELECT user_id, handle FROM accounts SEMI JOIN wanted USING (user_id) WHERE handle IS NOT NULL",
            accounts=self.accounts,
            wanted=pl.DataFrame({"user_id": list(wanted)}),
        )
        return dict(found.pl().rows())
