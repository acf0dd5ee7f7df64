"""The asset decorator, and all that turns its assets into runs."""

from delicious_assets.orchestration.asset import table_asset
from delicious_assets.orchestration.result_cache import ResultCache
from delicious_assets.orchestration.step import TableResult, Tables, tables_of

__all__ = ["ResultCache", "TableResult", "Tables", "table_asset", "tables_of"]
