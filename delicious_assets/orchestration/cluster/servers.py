"""Connects to the broker and the database. Their addresses are in the environment, to keep passwords out."""

import os
from typing import Any

import redis
import sqlalchemy
from dagster_postgres import DagsterPostgresStorage

from delicious_assets.errors import InputError

BROKER, POSTGRES = "DELICIOUS_BROKER_URL", "DELICIOUS_POSTGRES_URL"

_DEFAULTS = {BROKER: "redis://127.0.0.1:6379/0", POSTGRES: "postgresql://127.0.0.1/delicious"}
_SECONDS = 20


def url_of(variable: str) -> str:
    """Return the address in an environment variable, or else its default on this machine."""
    return os.environ.get(variable) or _DEFAULTS[variable]


def broker() -> redis.Redis:
    """Return a client of the Redis broker, or raise `InputError` if the broker does not answer."""
    try:
        client = redis.Redis.from_url(url_of(BROKER), socket_timeout=_SECONDS)
        client.ping()
    except (redis.RedisError, ValueError) as error:
        raise _unreachable_error("The broker", BROKER, error) from None
    return client


def postgres_storage(inst_data: Any) -> DagsterPostgresStorage:
    """Return Dagster's storage in Postgres, or raise `InputError` if the server does not answer."""
    try:
        # SQLAlchemy would take psycopg 3, and Dagster brings psycopg2.
        url = sqlalchemy.make_url(url_of(POSTGRES)).set(drivername="postgresql+psycopg2")
        # Dagster retries for long, and then names neither the server nor the cause.
        options = {"poolclass": sqlalchemy.NullPool, "connect_args": {"connect_timeout": _SECONDS}}
        sqlalchemy.create_engine(url, **options).connect().close()
    except (sqlalchemy.exc.SQLAlchemyError, ValueError) as error:
        raise _unreachable_error("Postgres", POSTGRES, getattr(error, "orig", error)) from None
    return DagsterPostgresStorage(url.render_as_string(hide_password=False), inst_data=inst_data)


def _unreachable_error(server: str, variable: str, error: Exception) -> InputError:
    """Return the error for a server that cannot be reached, without its password."""
    # A parser's complaint may quote a part of the address, and so the password.
    is_parsed = not isinstance(error, ValueError | sqlalchemy.exc.ArgumentError)
    cause = str(error).partition("\n")[0].rstrip(".") if is_parsed else "its address is not valid"
    return InputError(
        f"{server} cannot be reached: {cause}. Start it, or set {variable}, which is by default "
        f"{_DEFAULTS[variable]}."
    )
