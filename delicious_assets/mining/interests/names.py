"""Bookmarks and tags by number. Their names take many times the room, and stay on disk."""

import polars as pl

from delicious_assets.compute.engine import Rows, row_count, spill, sql


class Names:
    """Rows with a `name`, a `code` from 0, and perhaps a `title`."""

    def __init__(self, rows: Rows) -> None:
        self._rows = spill(rows)
        self._count = row_count(self._rows)

    def __len__(self) -> int:
        return self._count

    def of(self, codes: pl.Series) -> pl.DataFrame:
        """A row for each code, of nulls for -1."""
        wanted = codes.cast(pl.Int32).to_frame("code")
        found = sql("FROM t SEMI JOIN wanted USING (code)", t=self._rows, wanted=wanted.unique()).pl()
        return wanted.join(found, "code", how="left", maintain_order="left")
