"""The record of one stored table: its files, and what they were made from."""

from typing import Any

from pydantic import BaseModel

from delicious_assets.store.files import fingerprint

WHOLE = "all"
"""The name of an unpartitioned table's only part."""


class Part(BaseModel):
    """One month of a table, or all of it."""

    rows: int = 0
    digest: str = ""
    """Of the rows, in any order: Parquet's bytes differ between equal tables."""
    file: str | None = None
    file_hash: str = ""
    inputs: dict[str, str] = {}


class Verdict(BaseModel):
    """How one check went."""

    table: str
    check: str
    is_blocking: bool
    offenders: list[dict[str, str]]
    """The first few rows at fault. Empty if the check passed."""

    def __str__(self) -> str:
        return f"{self.table}:{self.check}"


class Manifest(BaseModel):
    code: str
    settings: dict[str, Any]
    parts: dict[str, Part]
    note: str | None = None
    verdicts: list[Verdict] = []
    side_files: dict[str, str] = {}
    """Hashes of what was written beside the table, by path within the study."""

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts.values())

    @property
    def digest(self) -> str:
        return fingerprint({name: part.digest for name, part in self.parts.items() if part.rows}, self.note)
