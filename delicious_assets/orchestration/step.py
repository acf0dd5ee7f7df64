"""A step: the function behind some assets, from tables to tables, as the builder sees it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from delicious_assets.analysis import Result
from delicious_assets.engine import Rows
from delicious_assets.settings import Section
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study.folder import StudyFolder

LIVE = "live"
"""The name that selects the live steps, and their assets' tag."""


@dataclass(frozen=True)
class TableResult:
    """Rows with a remark for the reader: how they were sampled or, if there are none, why."""

    rows: Rows | None
    note: str | None = None


Tables: TypeAlias = Mapping[str, Rows | TableResult]


def tables_of(result: Result, **fields: str) -> Tables:
    """An analysis's result as tables: each keyword is a table, and its value the field that holds it."""
    return {
        table: TableResult(getattr(result, name), result.notes.get(name)) for table, name in fields.items()
    }


def parameters(function: Callable[..., Any]) -> list[str]:
    return [p.name for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]


@dataclass(frozen=True)
class Check:
    """A function that returns the offending rows of the table that its first parameter names."""

    offenders: Callable[..., Rows]
    is_blocking: bool

    @property
    def name(self) -> str:
        return self.offenders.__name__

    @property
    def description(self) -> str:
        """What a blocking check requires, or what has gone wrong when a warning fails."""
        return " ".join((self.offenders.__doc__ or "").split())

    @property
    def table(self) -> str:
        return parameters(self.offenders)[0]


@dataclass(frozen=True, eq=False)
class Step:
    """The arguments of `table_asset`."""

    compute: Callable[..., Any]
    group: str
    question: str
    tables: tuple[str, ...]
    inputs: tuple[str, ...]
    checks: tuple[Check, ...]
    deps: tuple[str, ...]
    watch: Callable[[StudyFolder], dict[str, str]] | None
    prepare: Callable[[StudyFolder], None] | None
    side_files: tuple[str, ...]
    code: tuple[str, ...]
    is_split: bool
    is_live: bool

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def lock(self) -> str:
        return f"step-{self.name}"

    @property
    def reads_posts(self) -> bool:
        """Whether it reads the sources' rows, or a table that grows as they do."""
        names = self.tables + self.inputs
        return bool(self.prepare) or "coded_posts" in names or any(CATALOGUE[n].is_monthly for n in names)

    @property
    def parents(self) -> tuple[str, ...]:
        """Its tables' parents in the lineage. `provenance` says why `sources` is one."""
        root = ("sources",) if self.inputs and not self.is_monthly else ()
        return tuple(dict.fromkeys(self.inputs + self.deps + root))

    @property
    def sections(self) -> dict[str, type[Section]]:
        """The parameters that take a section of the settings."""
        kinds = {p.name: p.annotation for p in inspect.signature(self.compute).parameters.values()}
        return {n: kind for n, kind in kinds.items() if isinstance(kind, type) and issubclass(kind, Section)}

    @property
    def is_monthly(self) -> bool:
        return CATALOGUE[self.tables[0]].is_monthly


STEP_OF_TABLE: dict[str, Step] = {}
"""Filled as assets are declared. `graph.steps()` declares them all."""
