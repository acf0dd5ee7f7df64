"""Turns codes of bookmarks and tags back into names, which are large and so stay on disk."""

import polars as pl

from delicious_assets.compute.engine import Rows, row_count, spill, sql


class NameTable:
    """A table on disk with a `name`, a `code` from 0, and perhaps a `title`."""

    def __init__(self, rows: Rows) -> None:
        self._rows = spill(rows)
        self._count = row_count(self._rows)

    def __len__(self) -> int:
        return self._count

    def look_up(self, codes: pl.Series) -> pl.DataFrame:
        """Return the table's row for each code, in the same order. The code -1 gets nulls."""
        wanted = codes.cast(pl.Int32).to_frame("code")
        found = sql("FROM t SEMI JOIN wanted USING (code)", t=self._rows, wanted=wanted.unique()).pl()
        return wanted.join(found, "code", how="left", maintain_order="left")
