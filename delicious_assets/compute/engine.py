"""Runs SQL over frames and Parquet files with DuckDB, within one memory budget.

Analyses are written as `sql(text, name=rows, ...)`. Given a Polars frame they run on it; given a stored
table they stream from disk. Nothing runs until a result is asked for.
"""

import resource
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any, TypeAlias
from uuid import uuid4

import duckdb
from polars import DataFrame, LazyFrame, concat
from pydantic import ByteSize, TypeAdapter

# The rest of the budget is for arrays, frames and the interpreter.
_DUCKDB_SHARE, _DUCKDB_MAX_SHARE, _DUCKDB_ENOUGH_BYTES = 0.25, 0.375, 1_500_000_000
_DUCKDB_DEFAULT_SHARE = 0.8
PARQUET = "FORMAT parquet, DICTIONARY_SIZE_LIMIT 2048, WRITE_BLOOM_FILTER false"
"""The COPY options for Parquet. Large dictionaries and Bloom filters would double the time of writing."""
_RANGE_SIZE = 20_000
# A row with several lists takes about this much while it is grouped or joined.
_BYTES_PER_KEY = 1000
# Libraries and threads take this much address space before any data is loaded.
_MAPPED_AT_START = 2_000_000_000
_MIN_MEMORY = 500_000_000


@dataclass(frozen=True)
class Session:
    """A DuckDB connection that is set up for a memory budget in bytes, and a folder for scratch files."""

    connection: duckdb.DuckDBPyConnection
    scratch: Path
    memory: int

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Run a `with` block's queries in this session, and then delete the block's scratch files."""
        with TemporaryDirectory(dir=self.scratch) as scratch:
            token = _session.set(replace(self, scratch=Path(scratch)))
            try:
                yield
            finally:
                _session.reset(token)


_session: ContextVar[Session | None] = ContextVar("session", default=None)

Pieces: TypeAlias = "Sequence[Callable[[], Rows]]"
RUN_PIECES: ContextVar[Callable[[Pieces], Iterable["Rows"]]] = ContextVar(
    "run_pieces", default=lambda pieces: (piece() for piece in pieces)
)
"""Runs the tasks of `compute_in_ranges`. The builder replaces it to share them among workers."""


@dataclass(frozen=True, eq=False, repr=False)
class Query:
    """A lazy SELECT statement, with the frames or queries that its table names stand for."""

    text: str
    tables: "Mapping[str, Rows]" = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Query({', '.join(self.types())}), which .pl() runs"

    def pl(self) -> DataFrame:
        """Run the query and return its rows as a Polars frame."""
        with self._open_cursor() as (connection, text):
            return DataFrame(connection.sql(text).pl())

    def value(self) -> Any:
        """Run the query and return the first column of its first row."""
        return self.pl().row(0)[0]

    def types(self) -> dict[str, str]:
        """Return each column's DuckDB type, without running the query."""
        with self._open_cursor(has_rows=False) as (connection, text):
            relation = connection.sql(text)
            return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def write(self, path: Path, options: str = PARQUET) -> None:
        """Stream the rows to a file; `options` are those of DuckDB's COPY."""
        with self._open_cursor() as (connection, text):
            connection.execute(f"COPY ({text}) TO {literal(path)} ({options})")

    def batches(self, rows: int = 1_000_000) -> Iterator[DataFrame]:
        """Yield the result as frames of at most `rows` rows.

        DuckDB ends a batch at each Parquet row group, so its small batches are joined.
        """
        pending: list[DataFrame] = []
        with self._open_cursor() as (connection, text):
            for batch in connection.sql(text).to_arrow_reader(rows):
                if pending and sum(map(len, pending)) + len(batch) > rows:
                    yield concat(pending)
                    pending = []
                pending.append(DataFrame(batch))
        if pending:
            yield concat(pending)

    @contextmanager
    def _open_cursor(self, *, has_rows: bool = True) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
        """Open a cursor with the query's frames registered, and yield it with the full SQL text.

        Without `has_rows` the frames are registered empty, which is enough to find the types.
        """
        active = _session.get()
        # A cursor of its own drops the registered frames when it closes.
        with (active.connection if active else _default_connection()).cursor() as cursor:
            yield cursor, self._render(cursor, has_rows)

    def _render(self, connection: duckdb.DuckDBPyConnection, has_rows: bool) -> str:
        """Register the frames, and return SQL that defines each table name as a common table expression."""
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
    """Return a lazy query in which each keyword argument is a table.

    Pass users' text in a frame or through `literal`, never directly in `text`.
    """
    return Query(text, tables)


def with_columns(rows: Query, **columns: str) -> Query:
    """Add or replace columns, each given as SQL over the existing ones."""
    if not columns:
        return rows
    kept = f"COLUMNS(lambda name: name NOT IN {[*columns]})"
    added = ", ".join(f'{value} AS "{name}"' for name, value in columns.items())
    return sql(f"SELECT {kept}, {added} FROM rows", rows=rows)


def collect(rows: Rows) -> DataFrame:
    """Return a query, lazy frame or frame as a Polars frame in memory."""
    return rows.pl() if isinstance(rows, Query) else rows.lazy().collect()


def is_frame(value: object) -> bool:
    """Return whether the value is a lazy frame, or a data frame that exports Arrow, as pandas' do."""
    return isinstance(value, LazyFrame) or hasattr(value, "__arrow_c_stream__")


def as_polars(rows: Any) -> DataFrame:
    """Convert any data frame to a Polars frame, turning a named pandas index into columns.

    DuckDB does the conversion, because it copes with pandas' mixed objects and missing lists.
    """
    if isinstance(rows, DataFrame | LazyFrame):
        return rows.lazy().collect()
    if any(getattr(getattr(rows, "index", None), "names", ())):
        rows = rows.reset_index()
    with duckdb.connect(config={"pandas_analyze_sample": 2**40}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        return DataFrame(connection.register("given", rows).sql("FROM given").pl())


def has_column(rows: Rows, name: str) -> bool:
    """Return whether the rows have a column of this name."""
    return name in sql("FROM given", given=rows).types()


def has_times(rows: Rows, column: str) -> bool:
    """Return whether the rows have this column with a timestamp or date type."""
    return sql("FROM rows", rows=rows).types().get(column, "").startswith(("TIMESTAMP", "DATE"))


def row_count(rows: Rows) -> int:
    """Count the rows."""
    return int(sql("SELECT count(*) FROM given", given=rows).value())


def literal(value: object) -> str:
    """Quote a value as an SQL string literal, escaping any quotes in it."""
    return "'" + str(value).replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """Quote a path for DuckDB's file readers, escaping the glob characters `[`, `*` and `?`."""
    return literal("".join(f"[{c}]" if c in "[*?" else c for c in str(path)))


def parquet(paths: Iterable[Path], *, rows: int | None = None) -> Query:
    """Return a query over Parquet files. `rows` is their total row count, if it is known."""
    return Query(f"FROM {parquet_scan(paths, rows=rows)}")


def parquet_scan(paths: Iterable[Path], *options: str, rows: int | None = None) -> str:
    """Return the SQL `read_parquet(...)` call for these files, with any extra DuckDB `options`.

    The call states the number of `rows`, because DuckDB would guess it from the first file and might hash the
    wrong side of a join. Several files are counted if it is None, and 0 leaves it unstated.
    """
    files = list(map(file_literal, paths))
    arguments = ", ".join([f"[{', '.join(files)}]", "hive_partitioning = false", *options])
    if rows is None and len(files) > 1:
        rows = row_count(Query(f"FROM read_parquet({arguments})"))
    cardinality = f", explicit_cardinality = {rows:d}" if rows else ""
    return f"read_parquet({arguments}{cardinality})"


def spill(rows: Rows) -> Query:
    """Compute rows once and return a query over the result: on disk within a session, else in memory."""
    active = _session.get()
    if active is None:
        return sql("FROM kept", kept=collect(rows))
    path = active.scratch / f"{uuid4().hex}.parquet"
    sql("FROM kept", kept=rows).write(path)
    return parquet([path])


def compute_in_ranges(work: Callable[[range], Rows], count: int) -> Query:
    """Call `work` on consecutive ranges that cover 0 to `count`, and return all the rows it gives.

    A step may call this only once. The ranges have the same size on every machine, because a cluster's
    workers may share them.
    """
    starts = range(0, count, _RANGE_SIZE)
    pieces = [partial(work, range(start, min(start + _RANGE_SIZE, count))) for start in starts]
    return union(RUN_PIECES.get()(pieces))


def union(parts: Iterable[Rows]) -> Query:
    """Concatenate one or more sets of rows with the same columns, as UNION ALL does."""
    named = {f"part_{number}": part for number, part in enumerate(parts)}
    return Query(" UNION ALL ".join(f"FROM {name}" for name in named), named)


def partitions(rows: Query, key: str, *, size: int) -> Iterator[DataFrame]:
    """Hash-partition rows by the SQL expression `key`, and yield each partition as a frame.

    `size` is the bytes that all the rows take, and each frame takes about `block_bytes()`. Outside
    `session()`, which provides the scratch folder, all rows come in one frame.
    """
    count = 1 + size // block_bytes()
    active = _session.get()
    if count == 1 or active is None:
        yield rows.pl()
        return
    with TemporaryDirectory(dir=active.scratch) as folder:
        for partition in _write_partitions(rows, key, count, Path(folder)).values():
            yield partition.pl()


def run_in_partitions(work: Callable[..., Query], key: str, *, key_count: int, **tables: Query) -> Query:
    """Return `work(**tables)`, computed for one hash partition of the SQL expression `key` at a time.

    DuckDB spills lists poorly, so grouping or joining millions of them at once would exceed its memory.
    `key_count` estimates the distinct keys. `work` may only combine rows that have the same key.
    """
    count = 1 + key_count * _BYTES_PER_KEY // block_bytes()
    active = _session.get()
    if count == 1 or active is None:
        return work(**tables)
    empty = {name: sql("FROM given LIMIT 0", given=rows) for name, rows in tables.items()}
    with TemporaryDirectory(dir=active.scratch) as folder:
        split = {name: _write_partitions(tables[name], key, count, Path(folder, name)) for name in tables}
        results = [active.scratch / f"{uuid4().hex}.parquet" for _ in range(count)]
        for number, path in enumerate(results):
            work(**{name: split[name].get(number, empty[name]) for name in tables}).write(path)
    return parquet(results)


def _write_partitions(rows: Query, key: str, count: int, folder: Path) -> dict[int, Query]:
    """Write `count` hash partitions to a folder, and return those that have rows, by their numbers."""
    labelled = sql(f"SELECT *, hash({key}) % {count} AS share FROM given", given=rows)
    labelled.write(folder, f"{PARQUET}, PRESERVE_ORDER false, PARTITION_BY (share)")
    return {int(part.name.removeprefix("share=")): parquet(part.iterdir()) for part in folder.glob("*")}


def address_space_limit() -> int | None:
    """Return the bytes that `ulimit -v` allows this process, or None if there is no limit."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit


@cache
def default_memory() -> int:
    """Return the default memory budget, which is a third of the bytes that this process may use.

    DuckDB knows of a container's limit and of Slurm's, but not of `ulimit -v`.
    """
    with duckdb.connect() as connection:
        (limit,) = connection.sql("SELECT current_setting('memory_limit')").fetchall()[0]
    memory = int(TypeAdapter(ByteSize).validate_python(limit) / _DUCKDB_DEFAULT_SHARE) // 3
    if address_space := address_space_limit():
        return min(memory, max((address_space - _MAPPED_AT_START) // 3, _MIN_MEMORY))
    return memory


def block_bytes() -> int:
    """Return the size of a block, the most that one working array should take: 1/16 of the budget.

    The size may change speed, but must never change a result.
    """
    active = _session.get()
    return (active.memory if active else default_memory()) // 16


def scratch_folder() -> Path | None:
    """Return the active session's temporary folder, or None outside a session."""
    active = _session.get()
    return active.scratch if active else None


@contextmanager
def session(
    connection: duckdb.DuckDBPyConnection, *, folder: Path | None = None, memory: int | None = None
) -> Iterator[None]:
    """Run a `with` block's queries on one connection, within `memory` bytes, spilling under `folder`."""
    with open_session(connection, folder=folder, memory=memory) as opened, opened.in_use():
        yield


@contextmanager
def open_session(
    connection: duckdb.DuckDBPyConnection, *, folder: Path | None = None, memory: int | None = None
) -> Iterator[Session]:
    """Set a connection up as `session` does, for several blocks to use in turn."""
    memory = memory or default_memory()
    with TemporaryDirectory(dir=folder) as scratch:
        _configure(connection, Path(scratch, "duckdb"), memory)
        yield Session(connection, Path(scratch), memory)


@cache
def _default_connection() -> duckdb.DuckDBPyConnection:
    """Return the one connection that all queries outside a session share.

    Connecting takes longer than most small queries do.
    """
    connection = duckdb.connect()
    # DuckDB makes this folder only if it spills, and removes it.
    _configure(connection, Path(gettempdir(), f"delicious-{uuid4().hex}"), default_memory())
    return connection


def _configure(connection: duckdb.DuckDBPyConnection, spill_folder: Path, memory: int) -> None:
    """Set DuckDB's memory limit, spill folder and UTC time zone, and stop it from installing extensions."""
    # Cursors have no progress bar. This fails in Jupyter without ipywidgets, where there is none either.
    with suppress(duckdb.InvalidInputException):
        connection.execute("SET enable_progress_bar = false")
    limit = max(memory * _DUCKDB_SHARE, min(memory * _DUCKDB_MAX_SHARE, _DUCKDB_ENOUGH_BYTES))
    connection.execute(f"""
        SET GLOBAL autoinstall_known_extensions = false;
        SET GLOBAL TimeZone = 'UTC';
        SET GLOBAL memory_limit = '{int(limit)}B';
        SET GLOBAL temp_directory = {literal(spill_folder)};
        SET GLOBAL enable_external_file_cache = false;
    """)
