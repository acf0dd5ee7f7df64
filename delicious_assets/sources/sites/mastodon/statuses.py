"""A status as a post."""

from typing import Any, TypeAlias

from lxml import etree

from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.sites.clock import utc
from delicious_assets.sources.sites.mastodon.authors import Authors
from delicious_assets.sources.sites.rows import Message

Status: TypeAlias = dict[str, Any]

# Mentions, hashtags and the "RE:" before a quote are links too.
_LINKS = etree.XPath(
    """//a[starts-with(@href, 'http') and not(
        contains(@class, 'mention') or contains(@class, 'hashtag') or contains(concat(' ', @rel), ' tag')
        or starts-with(., '#') or starts-with(., '@') or ancestor::*[contains(@class, 'quote-inline')]
    )]/@href"""
)


def public_messages(page: list[Status], authors: Authors) -> list[Message]:
    """Return the public statuses, and public reposts of public statuses, of those who have not opted out."""
    messages = []
    for status in page:
        original = status.get("reblog") or status
        if status["visibility"] == original["visibility"] == "public" and authors.admit(original["account"]):
            reposts = None if original is status else authors.name(original["account"])
            if authors.meet(status["account"]):
                messages.append(message_of(status, authors.name(status["account"]), reposts))
    return messages


def message_of(status: Status, user: str, reposts: str | None) -> Message:
    """A repost is a post of the original status. Any other is one of its link, or else of itself."""
    original = status.get("reblog") or status
    link, title = (None, None) if reposts else _link(status)
    uri = original.get("uri")
    return Message(
        user=user,
        bookmark=link or (uri and MESSAGE + uri),
        title=title,
        tags=[tag["name"] for tag in original.get("tags") or []],
        time=utc(status.get("created_at")),
        key=str(status["id"]),
        reposts=reposts,
    )


def _link(status: Status) -> tuple[str | None, str | None]:
    """Return the card's address and title, or else the first link in the text.

    Some software ends a status with a link to that same status, which shares no page.
    """
    own, card = (status.get("url"), status.get("uri")), status.get("card") or {}
    if card.get("url") and card["url"] not in own:
        return card["url"], card.get("title") or None
    return next((link for link in _links_in(status.get("content") or "") if link not in own), None), None


def _links_in(content: str) -> list[str]:
    """A status with a picture or a quote has no card, and that of another server's comes late."""
    page = etree.HTML(f"<p>{content}".encode(errors="replace"), etree.HTMLParser(encoding="utf-8"))
    links: Any = _LINKS(page)
    return list(map(str, links))
