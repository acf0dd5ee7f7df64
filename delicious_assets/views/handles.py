"""Shows Bluesky users by their handles. Tables store the DID, which stays the same when a handle changes."""

import re
from dataclasses import dataclass
from typing import Self

import polars as pl
import polars.selectors as cs

from delicious_assets.compute.engine import Rows, literal, sql
from delicious_assets.study.folder import StudyFolder

# A DID within a URL is not matched, so that the link keeps working.
_DID = re.compile(r"(?<![/=])did:(?:plc:[a-z0-9]+|web:[a-z0-9.-]*[a-z0-9])")


@dataclass(frozen=True)
class Handles:
    """Translates between Bluesky DIDs and handles, using the `accounts` table if there is one."""

    accounts: Rows | None

    @classmethod
    def of(cls, study: StudyFolder) -> Self:
        """Return the translator for a study. It changes nothing if `accounts` is not built."""
        return cls(study.rows("accounts") if study.store.intact_manifest("accounts") else None)

    def user(self, name: str) -> str:
        """Return the id of the user who has this handle, or else the name unchanged."""
        if self.accounts is None:
            return name
        text = f"SELECT min(user_id) FROM t WHERE handle = {literal(name.removeprefix('@').lower())}"
        return str(sql(text, t=self.accounts).value() or name)

    def in_text(self, text: str) -> str:
        """Replace each DID in a text with its handle, except within URLs."""
        handles = self._handles_by_did(text)
        return _DID.sub(lambda did: handles.get(did[0], did[0]), text) if handles else text

    def in_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Replace DIDs with handles in a frame, where a whole cell or list item is a DID."""
        handles = self._handles_by_did(rows.write_json())
        lists = cs.by_dtype(pl.List(pl.String)).as_expr().list.eval(pl.element().replace(handles))
        return rows.with_columns(cs.string().replace(handles), lists) if handles else rows

    def _handles_by_did(self, text: str) -> dict[str, str]:
        """Find the DIDs in a text, and map each that has a valid handle to that handle."""
        if self.accounts is None or not (dids := set(_DID.findall(text))):
            return {}
        # Only well-formed handles are used, because their characters are safe in any markup.
        found = sql(
            """SELECT user_id, handle FROM accounts SEMI JOIN dids USING (user_id)
               WHERE regexp_full_match(handle, '[a-z0-9.-]+')""",
            accounts=self.accounts,
            dids=pl.DataFrame({"user_id": list(dids)}),
        )
        return dict(found.pl().rows())
