"""The records of a parsed JSON document: in arrays, folders or an API's pages, or as pandas saves them."""

from collections.abc import Iterator
from typing import Any

from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.sources.tables.layouts import header_score
from delicious_assets.sources.tables.roles import SYNONYMS, plain

_PAGES = ("data", "statuses", "results", "items", "posts")
_FOLDERS = ("children", "bookmarks", "posts")
_NO_BOOKMARKS = ("text/x-moz-place-container", "text/x-moz-place-separator", "folder")
# Twitter's tweets that others refer to, and Linkwarden's copies of links.
_ASIDE = ("includes", "pinnedLinks")
_HANDED_DOWN = {
    "user",
    "username",
    "directed",
    *SYNONYMS["private"],
    *SYNONYMS["shared"],
    *SYNONYMS["visibility"],
}


def arrays_in(document: Any, settings: ColumnSettings) -> list[list[Any]]:
    """The arrays of posts or follows. Failing any, the longest array, to be shown in a refusal."""
    found = list(_arrays(document, {}, "", depth=3))
    if isinstance(document, dict):
        found += _columns(document)
    known = [rows for rows in found if header_score(_keys(rows), "JSON", settings)]
    if known or isinstance(document, list):
        return known or found
    is_record = header_score(list(document), "JSON", settings)
    return [[document] if is_record else max([[document], *found], key=len)]


def in_page(page: Any) -> list[Any] | None:
    """The records in one answer of an API, or None if it is no such answer."""
    if not isinstance(page, dict):
        return page if isinstance(page, list) else None
    found = next((page[key] for key in _PAGES if isinstance(page.get(key), list | dict)), None)
    if found is None:
        return [] if "meta" in page or "errors" in page else None
    _attach_included(page)
    return found if isinstance(found, list) else [found]


def _attach_included(page: dict[str, Any]) -> None:
    """Put each tweet's author and the tweets that it refers to in their places, as `twarc2 flatten` does."""
    if isinstance(page.get("includes"), dict):
        tweets, users = (
            {str(one.get("id")): one for one in _records(page["includes"].get(kind))}
            for kind in ("tweets", "users")
        )
        for tweet in _records(page.get("data")):
            if author := users.get(str(tweet.get("author_id"))):
                tweet.setdefault("author", {key: author.get(key) for key in ("id", "username")})
                # At the top level, so that it counts even in tweets with too few fields for their layout.
                tweet["protected"] = author.get("protected")
            for referred in _records(tweet.get("referenced_tweets")):
                referred["entities"] = tweets.get(str(referred.get("id")), {}).get("entities")


def _arrays(node: Any, handed: dict[str, Any], key: str, depth: int) -> Iterator[list[Any]]:
    """An object's user and privacy are those of the posts in it that state none."""
    if isinstance(node, list):
        yield list(_leaves(node, handed, key))
    elif isinstance(node, dict) and depth >= 0:
        _attach_included(node)
        values = list(node.values())
        is_by_id = all(isinstance(value, dict) for value in values) and all(map(str.isdigit, node))
        if is_by_id or "children" in node or key == "roots":
            yield list(_leaves([node] if "children" in node else values, handed, key))
            return
        for name, value in node.items():
            if name not in _ASIDE and isinstance(value, list | dict):
                yield from _arrays(value, _hand_down(node, handed), name, depth - 1)


def _leaves(items: list[Any], handed: dict[str, Any], key: str) -> Iterator[Any]:
    folders = ("links",) if key == "collections" else _FOLDERS
    for item in items:
        if isinstance(item, list):  # A row of a table with no header.
            yield {str(number): cell for number, cell in enumerate(item, 1)}
        elif not isinstance(item, dict):
            yield item
        elif inside := [item[name] for name in folders if isinstance(item.get(name), list)]:
            if item.keys() & {"url", "uri", "href"}:
                yield handed | item
            yield from _leaves(inside[0], _hand_down(item, handed), "")
        elif item.get("type") not in _NO_BOOKMARKS:
            yield handed | item


def _hand_down(record: dict[str, Any], handed: dict[str, Any]) -> dict[str, Any]:
    return handed | {
        k: v for k, v in record.items() if plain(k) in _HANDED_DOWN and isinstance(v, str | bool)
    }


def _columns(document: dict[str, Any]) -> list[list[Any]]:
    """The rows of a frame that was saved as its header and its rows, by column or by named row."""
    names, rows, columns = document.get("columns"), document.get("data"), list(document.values())
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [[dict(zip(map(str, names), row, strict=False)) for row in rows]]
    if all(isinstance(column, list) for column in columns) and len(set(map(len, columns))) == 1:
        return [[dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]]
    if columns and all(isinstance(one, dict) and one.keys() == columns[0].keys() for one in columns):
        by_row = [] if all(map(str.isdigit, document)) else [columns]
        return [[{name: column[at] for name, column in document.items()} for at in columns[0]], *by_row]
    return []


def _records(value: Any) -> list[dict[str, Any]]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _keys(rows: list[Any]) -> list[str]:
    return list({key: None for row in _records(rows) for key in row})
