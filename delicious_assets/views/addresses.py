"""The address of each subject's page."""

from typing import Literal, TypeAlias
from urllib.parse import quote, urlencode

Subject: TypeAlias = Literal[
    "study", "search", "user", "tag", "bookmark", "ring", "flag", "community", "topic", "table"
]

FOLDERS: dict[Subject, str] = {
    **{"user": "users", "tag": "tags", "bookmark": "bookmarks", "ring": "rings", "flag": "flags"},
    **{"community": "communities", "topic": "topics", "table": "tables"},
}
NUMBERED: tuple[Subject, ...] = ("ring", "community", "topic")
"""The subjects that tables know by a number."""


def address(subject: Subject, name: object = "", /, **view: object) -> str:
    """`view` holds the further parameters. Those that are None are left out."""
    name = str(name)
    if subject == "study":
        path = f"/{view.pop('table', None) or ''}"
    elif subject == "search":
        path, view = "/search", {"q": name} | view
    # Browsers and proxies tidy dots and slashes in a path, even escaped ones.
    elif subject == "bookmark" or name in (".", "..") or "/" in name or not name.isprintable():
        path, view = f"/{FOLDERS[subject]}", {"id": name} | view
    else:
        path = f"/{FOLDERS[subject]}/{quote(name, safe='')}"
    query = urlencode({key: value for key, value in view.items() if value is not None})
    return f"{path}?{query}" if query else path
