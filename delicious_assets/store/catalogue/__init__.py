"""Every table's columns, types and meanings: the source of the schema checks and of the docs."""

from importlib import import_module
from pkgutil import iter_modules

from delicious_assets.store.catalogue.schema import Table

CATALOGUE: dict[str, Table] = {
    table.name: table
    for module in iter_modules(__path__)
    for table in getattr(import_module(f"{__name__}.{module.name}"), "TABLES", ())
}
