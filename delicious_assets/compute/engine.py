"""SQL over frames and Parquet files, within one memory budget.

Analyses are written as `sql(text, name=rows, ...)`. Given a Polars frame they run on it; given a stored
table they stream from disk. Nothing runs until a result is asked for.
"""

import resource
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any, TypeAlias
from uuid import uuid4

import duckdb
from polars import DataFrame, LazyFrame, concat
from pydantic import ByteSize, TypeAdapter

# The rest of the budget is for arrays, frames and the interpreter.
_DUCKDB_SHARE, _DUCKDB_MOST_SHARE, _DUCKDB_ENOUGH = 0.25, 0.375, 1_500_000_000
_DUCKDB_DEFAULT_SHARE = 0.8
PARQUET = "FORMAT parquet, DICTIONARY_SIZE_LIMIT 2048, WRITE_BLOOM_FILTER false"
"""Trying a dictionary on a column of many values, and a filter for it, would double the time of writing."""
_RANGE = 20_000
# The address space that libraries and threads take, apart from any data.
_MAPPED_AT_START = 2_000_000_000
_LEAST_MEMORY = 500_000_000


@dataclass(frozen=True)
class _Session:
    connection: duckdb.DuckDBPyConnection
    scratch: Path
    memory: int


_session: ContextVar[_Session | None] = ContextVar("session", default=None)

Pieces: TypeAlias = "Sequence[Callable[[], Rows]]"
RUN_PIECES: ContextVar[Callable[[Pieces], Iterable["Rows"]]] = ContextVar(
    "run_pieces", default=lambda pieces: (piece() for piece in pieces)
)


@dataclass(frozen=True, eq=False, repr=False)
class Query:
    """A SELECT that has not run yet, and the rows that its table names stand for."""

    text: str
    tables: "Mapping[str, Rows]" = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Query({', '.join(self.types())}), which .pl() runs"

    def pl(self) -> DataFrame:
        """Run the query into a Polars frame."""
        with self._bound() as (connection, text):
            return DataFrame(connection.sql(text).pl())

    def value(self) -> Any:
        """The first column of the first row."""
        return self.pl().row(0)[0]

    def types(self) -> dict[str, str]:
        """Each column's DuckDB type, without running the query."""
        with self._bound(has_rows=False) as (connection, text):
            relation = connection.sql(text)
            return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def write(self, path: Path, options: str = PARQUET) -> None:
        """Stream the rows to a file; `options` are those of DuckDB's COPY."""
        with self._bound() as (connection, text):
            connection.execute(f"COPY ({text}) TO {literal(path)} ({options})")

    def batches(self, rows: int = 1_000_000) -> Iterator[DataFrame]:
        """As frames of up to so many rows. DuckDB's own batches end with each group of a file's rows."""
        held: list[DataFrame] = []
        with self._bound() as (connection, text):
            for batch in connection.sql(text).to_arrow_reader(rows):
                if held and sum(map(len, held)) + len(batch) > rows:
                    yield concat(held)
                    held = []
                held.append(DataFrame(batch))
        if held:
            yield concat(held)

    @contextmanager
    def _bound(self, *, has_rows: bool = True) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
        active = _session.get()
        # A cursor of its own drops the registered frames when it closes.
        with (active.connection if active else _default_connection()).cursor() as cursor:
            _hide_progress(cursor)
            yield cursor, self._render(cursor, has_rows)

    def _render(self, connection: duckdb.DuckDBPyConnection, has_rows: bool) -> str:
        named = []
        for name, rows in self.tables.items():
            if isinstance(rows, Query):
                body = rows._render(connection, has_rows)
            else:
                view = f"frame_{uuid4().hex}"
                connection.register(view, collect(rows if has_rows else rows.clear()).to_arrow())
                body = f"FROM {view}"
            named.append((name, f"rows_{uuid4().hex}", body))
        if not named:
            return self.text
        # Bodies are bound before any name is, so one argument never captures a name inside another.
        parts = [f"{alias} AS NOT MATERIALIZED ({body}\n)" for _, alias, body in named]
        parts += [f'"{name}" AS NOT MATERIALIZED (FROM {alias})' for name, alias, _ in named]
        return f"WITH {', '.join(parts)} FROM ({self.text}\n)"


Rows: TypeAlias = DataFrame | LazyFrame | Query


def sql(text: str, /, **tables: Rows) -> Query:
    """A query in which each keyword is a table. Users' text goes in a frame or through `literal`."""
    return Query(text, tables)


def collect(rows: Rows) -> DataFrame:
    """The rows in memory."""
    return rows.pl() if isinstance(rows, Query) else rows.lazy().collect()


def is_frame(value: object) -> bool:
    """Whether it is a data frame of any library that speaks Arrow, as pandas and Polars do."""
    return isinstance(value, LazyFrame) or hasattr(value, "__arrow_c_stream__")


def as_polars(rows: Any) -> DataFrame:
    """Any data frame as a Polars one. DuckDB copes with pandas' mixed objects and missing lists."""
    if isinstance(rows, DataFrame | LazyFrame):
        return rows.lazy().collect()
    if any(getattr(getattr(rows, "index", None), "names", ())):
        rows = rows.reset_index()
    with duckdb.connect(config={"pandas_analyze_sample": 2**40}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        return DataFrame(connection.register("given", rows).sql("FROM given").pl())


def has_column(rows: Rows, name: str) -> bool:
    return name in sql("FROM given", given=rows).types()


def has_times(rows: Rows, column: str) -> bool:
    """Whether the rows have this column, and it holds times."""
    return sql("FROM rows", rows=rows).types().get(column, "").startswith(("TIMESTAMP", "DATE"))


def row_count(rows: Rows) -> int:
    return int(sql("SELECT count(*) FROM given", given=rows).value())


def literal(value: object) -> str:
    """A value as an SQL string that stays text whatever it holds."""
    return "'" + str(value).replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """A path for DuckDB's readers, which would take `[`, `*` and `?` in a name for a pattern."""
    return literal("".join(f"[{c}]" if c in "[*?" else c for c in str(path)))


def parquet(paths: Iterable[Path], *, rows: int | None = None) -> Query:
    """The rows of one or more Parquet files."""
    return Query(f"FROM {parquet_scan(paths, rows=rows)}")


def parquet_scan(paths: Iterable[Path], *options: str, rows: int | None = None) -> str:
    """The call that reads them, for a query that needs DuckDB's `options`, or columns such as `file_index`.

    It states their number of `rows`, counted if not given, unless that is 0. DuckDB would guess it from
    the first file, and might hash the wrong side of a join.
    """
    files = list(map(file_literal, paths))
    arguments = ", ".join([f"[{', '.join(files)}]", "hive_partitioning = false", *options])
    if rows is None and len(files) > 1:
        rows = row_count(Query(f"FROM read_parquet({arguments})"))
    size = f", explicit_cardinality = {rows:d}" if rows else ""
    return f"read_parquet({arguments}{size})"


def spill(rows: Rows) -> Query:
    """Compute rows once, for several later queries: on disk within a session, else in memory."""
    active = _session.get()
    if active is None:
        return sql("FROM kept", kept=collect(rows))
    path = active.scratch / f"{uuid4().hex}.parquet"
    sql("FROM kept", kept=rows).write(path)
    return parquet([path])


def compute_in_ranges(work: Callable[[range], Rows], count: int) -> Query:
    """The rows of things 0 to `count`, which `work` finds a range at a time. A step may do this once.

    A cluster's workers may share the ranges. So these are of one size, whatever the machine.
    """
    starts = range(0, count, _RANGE)
    pieces = [partial(work, range(start, min(start + _RANGE, count))) for start in starts]
    return union(RUN_PIECES.get()(pieces))


def union(parts: Iterable[Rows]) -> Query:
    """One or more sets of rows with the same columns, one after another."""
    named = {f"part_{number}": part for number, part in enumerate(parts)}
    return Query(" UNION ALL ".join(f"FROM {name}" for name in named), named)


def partitions(rows: Query, key: str, *, size: int) -> Iterator[DataFrame]:
    """Rows that take `size` bytes in all, as frames of about a block, with all rows of one `key` together."""
    count = 1 + size // block_bytes()
    active = _session.get()
    if count == 1 or active is None:
        yield rows.pl()
        return
    with TemporaryDirectory(dir=active.scratch) as folder:
        shared_out = sql(f"SELECT *, hash({key}) % {count} AS share FROM given", given=rows)
        shared_out.write(Path(folder), f"{PARQUET}, PRESERVE_ORDER false, PARTITION_BY (share)")
        for share in Path(folder).iterdir():
            yield parquet(share.iterdir()).pl()


def address_space_limit() -> int | None:
    """The bytes that `ulimit -v` allows this process, or None if there is no limit."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit


@cache
def default_memory() -> int:
    """A third of the bytes that this process may use.

    DuckDB knows of a container's limit and of Slurm's, but not of `ulimit -v`.
    """
    with duckdb.connect() as connection:
        (limit,) = connection.sql("SELECT current_setting('memory_limit')").fetchall()[0]
    memory = int(TypeAdapter(ByteSize).validate_python(limit) / _DUCKDB_DEFAULT_SHARE) // 3
    if address_space := address_space_limit():
        return min(memory, max((address_space - _MAPPED_AT_START) // 3, _LEAST_MEMORY))
    return memory


def block_bytes() -> int:
    """How large one working array may be. It may change speed, never a result."""
    active = _session.get()
    return (active.memory if active else default_memory()) // 16


def scratch_folder() -> Path | None:
    """None outside a session."""
    active = _session.get()
    return active.scratch if active else None


@contextmanager
def session(
    connection: duckdb.DuckDBPyConnection, *, folder: Path | None = None, memory: int | None = None
) -> Iterator[None]:
    """Run the block's queries on one connection, within `memory` bytes, spilling under `folder`."""
    memory = memory or default_memory()
    with TemporaryDirectory(dir=folder) as scratch:
        _configure(connection, Path(scratch, "duckdb"), memory)
        token = _session.set(_Session(connection, Path(scratch), memory))
        try:
            yield
        finally:
            _session.reset(token)


@cache
def _default_connection() -> duckdb.DuckDBPyConnection:
    """For queries outside a session. Connecting takes longer than most small queries do."""
    connection = duckdb.connect()
    # DuckDB makes this folder only if it spills, and removes it.
    _configure(connection, Path(gettempdir(), f"delicious-{uuid4().hex}"), default_memory())
    return connection


def _hide_progress(connection: duckdb.DuckDBPyConnection) -> None:
    """The setting has no global form. In Jupyter without ipywidgets there is no bar, and setting it fails."""
    with suppress(duckdb.InvalidInputException):
        connection.execute("SET enable_progress_bar = false")


def _configure(connection: duckdb.DuckDBPyConnection, spills: Path, memory: int) -> None:
    _hide_progress(connection)
    limit = max(memory * _DUCKDB_SHARE, min(memory * _DUCKDB_MOST_SHARE, _DUCKDB_ENOUGH))
    connection.execute(f"""
        SET GLOBAL autoinstall_known_extensions = false;
        SET GLOBAL TimeZone = 'UTC';
        SET GLOBAL memory_limit = '{int(limit)}B';
        SET GLOBAL temp_directory = {literal(spills)};
        SET GLOBAL enable_external_file_cache = false;
    """)
