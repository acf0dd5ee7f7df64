"""Find the records in parsed JSON: in arrays, bookmark folders, an API's pages, or frames saved by pandas."""

from collections.abc import Iterator
from typing import Any

from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.sources.tables.layouts import header_score
from delicious_assets.sources.tables.roles import SYNONYMS, normalize_name

_PAGE_KEYS = ("data", "statuses", "results", "items", "posts")
_FOLDER_KEYS = ("children", "bookmarks", "posts")
_NON_BOOKMARK_TYPES = ("text/x-moz-place-container", "text/x-moz-place-separator", "folder")
# These hold no new posts: Twitter lists the tweets that others refer to, and Linkwarden copies links.
_SKIPPED_KEYS = ("includes", "pinnedLinks")
_INHERITED_KEYS = {
    "user",
    "username",
    "directed",
    *SYNONYMS["private"],
    *SYNONYMS["shared"],
    *SYNONYMS["visibility"],
}


def find_record_arrays(document: Any, settings: ColumnSettings) -> list[list[Any]]:
    """Return a document's arrays of posts or follows, or else the likeliest one, to show in an error."""
    found = list(_walk_arrays(document, {}, "", depth=3))
    if isinstance(document, dict):
        found += _frame_records(document)
    known = [rows for rows in found if header_score(_distinct_keys(rows), "JSON", settings)]
    if known or isinstance(document, list):
        return known or found
    is_record = header_score(list(document), "JSON", settings)
    return [[document] if is_record else max([[document], *found], key=len)]


def records_in_page(page: Any) -> list[Any] | None:
    """Return the records in one page of an API's response, or None if the value is not such a page."""
    if not isinstance(page, dict):
        return page if isinstance(page, list) else None
    found = next((page[key] for key in _PAGE_KEYS if isinstance(page.get(key), list | dict)), None)
    if found is None:
        return [] if "meta" in page or "errors" in page else None
    _attach_included(page)
    return found if isinstance(found, list) else [found]


def _attach_included(page: dict[str, Any]) -> None:
    """Put each tweet's author and the tweets that it refers to in their places, as `twarc2 flatten` does."""
    if isinstance(page.get("includes"), dict):
        tweets, users = (
            {str(one.get("id")): one for one in _objects_in(page["includes"].get(kind))}
            for kind in ("tweets", "users")
        )
        for tweet in _objects_in(page.get("data")):
            if author := users.get(str(tweet.get("author_id"))):
                tweet.setdefault("author", {key: author.get(key) for key in ("id", "username")})
                # At the top level, so that it counts even in tweets with too few fields for their layout.
                tweet["protected"] = author.get("protected")
            for referred in _objects_in(tweet.get("referenced_tweets")):
                referred["entities"] = tweets.get(str(referred.get("id")), {}).get("entities")


def _walk_arrays(node: Any, inherited: dict[str, Any], key: str, depth: int) -> Iterator[list[Any]]:
    """Yield each array of records under a JSON node, down to `depth` levels.

    Records that state no user or privacy inherit those of the objects around them.
    """
    if isinstance(node, list):
        yield list(_flatten_folders(node, inherited, key))
    elif isinstance(node, dict) and depth >= 0:
        _attach_included(node)
        values = list(node.values())
        is_by_id = all(isinstance(value, dict) for value in values) and all(map(str.isdigit, node))
        if is_by_id or "children" in node or key == "roots":
            yield list(_flatten_folders([node] if "children" in node else values, inherited, key))
            return
        for name, value in node.items():
            if name not in _SKIPPED_KEYS and isinstance(value, list | dict):
                yield from _walk_arrays(value, _inherit(node, inherited), name, depth - 1)


def _flatten_folders(items: list[Any], inherited: dict[str, Any], key: str) -> Iterator[Any]:
    """Yield the records in a list, descending into bookmark folders and adding the inherited fields."""
    folders = ("links",) if key == "collections" else _FOLDER_KEYS
    for item in items:
        if isinstance(item, list):  # A list is a row of a table with no header.
            yield {str(number): cell for number, cell in enumerate(item, 1)}
        elif not isinstance(item, dict):
            yield item
        elif children := [item[name] for name in folders if isinstance(item.get(name), list)]:
            if item.keys() & {"url", "uri", "href"}:
                yield inherited | item
            yield from _flatten_folders(children[0], _inherit(item, inherited), "")
        elif item.get("type") not in _NON_BOOKMARK_TYPES:
            yield inherited | item


def _inherit(record: dict[str, Any], inherited: dict[str, Any]) -> dict[str, Any]:
    """Return the inherited fields, updated with a record's own fields about user, privacy and direction."""
    return inherited | {
        k: v for k, v in record.items() if normalize_name(k) in _INHERITED_KEYS and isinstance(v, str | bool)
    }


def _frame_records(document: dict[str, Any]) -> list[list[Any]]:
    """Return the possible lists of records in a saved data frame: pandas's split, columns or index layout."""
    names, rows, columns = document.get("columns"), document.get("data"), list(document.values())
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [[dict(zip(map(str, names), row, strict=False)) for row in rows]]
    if all(isinstance(column, list) for column in columns) and len(set(map(len, columns))) == 1:
        return [[dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]]
    if columns and all(isinstance(one, dict) and one.keys() == columns[0].keys() for one in columns):
        by_row = [] if all(map(str.isdigit, document)) else [columns]
        return [[{name: column[label] for name, column in document.items()} for label in columns[0]], *by_row]
    return []


def _objects_in(value: Any) -> list[dict[str, Any]]:
    """Return the JSON objects in a list, treating any other value as a list of one."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _distinct_keys(rows: list[Any]) -> list[str]:
    """Return the distinct keys of the objects in a list, in order of appearance."""
    return list({key: None for row in _objects_in(rows) for key in row})
