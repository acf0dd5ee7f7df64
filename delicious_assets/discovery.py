"""Finds each analysis's modules, such as its settings, tables and assets, so that no list names them."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Literal, TypeAlias

Role: TypeAlias = Literal["settings", "tables", "assets", "report", "graphs", "lookups", "methods"]

_PACKAGE = Path(__file__).parent
_FAMILIES = ("sources", "common", "mining", "semantics", "report", "explorer")


def module_names(role: Role) -> list[str]:
    """Return the dotted name of every `<family>/<analysis>/<role>.py`, without importing any."""
    files = [file for family in _FAMILIES for file in sorted(_PACKAGE.glob(f"{family}/*/{role}.py"))]
    return [".".join(file.relative_to(_PACKAGE.parent).with_suffix("").parts) for file in files]


def import_modules(role: Role) -> list[ModuleType]:
    """Import and return every analysis's module of this role."""
    return [import_module(name) for name in module_names(role)]
