"""How an asset is declared: a function from tables to tables."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import polars as pl

from delicious_assets.engine import Rows
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study import Study

GROUPS = (
    *("sources", "posts", "counts"),
    *("distributions", "clusters", "surprise", "collusion", "tree", "links"),
    *("networks", "topics", "simulation", "tag_fit"),
    "report",
)


@dataclass(frozen=True)
class Noted:
    """Rows with a remark for the reader: how they were sampled or, if there are none, why."""

    rows: Rows | None
    note: str | None


Tables: TypeAlias = Mapping[str, Rows | Noted]
Cache: TypeAlias = Callable[[Any, Callable[[], dict[str, pl.DataFrame]]], dict[str, pl.DataFrame]]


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
    def table(self) -> str:
        return parameters(self.offenders)[0]


@dataclass(frozen=True, eq=False)
class Step:
    """One computation, which becomes one Dagster multi-asset."""

    compute: Callable[..., Any]
    group: str
    tables: tuple[str, ...]
    inputs: tuple[str, ...]
    checks: tuple[Check, ...]
    after: tuple[str, ...]
    watch: Callable[[Study], dict[str, str]] | None
    prepare: Callable[[Study], None] | None
    side_files: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def is_monthly(self) -> bool:
        return CATALOGUE[self.tables[0]].is_monthly

    @property
    def parents(self) -> tuple[str, ...]:
        return self.inputs + self.after


def table_asset(
    *,
    group: str,
    tables: Sequence[str] = (),
    checks: Sequence[Callable[..., Rows]] = (),
    warnings: Sequence[Callable[..., Rows]] = (),
    inputs: Sequence[str] = (),
    after: Sequence[str] = (),
    watch: Callable[[Study], dict[str, str]] | None = None,
    prepare: Callable[[Study], None] | None = None,
    side_files: Sequence[str] = (),
) -> Callable[[Callable[..., Any]], Step]:
    """Declare assets that are recomputed only when their code, settings or inputs change.

    The function's parameters name its input tables, and may also be `settings`, `study`, `cache` and, in a
    monthly asset, `months`.

    tables: what it returns, by name. By default one table, named after the function.
    checks, warnings: a failed check keeps the new rows from being stored; a warning does not.
    inputs: further tables, passed as keywords.
    after: tables that are built first, but whose content does not count.
    watch: facts from outside the tables that the result depends on. For a monthly asset, one for each month.
    prepare: work that a run does before `watch` is asked.
    side_files: files that it writes in the study's folder.
    """

    def declare(compute: Callable[..., Any]) -> Step:
        made = tuple(tables) or (compute.__name__,)
        named = [name for function in (compute, *checks, *warnings) for name in parameters(function)]
        read = tuple(
            name for name in dict.fromkeys([*named, *inputs]) if name in CATALOGUE and name not in made
        )
        guards = tuple(Check(function, is_blocking=function in checks) for function in (*checks, *warnings))
        return Step(compute, group, made, read, guards, tuple(after), watch, prepare, tuple(side_files))

    return declare
