"""Builds the URL of each page of the explorer."""

from typing import Literal, TypeAlias
from urllib.parse import quote, urlencode

Subject: TypeAlias = Literal[
    "study", "search", "compare", "user", "tag", "bookmark", "site", "ring", "flag", "community", "topic",
    "period", "table",
]  # fmt: skip

PATH_SEGMENTS: dict[Subject, str] = {
    **{"user": "users", "tag": "tags", "bookmark": "bookmarks", "ring": "rings", "flag": "flags"},
    **{
        "site": "sites",
        "community": "communities",
        "topic": "topics",
        "period": "periods",
        "table": "tables",
    },
}
NUMBERED_SUBJECTS: tuple[Subject, ...] = ("ring", "community", "topic")
"""The kinds of subject that tables identify by a number."""


def address(subject: Subject, name: object = "", /, **params: object) -> str:
    """Return the URL of a subject's page. `params` that are not None become its query parameters."""
    name = str(name)
    if subject == "study":
        path = f"/{params.pop('table', None) or ''}"
    elif subject == "search":
        path, params = "/search", {"q": name} | params
    elif subject == "compare":
        path, params = "/compare", {"tags": name} | params
    # Browsers and proxies normalize dots and slashes in a path, even escaped ones, so these go in the query.
    elif subject == "bookmark" or name in (".", "..") or "/" in name or not name.isprintable():
        path, params = f"/{PATH_SEGMENTS[subject]}", {"id": name} | params
    else:
        path = f"/{PATH_SEGMENTS[subject]}/{quote(name, safe='')}"
    given = {key: value for key, value in params.items() if value is not None}
    query = urlencode(given, safe="," if subject == "compare" else "")
    return f"{path}?{query}" if query else path
