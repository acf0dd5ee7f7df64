"""Declares steps, decides which are out of date, and builds their tables. None of this needs Dagster."""

from delicious_assets.build.step import TableResult, Tables, table_asset, tables_of
from delicious_assets.build.step_cache import StepCache

__all__ = ["StepCache", "TableResult", "Tables", "table_asset", "tables_of"]
