"""Runs users' own SQL over a study's tables, and refuses statements that write."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import duckdb
import polars as pl

from delicious_assets.compute import engine
from delicious_assets.errors import InputError
from delicious_assets.store import views
from delicious_assets.study.folder import StudyFolder

_EXPLAIN = re.compile(r"\s*explain(\s+analy[sz]e|\s*\((?!\s*(select|from|with))[^)]*\))?", re.IGNORECASE)
# A PIVOT is several statements in one.
_READING = {"SELECT", "MULTI"}
# The operators and table functions by which a SELECT can write.
_WRITING = re.compile(r'"name": "(\w*COPY_TO_FILE|INSERT|UPDATE|DELETE|MERGE_INTO|ENABLE_\w+) ?"')


def run_query(study: StudyFolder, text: str, *parameters: object) -> pl.DataFrame:
    """Run a query over the tables, with `?` for each parameter. A statement that writes is refused."""
    with reader(study) as ask:
        return ask(text, *parameters)


@contextmanager
def reader(study: StudyFolder) -> Iterator[Callable[..., pl.DataFrame]]:
    """Yield a function like `run_query`, so that several queries share the cost of creating the views."""
    study.refuse_real_names()
    known: dict[str, str] = {}

    def has_new_views() -> bool:
        """Create or replace the views of tables that have changed, and return whether any had."""
        queries = views.view_queries(study.store)
        changed = dict(queries.items() - known.items())
        for name, query in changed.items():
            try:
                connection.execute(f'CREATE OR REPLACE VIEW "{name}" AS {query}')
            except duckdb.IOException:
                if views.view_queries(study.store) == queries:
                    raise
                return has_new_views()
            known[name] = query
        return bool(changed)

    def ask(text: str, *parameters: object) -> pl.DataFrame:
        """Run one query, and again if a run has replaced the tables' files meanwhile."""
        try:
            _refuse_writing(connection, text, parameters)
            study.warn_if_behind(known.keys() & set(re.findall(r"\w+", text.lower())))
            return _as_frame(connection.sql(text, params=parameters or None))
        except duckdb.IOException:
            # A run that ended meanwhile has removed the files; otherwise the fault is the query's.
            if has_new_views():
                return ask(text, *parameters)
            raise

    with duckdb.connect() as connection, engine.session(connection, memory=study.settings.resources.memory):
        has_new_views()
        yield ask


def _refuse_writing(connection: duckdb.DuckDBPyConnection, text: str, parameters: Sequence[object]) -> None:
    """Raise `InputError` unless every statement in the text only reads."""
    statements = connection.extract_statements(text)
    if not statements:
        raise InputError('The query is empty. "SHOW TABLES" lists the tables.')
    for statement in statements:
        if statement.type.name == "EXPLAIN" and (prefix := _EXPLAIN.match(statement.query)):
            _refuse_writing(connection, statement.query[prefix.end() :], parameters)
            continue
        if statement.type.name not in _READING or _WRITING.search(
            _query_plan(connection, statement.query, parameters)
        ):
            raise InputError(
                "A query only reads. Write files with `delicious export` or `query --format csv`, "
                "and keep tables of your own in the study's delicious.duckdb."
            )


def _query_plan(connection: duckdb.DuckDBPyConnection, text: str, parameters: Sequence[object]) -> str:
    """Return DuckDB's plan of a query as JSON text, or "" if the query is invalid."""
    try:
        return str(connection.execute(f"EXPLAIN (FORMAT json) {text}", parameters or None).fetchall()[0][1])
    except duckdb.Error:
        # The query fails in the same way, and its message should not show our prefix.
        return ""


def _as_frame(relation: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Fetch a result as a Polars frame. Intervals become text, since Polars has none that count months."""
    names = ['"' + name.replace('"', '""') + '"' for name in relation.columns]
    casts = [
        f"{n}::VARCHAR AS {n}" for n, kind in zip(names, relation.types, strict=True) if kind == "INTERVAL"
    ]
    return pl.DataFrame((relation.project(f"* REPLACE ({', '.join(casts)})") if casts else relation).pl())
