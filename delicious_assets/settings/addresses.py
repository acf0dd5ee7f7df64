"""Inspects a database's address without SQLAlchemy, which most commands have no need to load."""

import re
from pathlib import PurePath
from urllib.parse import unquote

PASSWORD_VARIABLE = "DELICIOUS_DATABASE_PASSWORD"

_ADDRESS = re.compile(r"[\w+]+://(?P<server>[^/?]*)/?(?P<database>[^?]*)(?P<options>.*)", re.DOTALL)
_PASSWORD = re.compile(r"://[^/:]*:.+@|\b(\w*password|passwd|pwd)\s*=", re.IGNORECASE | re.DOTALL)


def is_address(text: str) -> bool:
    """Tell whether a text has the form of a SQLAlchemy address."""
    return bool(_ADDRESS.match(text))


def has_password(text: str) -> bool:
    """Tell whether a text holds an address with a password, before its host or among its options."""
    return bool(_PASSWORD.search(text) or _PASSWORD.search(unquote(text)))


def sqlite_path(address: str) -> str | None:
    """Return the path in a SQLite address as it is written, or None for another kind of database."""
    parts = _ADDRESS.match(address)
    if not parts or not re.match(r"sqlite[+:]", address):
        return None
    path = unquote(parts["database"])
    return path.removeprefix("file:") if "uri=true" in parts["options"].lower() else path


def sqlite_address(path: str | PurePath) -> str:
    """Return the address of a SQLite file."""
    return "sqlite:///" + str(path).replace("%", "%25").replace("?", "%3F")


def database_name(address: str) -> str:
    """Return a short name for a database: that of its file, or its own, or else just `database`."""
    parts = _ADDRESS.match(address)
    return PurePath(unquote(parts["database"]) if parts else "").name or "database"
