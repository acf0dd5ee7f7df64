"""Describes a stored table: its files, and what they were made from."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from delicious_assets.store.files import fingerprint

WHOLE = "all"
"""The name of an unpartitioned table's only part."""


class Partition(BaseModel):
    """One month of a table, or the whole of a table that is not monthly."""

    rows: int = 0
    digest: str = ""
    """Of the rows, in any order: Parquet's bytes differ between equal tables."""
    file: str | None = None
    file_hash: str = ""
    inputs: dict[str, str] = {}
    is_redacted: bool = False
    """Whether withdrawn posts were removed from it after it was computed. It is then out of date."""


class CheckResult(BaseModel):
    """The result of one check on one table."""

    table: str
    check: str
    is_blocking: bool
    offenders: list[dict[str, str]]
    """The first few rows at fault. Empty if the check passed."""
    total: int | None = None
    """The number of all rows at fault, where they were counted."""

    def __str__(self) -> str:
        return f"{self.table}:{self.check}"


class StudyState(BaseModel):
    """What a whole run began from, so that automation can tell how far the study has moved on."""

    recipe: str
    """A hash of the settings and of the code."""
    data: str
    """A hash of the posts, messages, follows, accounts and titles."""
    rows: dict[str, int]
    """The number of rows in each of those tables."""


class Manifest(BaseModel):
    """The record of one stored table: its parts, its checks, and the code and settings that made it."""

    model_config = ConfigDict(serialize_by_alias=True)

    code: str
    settings: dict[str, Any]
    parts: dict[str, Partition]
    input_months: dict[str, dict[str, str]] = {}
    """For a table that is not monthly, the digest of each month of the monthly data that it was made from."""
    note: str | None = None
    checks: list[CheckResult] = Field(default=[], alias="verdicts")
    side_files: dict[str, str] = {}
    """Hashes of what was written beside the table, by path within the study."""
    cache_entries: list[str] = []
    """The cache entries that its step used, which clean-up keeps for the step's next run."""
    built_at: datetime | None = None
    """When it was last computed. Unknown for a table of the first release."""
    as_of: datetime | None = None
    """When the sources that it was made from were read."""
    study_state: StudyState | None = None
    """Only the report has it, as the last table of a whole run."""

    @property
    def rows(self) -> int:
        """The number of rows in all parts."""
        return sum(part.rows for part in self.parts.values())

    @property
    def is_redacted(self) -> bool:
        """Whether withdrawn posts were removed from any part after it was computed."""
        return any(part.is_redacted for part in self.parts.values())

    @property
    def part_digests(self) -> dict[str, str]:
        """The digest of each part that has rows."""
        return {name: part.digest for name, part in self.parts.items() if part.rows}

    @property
    def digest(self) -> str:
        """A hash of the table's rows and note, which does not depend on the rows' order."""
        return fingerprint(self.part_digests, self.note)
