"""A study as Dagster definitions, for a project of your own."""

from delicious_assets.orchestration.definitions import build_definitions

__all__ = ["build_definitions"]
