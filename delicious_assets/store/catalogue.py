"""Collects every table's columns, types and meanings, from which the schema checks and docs are made."""

from delicious_assets import discovery
from delicious_assets.store.schema import Table

CATALOGUE: dict[str, Table] = {
    table.name: table for module in discovery.import_modules("tables") for table in module.TABLES
}
