"""Runs a user's query through SQLAlchemy, read-only, and streams its rows."""

import os
import sqlite3
from collections.abc import Generator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from delicious_assets.errors import InputError
from delicious_assets.settings.addresses import PASSWORD_VARIABLE, sqlite_path

_BATCH_ROWS = 5_000
_WAIT_SECONDS = 20
_MYSQL_TIMESTAMP, _MYSQL_BIT = 7, 16  # These are the protocol's codes for the two types.
_INSTALL = {
    "postgresql": "`pip install '.[postgres]'` in a clone",
    **dict.fromkeys(["mysql", "mariadb"], "`pip install pymysql`"),
}
# psycopg2 would run every statement of `SELECT 1; COMMIT; DELETE ...`. PL/pgSQL opens a cursor only for a
# single statement, and runs nothing until a row is fetched.
_REQUIRE_ONE_STATEMENT = """DO $$ DECLARE found_rows refcursor; BEGIN
    OPEN found_rows FOR EXECUTE current_setting('delicious.query'); CLOSE found_rows; END $$"""
_QUERY_ADVICE = "Correct its `query` in study.toml, which must be one SELECT that only reads."


def stream_rows(address: str, query: str) -> Generator[tuple[list[str], Sequence[Sequence[Any]]], None, None]:
    """Yield the query's column names with each batch of its rows. The first batch is empty.

    Any failure raises an InputError that names the cause and the way out.
    """
    engine, is_connected = _create_engine(address), False
    try:
        with engine.connect() as connection:
            is_connected = True
            if connection.dialect.name == "postgresql":
                _prepare_postgres(connection, query)
            elif connection.dialect.name != "sqlite":
                _prepare_mysql(connection)
            # With no parameters, neither SQLAlchemy nor the driver gives `:` or `%` a meaning.
            options = {"no_parameters": True, "stream_results": True}
            with connection.exec_driver_sql(query, execution_options=options) as result:
                if not result.returns_rows:
                    raise InputError(f"the query is not a SELECT. {_QUERY_ADVICE}")
                names = list(result.keys())
                yield names, []
                yield from ((names, rows) for rows in result.partitions(_BATCH_ROWS))
        return
    except (
        sa.exc.SQLAlchemyError,
        ValueError,
    ) as error:  # Drivers raise ValueError for a year such as 20000.
        problem = _describe_failure(error, engine.dialect.name, is_connected=is_connected)
    # Outside the handler, so that Dagster does not store the driver's error, which may quote rows.
    raise InputError(problem)


def _create_engine(address: str) -> sa.Engine:
    """Return an engine for an address, with the password from the environment. It has not connected yet."""
    if (path := sqlite_path(address)) is not None:
        if not Path(path).is_file():
            raise InputError(
                f"there is no file {path}. Put it back, or correct `database` in study.toml, "
                "where a relative path starts at the study's folder."
            )
        return sa.create_engine("sqlite://", creator=lambda: _open_sqlite(Path(path)), poolclass=sa.NullPool)
    try:
        url = sa.make_url(address)
        backend, _, driver = url.drivername.partition("+")
        backend = "postgresql" if backend == "postgres" else backend
        if backend not in _INSTALL:
            raise InputError(
                f"a run cannot open {backend} databases read-only, as it can SQLite, PostgreSQL, MySQL and "
                "MariaDB. Correct `database` in study.toml, or save the rows as CSV or Parquet."
            )
        # Other MySQL drivers run several statements at once, one of which could allow writing again.
        driver = driver if backend == "postgresql" else ""
        url = url.set(
            drivername=f"{backend}+{driver or _default_driver(backend)}",
            password=os.environ.get(PASSWORD_VARIABLE) or None,
        )
        # pg8000 alone has another name for it.
        timeout = "timeout" if driver == "pg8000" else "connect_timeout"
        options = {} if timeout in url.query else {timeout: _WAIT_SECONDS}
        return sa.create_engine(url, connect_args=options, poolclass=sa.NullPool)
    except ImportError as error:
        how = f"Install {driver}, or take +{driver} out of the address" if driver else ""
        raise InputError(
            f"the driver {error.name} is not installed. {how or 'Install it with ' + _INSTALL[backend]}."
        ) from None
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(
            "its address is not valid. Write `database` in study.toml as postgresql://USER@HOST:PORT/NAME."
        ) from None


def _default_driver(backend: str) -> str:
    """Return the driver for an address that names none. SQLAlchemy's own choice varies with its version."""
    if backend != "postgresql":
        return "pymysql"
    return "psycopg" if find_spec("psycopg") and not find_spec("psycopg2") else "psycopg2"


def _open_sqlite(path: Path) -> sqlite3.Connection:
    """Open a SQLite file so that no statement can change it, or write another file."""
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=_WAIT_SECONDS)
    # ATTACH and VACUUM INTO create files even on a read-only connection.
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    # SQLite does not check its text, and one bad byte must not stop a site's every run.
    connection.text_factory = lambda text: text.decode(errors="backslashreplace")
    try:
        connection.execute("PRAGMA schema_version")  # This fails if the file is no database.
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _prepare_postgres(connection: sa.Connection, query: str) -> None:
    """Have Postgres refuse any write on this connection, and a query of several statements."""
    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
    connection.execute(sa.select(sa.func.set_config("delicious.query", query, True)))
    connection.exec_driver_sql(_REQUIRE_ONE_STATEMENT)


def _prepare_mysql(connection: sa.Connection) -> None:
    """Have MySQL refuse any write on this connection, and give a TIMESTAMP its zone and a BIT as a number."""
    connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
    connection.exec_driver_sql("SET time_zone = '+00:00'")
    connection.connection.decoders.update({_MYSQL_TIMESTAMP: "{}+00:00".format, _MYSQL_BIT: int.from_bytes})


def _describe_failure(error: Exception, dialect: str, *, is_connected: bool) -> str:
    """Say what went wrong in the driver's words, and what to do about it."""
    # Later lines repeat the query, or quote a row.
    cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0].rstrip(".")
    if is_connected and getattr(error, "connection_invalidated", False):
        return f"the connection to the database was lost: {cause}. Run again once it is up."
    if is_connected:
        return f"the query failed: {cause}. {_QUERY_ADVICE}"
    if dialect == "sqlite":
        advice = "Run again once it is free" if "locked" in cause else "Check `database` in study.toml"
        return f"the database cannot be opened: {cause}. {advice}."
    if "password" in cause.lower():
        return f"the database refused the login: {cause}. Set {PASSWORD_VARIABLE} to that user's password."
    return f"the database cannot be reached: {cause}. Start it, or correct `database` in study.toml."
