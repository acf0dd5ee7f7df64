"""Declares steps. A step is a function from tables to tables, with its checks."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias

from delicious_assets.compute.analysis import Result
from delicious_assets.compute.engine import Rows
from delicious_assets.settings import Section
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study.folder import StudyFolder

LIVE = "live"
"""The name that selects the live steps, and their assets' tag."""
REPORT = "report"
"""The table whose manifest stands for the last whole run."""


@dataclass(frozen=True)
class TableResult:
    """A table's rows, with a note that says how they were sampled or, if there are none, why."""

    rows: Rows | None
    note: str | None = None


Tables: TypeAlias = Mapping[str, Rows | TableResult]


def tables_of(result: Result, **fields: str) -> Tables:
    """Map an analysis's result to tables. Each keyword is a table, and its value is the result's field."""
    return {
        table: TableResult(getattr(result, name), result.notes.get(name)) for table, name in fields.items()
    }


@cache
def parameters(function: Callable[..., Any]) -> Sequence[str]:
    """Return the names of a function's parameters, apart from `**keywords`."""
    return [p.name for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]


@dataclass(frozen=True)
class Check:
    """A function that returns the offending rows of the table that its first parameter names."""

    offenders: Callable[..., Rows]
    is_blocking: bool

    @property
    def name(self) -> str:
        """The name of the check's function."""
        return self.offenders.__name__

    @property
    def description(self) -> str:
        """The check's docstring: what a blocking check requires, or what a failed warning means."""
        return " ".join((self.offenders.__doc__ or "").split())

    @property
    def table(self) -> str:
        """The table that is checked."""
        return parameters(self.offenders)[0]


@dataclass(frozen=True, eq=False)
class Step:
    """A function from tables to tables, with all that `table_asset` was told about it."""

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
        """The name of the step's function."""
        return self.compute.__name__

    @property
    def lock(self) -> str:
        """The name of the lock that a process holds while it builds this step."""
        return f"step-{self.name}"

    @property
    def reads_posts(self) -> bool:
        """Whether the step reads the sources' rows, or a table that grows as they do."""
        names = self.tables + self.inputs
        return bool(self.prepare) or "coded_posts" in names or any(CATALOGUE[n].is_monthly for n in names)

    @cached_property
    def parents(self) -> tuple[str, ...]:
        """The tables that precede this step in the lineage. `provenance` says why `sources` is one."""
        root = ("sources",) if self.inputs and not self.is_monthly else ()
        return tuple(dict.fromkeys(self.inputs + self.deps + root))

    @cached_property
    def sections(self) -> dict[str, type[Section]]:
        """The settings section that each of the function's parameters asks for, by parameter."""
        kinds = {p.name: p.annotation for p in inspect.signature(self.compute).parameters.values()}
        return {n: kind for n, kind in kinds.items() if isinstance(kind, type) and issubclass(kind, Section)}

    @property
    def is_monthly(self) -> bool:
        """Whether the step's tables are stored and computed month by month."""
        return CATALOGUE[self.tables[0]].is_monthly


STEP_OF_TABLE: dict[str, Step] = {}
"""Filled as steps are declared. `graph.steps()` declares them all."""


def table_asset(
    *,
    group: str,
    tables: Sequence[str] = (),
    checks: Sequence[Callable[..., Rows]] = (),
    warnings: Sequence[Callable[..., Rows]] = (),
    inputs: Sequence[str] = (),
    deps: Sequence[str] = (),
    watch: Callable[[StudyFolder], dict[str, str]] | None = None,
    prepare: Callable[[StudyFolder], None] | None = None,
    side_files: Sequence[str] = (),
    code: Sequence[str] = (),
    is_split: bool = False,
    is_live: bool = False,
) -> Callable[[Callable[..., Any]], Step]:
    """Declare a step, whose tables become Dagster assets. They are recomputed only when out of date.

    The function's parameters name its input tables. It may also take any settings section, by annotating a
    parameter with its class, and `seed`, `study`, `cache` and, in a monthly asset, `months`.

    group: its box in the lineage, as `question/name`. `--only` takes either part. The UI cuts a part
        of over 17 letters short.
    tables: what it returns, by name. By default one table, named after the function.
    checks: functions that return offending rows, which keep the new tables from being stored. The docstring
        says what must hold.
    warnings: the same, but the tables are stored. The docstring says what has gone wrong, for users to read.
    inputs: further tables, passed as keywords.
    deps: tables that are built first, but whose content does not count.
    watch: facts from outside the tables that the result depends on. For a monthly asset, one for each month.
    prepare: work that a run does before `watch` is asked.
    side_files: files that it writes in the study's folder, unless its table is empty.
    code: modules that it runs without importing them.
    is_split: whether a cluster's workers share its `compute_in_ranges`. Each repeats all before it.
    is_live: whether a moderator needs it now, or a step that they need does. These run first.
    """

    def declare(compute: Callable[..., Any]) -> Step:
        """Register a function as the step that makes these tables."""
        made = tuple(tables) or (compute.__name__,)
        named = [name for function in (compute, *checks, *warnings) for name in parameters(function)]
        step = Step(
            compute,
            group=group.rpartition("/")[2],
            question=group.rpartition("/")[0],
            tables=made,
            inputs=tuple(n for n in dict.fromkeys([*named, *inputs]) if n in CATALOGUE and n not in made),
            checks=tuple(Check(check, is_blocking=check in checks) for check in (*checks, *warnings)),
            deps=tuple(deps),
            watch=watch,
            prepare=prepare,
            side_files=tuple(side_files),
            code=(compute.__module__, *code),
            is_split=is_split,
            is_live=is_live,
        )
        STEP_OF_TABLE.update(dict.fromkeys(made, step))
        return step

    return declare
