"""Defines `record.json`, which says what a paper's tables were made from and what their rows were."""

import platform
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import PurePosixPath
from typing import Any, Literal

import polars as pl
import polars.selectors as cs
from pydantic import BaseModel, field_validator

from delicious_assets.build import graph
from delicious_assets.build.freshness import step_version
from delicious_assets.mining.periods.comparison import PeriodComparison
from delicious_assets.store.files import fingerprint
from delicious_assets.store.manifest import Manifest

RECORD_FILE = "record.json"
PACKAGE = "delicious-assets"

_DECIMALS = 9


class RecordedFile(BaseModel):
    """One file that a rebuild needs, and its place in the rebuilt study."""

    sha256: str
    place: str
    keeps_name: bool = False
    """Its name is a user's, and is withheld. `place` is then a folder, where it goes under its own name."""

    @field_validator("place")
    @classmethod
    def _stay_inside(cls, place: str) -> str:
        """Reject a place outside the study's sources, since an export comes from someone else."""
        parts = PurePosixPath(place).parts
        if len(parts) < 2 or parts[0] not in ("sources", "crawls") or ".." in parts:
            raise ValueError("a file's place must be under sources/ or crawls/")
        return place


class RecordedRows(BaseModel):
    """The number of a table's rows, and their digest in any order."""

    rows: int
    digest: str

    @classmethod
    def of_table(cls, manifest: Manifest) -> "RecordedRows":
        """Describe a stored table."""
        return cls(rows=manifest.rows, digest=fingerprint(manifest.part_digests))

    @classmethod
    def of_frame(cls, frame: pl.DataFrame) -> "RecordedRows":
        """Describe a frame, with its numbers rounded."""
        return cls(rows=len(frame), digest=fingerprint(sorted(map(str, with_rounded_numbers(frame).rows()))))


class PaperRecord(BaseModel):
    """All that a rebuilt study is compared with."""

    format: Literal[1] = 1
    versions: dict[str, str]
    code: str
    """A hash of the code of the tables' steps, which tells two states of one version apart."""
    settings: dict[str, Any]
    withheld: list[str]
    """The settings that the export leaves out, because they may name a user or a server."""
    files: list[RecordedFile]
    sources: dict[str, str]
    """Each source's label by the SHA-256 of its content, which for a database is its query's rows."""
    tables: dict[str, RecordedRows]
    periods: tuple[str, str] | None = None
    period_tables: dict[str, RecordedRows] = {}


def with_rounded_numbers(frame: pl.DataFrame) -> pl.DataFrame:
    """Round a frame's floating-point numbers, since parallel sums differ in their last bits."""
    rounded = cs.float().round(_DECIMALS)
    # A tiny negative number rounds to -0.0, which is written differently from 0.0.
    return frame.with_columns(pl.when(rounded != 0).then(rounded).otherwise(rounded.abs()))


def period_frames(found: PeriodComparison) -> dict[str, pl.DataFrame]:
    """Return the tables of a comparison of two periods, by the names that they have in an export."""
    frames = {name: getattr(found, name) for name in ("tags", "topics", "sites", "users", "cohorts")}
    return {f"periods_{name}": frame for name, frame in frames.items() if frame is not None}


def code_hash(tables: list[str]) -> str:
    """Hash the installed code and libraries of the steps that lead to these tables."""
    return fingerprint(sorted(map(step_version, graph.steps_behind(tables))))


def installed_versions() -> dict[str, str]:
    """Return the version of Python, of this package, and of each installed library that it depends on."""
    versions: dict[str, str] = {}
    waiting = [PACKAGE]
    while waiting:
        name = re.sub(r"[-_.]+", "-", waiting.pop()).lower()
        # A library that only another platform needs is not installed.
        with suppress(PackageNotFoundError):
            if name not in versions:
                found = distribution(name)
                versions[name] = found.version
                needed = (line for line in found.requires or [] if not re.search(r"\bextra *==", line))
                waiting += [re.split(r"[^\w.-]", line)[0] for line in needed]
    return {"python": platform.python_version()} | dict(sorted(versions.items()))
