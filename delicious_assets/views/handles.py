"""Bluesky's users as people know them. Tables keep the DID, which stays when a handle changes."""

import re
from dataclasses import dataclass
from typing import Self

import polars as pl
import polars.selectors as cs

from delicious_assets.compute.engine import Rows, literal, sql
from delicious_assets.study.folder import StudyFolder

# Not within an address, which must go on working.
_DID = re.compile(r"(?<![/=])did:(?:plc:[a-z2-7]{24}|web:[a-z0-9.-]*[a-z0-9])")


@dataclass(frozen=True)
class Handles:
    accounts: Rows | None

    @classmethod
    def of(cls, study: StudyFolder) -> Self:
        return cls(study.rows("accounts") if study.store.whole("accounts") else None)

    def user(self, name: str) -> str:
        """The id of whoever has this handle, or else the name itself."""
        if self.accounts is None:
            return name
        text = f"SELECT min(user_id) FROM t WHERE handle = {literal(name.removeprefix('@').lower())}"
        return str(sql(text, t=self.accounts).value() or name)

    def in_text(self, text: str) -> str:
        handles = self._found_in(text)
        return _DID.sub(lambda did: handles.get(did[0], did[0]), text) if handles else text

    def in_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Whole cells and the items of lists."""
        handles = self._found_in(rows.write_json())
        lists = cs.by_dtype(pl.List(pl.String)).as_expr().list.eval(pl.element().replace(handles))
        return rows.with_columns(cs.string().replace(handles), lists) if handles else rows

    def _found_in(self, text: str) -> dict[str, str]:
        if self.accounts is None or not (dids := set(_DID.findall(text))):
            return {}
        # Only what a handle can be, which is safe in any markup.
        found = sql(
            """SELECT user_id, handle FROM accounts SEMI JOIN dids USING (user_id)
               WHERE regexp_full_match(handle, '[a-z0-9.-]+')""",
            accounts=self.accounts,
            dids=pl.DataFrame({"user_id": list(dids)}),
        )
        return dict(found.pl().rows())
