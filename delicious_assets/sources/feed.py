"""RSS, RDF and Atom feeds. The author is the user; tags are categories or a space-separated dc:subject."""

import html
import re
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urljoin

from delicious_assets.errors import InputError
from delicious_assets.sources import markup, text
from delicious_assets.sources.markup import Element

ROOTS = {"rss": "RSS", "RDF": "RDF", "feed": "Atom"}

_DC = "{http://purl.org/dc/elements/1.1/}"
_SAVER = re.compile(r"^\[from [^\]]+\] ")  # Delicious puts this before a title.
_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"


def entries(data: bytes, default_user: str) -> list[dict[str, Any]]:
    """Each entry's user, bookmark, title, tags, time (ISO, if readable), private and private_tags."""
    return entries_of(text.document(data), default_user)


def entries_of(document: str, default_user: str) -> list[dict[str, Any]]:
    root = markup.parse_xml(document) if markup.root_name(document) in ROOTS else None
    if root is None:
        raise InputError("is not an RSS or Atom feed")
    channel = next(root.iterchildren("{*}channel"), root)
    user = _author(channel) or default_user
    is_pinboard = "pinboard.in" in (_link(channel) or "")
    items = [*channel.iterchildren("{*}item", "{*}entry")] or [*root.iterchildren("{*}item")]
    return [
        markup.entry(
            _author(item) or user,
            _link(item),
            _SAVER.sub("", _text(item, "title") or "") or None,
            _time(item),
            _tags(item),
            is_pinboard=is_pinboard,
        )
        for item in items
    ]


def _children(element: Element, name: str) -> list[Element]:
    """Unless a name has a namespace, it is the element's own: `media:title` is not the title."""
    namespace = element.tag[: element.tag.find("}") + 1]
    return list(element.iterchildren(name if name.startswith("{") else namespace + name))


def _content(element: Element) -> str:
    text = "".join(map(str, element.itertext())).strip()
    # An entity of HTML's, such as &nbsp;, is left as written by the parser.
    return html.unescape(text) if len(element) or element.get("type") == "html" else text


def _text(element: Element, *names: str) -> str | None:
    return next(filter(None, (_content(child) for name in names for child in _children(element, name))), None)


def _author(element: Element) -> str | None:
    named = (_text(author, "name") for author in _children(element, "author"))
    return next(filter(None, named), None) or _text(element, f"{_DC}creator", "author")


def _link(element: Element) -> str | None:
    for link in _children(element, "link"):
        if link.get("rel", "alternate") == "alternate" and (address := link.get("href") or _content(link)):
            with suppress(ValueError):
                is_relative = link.base and "://" in link.base and "://" not in address
                return urljoin(link.base or "", address) if is_relative else address
    own = element.get(_ABOUT) or _text(element, "guid", "id")
    return own if own and own.startswith(("http://", "https://")) else None


def _time(item: Element) -> str | None:
    written = _text(item, "pubDate", "published", "issued", f"{_DC}date", "{*}updated", "modified")
    with suppress(ValueError, OverflowError):
        time = parsedate_to_datetime(written or "")
        if time.tzinfo or (written or "").endswith("-0000"):
            return time.replace(tzinfo=time.tzinfo or UTC).isoformat()
    return written


def _tags(item: Element) -> list[str]:
    categories = [child.get("term") or _content(child) for child in _children(item, "category")]
    subjects = [_content(child) for child in _children(item, f"{_DC}subject")]
    return [tag for tag in categories if tag] + (subjects[0].split() if len(subjects) == 1 else subjects)
