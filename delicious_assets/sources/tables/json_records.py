"""Find the records in parsed JSON: in arrays, bookmark folders, an API's pages, or frames saved by pandas."""

from collections.abc import Iterator
from typing import Any

from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.sources.tables.layouts import header_score, record_score
from delicious_assets.sources.tables.names import normalize_name
from delicious_assets.sources.tables.roles import DIRECT_MESSAGES, suggested_roles

_PAGE_KEYS = ("data", "statuses", "results", "items", "posts")
_FOLDER_KEYS = ("children", "bookmarks", "posts", "messages")
_NON_BOOKMARK_TYPES = ("text/x-moz-place-container", "text/x-moz-place-separator", "folder")
# These hold no new posts: Twitter lists the tweets that others refer to, and Linkwarden copies links.
_SKIPPED_KEYS = ("includes", "pinnedLinks")
_INHERITED_KEYS = {"user", "username", "directed", "archetype"}
_INHERITED_ROLES = {"private", "shared", "visibility"}


def find_record_arrays(document: Any, settings: ColumnSettings) -> list[list[Any]]:
    """Return a document's arrays of posts or follows, or else the likeliest one, to show in an error."""
    found = list(_walk_arrays(document, {}, "", depth=3))
    known = [rows for rows in found if record_score(rows, settings)]
    # Any object with one list looks like a frame of one column, so its nested fields do not count.
    frames = _frame_records(document) if isinstance(document, dict) else []
    known += [rows for rows in frames if rows and header_score([*rows[0]], "JSON", settings)]
    found += frames
    if known or isinstance(document, list):
        return known or found
    is_record = record_score([document], settings)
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


def _attach_posters(page: dict[str, Any]) -> None:
    """Give each of Discourse's topics the name of its first poster, which the page lists apart."""
    if isinstance(page.get("topic_list"), dict):
        names = {str(user.get("id")): user.get("username") for user in _objects_in(page.get("users"))}
        for topic in _objects_in(page["topic_list"].get("topics")):
            for poster in _objects_in(topic.get("posters"))[:1]:
                topic.setdefault("username", names.get(str(poster.get("user_id"))))


def _attach_chat(chat: dict[str, Any]) -> None:
    """Give each message of an exported chat the chat's type, which says whether it is private.

    A chat that lists its participants is private. Telegram numbers each chat's messages from 1, so their ids
    get the chat's id as well.
    """
    if not isinstance(chat.get("messages"), list):
        return
    places = [chat, *_objects_in(chat.get("channel")), *_objects_in(chat.get("chat"))]
    kinds = [
        place[key] for place in places for key in ("type", "chat_type") if isinstance(place.get(key), str)
    ]
    kinds += ["private"] * bool(chat.keys() & {"participants", "recipients"})
    # Telegram also lists events, such as a member's joining.
    chat["messages"] = [
        one for one in chat["messages"] if not (isinstance(one, dict) and one.get("type") == "service")
    ]
    for message in _objects_in(chat["messages"]):
        if kinds:
            message["chat_type"] = " ".join(kinds)
        for key in ("id", "reply_to_message_id"):
            if "date_unixtime" in message and isinstance(message.get(key), int) and "id" in chat:
                message[key] = f"{chat['id']}:{message[key]}"


def _walk_arrays(node: Any, inherited: dict[str, Any], key: str, depth: int) -> Iterator[list[Any]]:
    """Yield each array of records under a JSON node, down to `depth` levels.

    Records that state no user or privacy inherit those of the objects around them.
    """
    if isinstance(node, list):
        yield list(_flatten_folders(node, inherited, key))
    elif isinstance(node, dict) and depth >= 0:
        _attach_included(node)
        _attach_posters(node)
        _attach_chat(node)
        values = list(node.values())
        is_by_id = all(isinstance(value, dict) for value in values) and all(map(str.isdigit, node))
        if is_by_id or "children" in node or key == "roots":
            yield list(_flatten_folders([node] if "children" in node else values, inherited, key))
            return
        for name, value in node.items():
            if name not in _SKIPPED_KEYS and isinstance(value, list | dict):
                privacy = {"chat_type": "private"} if DIRECT_MESSAGES.search(name) else {}
                yield from _walk_arrays(value, _inherit(node, inherited) | privacy, name, depth - 1)


def _flatten_folders(items: list[Any], inherited: dict[str, Any], key: str) -> Iterator[Any]:
    """Yield the records in a list, descending into bookmark folders and adding the inherited fields."""
    folders = ("links",) if key == "collections" else _FOLDER_KEYS
    for item in map(_unwrap_reddit, items):
        if isinstance(item, dict):
            _attach_chat(item)
        if isinstance(item, list):  # A list is a row of a table with no header.
            yield {str(number): cell for number, cell in enumerate(item, 1)}
        elif not isinstance(item, dict):
            yield item
        elif item.get("kind") == "more":  # Reddit lists the ids of the comments that it left out.
            continue
        elif children := [item[name] for name in folders if isinstance(item.get(name), list)]:
            if item.keys() & {"url", "uri", "href", "text", "body", "content"}:
                yield inherited | item
            yield from _flatten_folders(children[0], _inherit(item, inherited), "")
        elif item.get("type") not in _NON_BOOKMARK_TYPES:
            yield from _with_replies(item, inherited)


def _unwrap_reddit(item: Any) -> Any:
    """Return the fields of one of Reddit's things, with its `kind`. Any other item is returned unchanged."""
    is_thing = isinstance(item, dict) and item.keys() == {"kind", "data"} and isinstance(item["data"], dict)
    return item["data"] | {"kind": item["kind"]} if is_thing else item


def _with_replies(item: dict[str, Any], inherited: dict[str, Any]) -> Iterator[Any]:
    """Yield a record, and then the replies that Reddit or YouTube nest in a comment."""
    replies = item.get("replies")
    if not isinstance(replies, dict):
        yield inherited | item
        return
    nested = [replies] if replies.get("kind") == "Listing" else _objects_in(replies.get("comments"))
    yield inherited | {key: value for key, value in item.items() if not (nested and key == "replies")}
    if isinstance(item.get("snippet"), dict) and "topLevelComment" in item["snippet"]:
        nested = [{"id": reply.get("id"), "snippet": {"topLevelComment": reply}} for reply in nested]
    yield from _flatten_folders(nested, inherited, "")


def _inherit(record: dict[str, Any], inherited: dict[str, Any]) -> dict[str, Any]:
    """Return the inherited fields, updated with a record's own fields about user, privacy and direction."""
    return inherited | {
        key: value
        for key, value in record.items()
        if isinstance(value, str | bool)
        and (normalize_name(key) in _INHERITED_KEYS or suggested_roles(key).keys() & _INHERITED_ROLES)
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
