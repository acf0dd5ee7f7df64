"""Converts Mastodon statuses to posts."""

from typing import Any, TypeAlias

from lxml import etree

from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.sites.clock import to_utc_text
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
        if status["visibility"] == original["visibility"] == "public" and authors.check_consent(
            original["account"]
        ):
            reposts = None if original is status else authors.user_id(original["account"])
            if authors.register_author(status["account"]):
                messages.append(parse_status(status, authors.user_id(status["account"]), reposts))
    return messages


def parse_status(status: Status, user: str, reposts: str | None) -> Message:
    """Convert a status to a Message, whose bookmark is the link that it shares, or else the status itself.

    A repost's bookmark is the original status.
    """
    original = status.get("reblog") or status
    link, title = (None, None) if reposts else _extract_link(status)
    uri = original.get("uri")
    return Message(
        user=user,
        bookmark=link or (uri and MESSAGE + uri),
        title=title,
        tags=[tag["name"] for tag in original.get("tags") or []],
        time=to_utc_text(status.get("created_at")),
        key=str(status["id"]),
        reposts=reposts,
    )


def _extract_link(status: Status) -> tuple[str | None, str | None]:
    """Return the URL and title of a status's preview card, or else the first link in its text.

    Some software ends a status with a link to that same status, which shares no page.
    """
    own_urls, card = (status.get("url"), status.get("uri")), status.get("card") or {}
    if card.get("url") and card["url"] not in own_urls:
        return card["url"], card.get("title") or None
    return next(
        (link for link in _links_in_html(status.get("content") or "") if link not in own_urls), None
    ), None


def _links_in_html(content: str) -> list[str]:
    """Return the URLs that a status's HTML links to, without mentions, hashtags and quoted statuses.

    They are needed because a status with a picture or a quote has no card, and a remote status's card comes
    late.
    """
    page = etree.HTML(f"<p>{content}".encode(errors="replace"), etree.HTMLParser(encoding="utf-8"))
    links: Any = _LINKS(page)
    return list(map(str, links))
