"""Runs steps on Celery workers, with Postgres for Dagster's history. Its modules need the extra `cluster`."""

from importlib.util import find_spec

from delicious_assets.errors import InputError


def require_extra() -> None:
    """Raise `InputError` unless the packages of the extra `cluster` are installed."""
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise InputError(
            "A cluster needs further packages. Install them with `pip install '.[cluster]'` in a clone, "
            "or stay on one machine with --set resources.executor=embedded."
        )
