"""Parse RSS, RDF and Atom feeds into posts.

An entry's author is the user. Its tags are its categories and its space-separated dc:subject.
"""

import html
import re
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import unquote, urljoin

from delicious_assets.errors import InputError
from delicious_assets.sources import markup
from delicious_assets.sources.markup import Element
from delicious_assets.sources.post import Post

FORMAT_BY_ROOT = {"rss": "RSS", "RDF": "RDF", "feed": "Atom"}

_DC = "{http://purl.org/dc/elements/1.1/}"
_SAVER_PREFIX = re.compile(r"^\[from [^\]]+\] ")  # Delicious puts this before a title.
_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"
# No feed marks a private entry, so every entry of a feed that may hold one counts as private.
_PRIVATE_ADDRESS = re.compile(
    r"""/secret:                                  # Pinboard, with its owner's key
    | pinboard\.in/(.+/)?u:[^/]+/(.+/)?private/?$  # The page that Pinboard's private feed links to
    | [?&]private=\w{8}                           # Delicious, with its owner's key
    | /feeds/\w{20,}/(all|unread|shared)          # linkding, likewise""",
    re.VERBOSE,
)
_PRIVATE_TITLE = "Pinboard (private "
# Shaarli gives its page's title as the author, and few owners change it.
_DEFAULT_TITLES = ("shared bookmarks", "shaarli", "my links")


def parse_channel(document: str) -> Element:
    """Parse a feed and return its channel element, or the root element of an Atom feed."""
    if markup.root_name(document) not in FORMAT_BY_ROOT:
        raise InputError("is not an RSS or Atom feed")
    root = markup.parse_xml(document)
    return next(root.iterchildren("{*}channel"), root)


def read_posts(channel: Element, *, address: str = "") -> list[Post]:
    """Return a post for each entry of a feed. `address` is the feed's own URL, if it is known."""
    author, home = _author(channel), _link(channel) or ""
    is_private = _is_private_feed(channel, address)
    # RDF has its items beside the channel.
    items = [*channel.iterchildren("{*}item", "{*}entry")] or channel.getroottree().findall("{*}item")
    posts = [
        Post(
            user=_distinguish_author(_author(item) or author, channel, address),
            bookmark=_link(item),
            title=_SAVER_PREFIX.sub("", _child_text(item, "title") or "") or None,
            tags=_entry_tags(item),
            time=_entry_time(item),
            private=is_private,
        )
        for item in items
    ]
    return [post.with_dotted_tags_private() for post in posts] if "pinboard.in" in home else posts


def _distinguish_author(author: str | None, channel: Element, address: str) -> str | None:
    """Return the author, or the site's address if the author is one of Shaarli's default titles."""
    if (author or "").lower() not in _DEFAULT_TITLES:
        return author
    home = channel.findtext("{*}author/{*}uri") or channel.findtext("{*}link") or address.partition("?")[0]
    return home.strip().partition("://")[2].rstrip("/?") or author


def _is_private_feed(channel: Element, address: str) -> bool:
    """Tell whether a feed's title, address or links show that it may include private posts."""
    links = [link.get("href") or _element_text(link) for link in channel.iterchildren("{*}link")]
    has_private_title = (_child_text(channel, "title") or "").startswith(_PRIVATE_TITLE)
    return has_private_title or any(_PRIVATE_ADDRESS.search(unquote(url)) for url in [address, *links])


def _children(element: Element, name: str) -> list[Element]:
    """Return the children with a name, which is in the element's own namespace unless it states one.

    This keeps `media:title` from being read as the title.
    """
    namespace = element.tag[: element.tag.find("}") + 1]
    return list(element.iterchildren(name if name.startswith("{") else namespace + name))


def _element_text(element: Element) -> str:
    """Return all the text inside an element, trimmed and with HTML entities decoded."""
    text = "".join(map(str, element.itertext())).strip()
    # The XML parser does not decode HTML entities such as &nbsp;.
    return html.unescape(text) if len(element) or element.get("type") == "html" else text


def _child_text(element: Element, *names: str) -> str | None:
    """Return the first non-empty text among the children with these names, trying the names in order."""
    return next(
        filter(None, (_element_text(child) for name in names for child in _children(element, name))), None
    )


def _author(element: Element) -> str | None:
    """Return the author's name from an entry or a channel."""
    named = (_child_text(author, "name") for author in _children(element, "author"))
    return next(filter(None, named), None) or _child_text(element, f"{_DC}creator", "author")


def _link(element: Element) -> str | None:
    """Return the URL that an entry or a channel links to, or else its id if that is a web address."""
    for link in _children(element, "link"):
        if link.get("rel", "alternate") == "alternate" and (
            address := link.get("href") or _element_text(link)
        ):
            with suppress(ValueError):
                is_relative = link.base and "://" in link.base and "://" not in address
                return urljoin(link.base or "", address) if is_relative else address
    entry_id = element.get(_ABOUT) or _child_text(element, "guid", "id")
    return entry_id if entry_id and entry_id.startswith(("http://", "https://")) else None


def _entry_time(item: Element) -> str | None:
    """Return an entry's time as text. An RFC 822 time with a zone becomes ISO 8601; others are unchanged."""
    written = _child_text(item, "pubDate", "published", "issued", f"{_DC}date", "{*}updated", "modified")
    with suppress(ValueError, OverflowError):
        time = parsedate_to_datetime(written or "")
        if time.tzinfo or (written or "").endswith("-0000"):
            return time.replace(tzinfo=time.tzinfo or UTC).isoformat()
    return written


def _entry_tags(item: Element) -> list[str]:
    """Return an entry's categories and subjects. A single dc:subject is split at spaces."""
    categories = [child.get("term") or _element_text(child) for child in _children(item, "category")]
    subjects = [_element_text(child) for child in _children(item, f"{_DC}subject")]
    return [tag for tag in categories if tag] + (subjects[0].split() if len(subjects) == 1 else subjects)
