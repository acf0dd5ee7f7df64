"""Converts Mastodon statuses to messages."""

from dataclasses import replace
from typing import Any, TypeAlias

import polars as pl
from lxml import etree

from delicious_assets.compute.engine import sql
from delicious_assets.sources import prose
from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.sites.clock import to_utc_text
from delicious_assets.sources.sites.mastodon.authors import Authors
from delicious_assets.sources.sites.rows import Message, replace_surrogates

Status: TypeAlias = dict[str, Any]

# Mentions, hashtags and the "RE:" before a quote are links too.
_LINKS = etree.XPath(
    """//a[starts-with(@href, 'http') and not(
        contains(@class, 'mention') or contains(@class, 'hashtag') or contains(concat(' ', @rel), ' tag')
        or starts-with(., '#') or starts-with(., '@') or ancestor::*[contains(@class, 'quote-inline')]
    )]/@href"""
)
_TEXT_SQL = f"""SELECT nullif(concat_ws(chr(10) || chr(10),
    {prose.cleaned_text("spoiler_text")}, {prose.cleaned_text(prose.html_to_text("content"))}), '')
    FROM statuses"""


def public_messages(page: list[Status], authors: Authors) -> list[Message]:
    """Return the public statuses, and public reposts of public statuses, of those who have not opted out."""
    public = []
    for status in page:
        original = status.get("reblog") or status
        is_public = status["visibility"] == original["visibility"] == "public"
        if (
            is_public
            and authors.check_consent(original["account"])
            and authors.register_author(status["account"])
        ):
            public.append(status)
    texts = _extract_texts(public) if public else []
    return [_parse_status(status, text, authors) for status, text in zip(public, texts, strict=True)]


def _parse_status(status: Status, text: str | None, authors: Authors) -> Message:
    """Convert a status to a Message, whose bookmark is its first link, or else the status itself.

    A repost's bookmark is the original status. It has the original's tags and links, but not its text, which
    some servers repeat in the repost.
    """
    original = status.get("reblog") or status
    user, uri, titles = authors.user_id(status["account"]), original.get("uri"), _extract_links(original)
    own_bookmark = uri and MESSAGE + uri
    message = Message(
        user=user,
        bookmark=own_bookmark,
        title=None,
        tags=[tag["name"] for tag in original.get("tags") or []],
        time=to_utc_text(status.get("created_at")),
        message=uri,
        links=list(titles),
        key=str(status["id"]),
    )
    if original is not status:
        # Pleroma gives a repost its original's URI.
        own_uri = status["uri"] if status.get("uri") not in (None, uri) else f"{uri}#repost-by-{user}"
        return replace(message, message=own_uri, repost=uri, reposts=authors.user_id(original["account"]))
    bookmark, title = next(iter(titles.items()), (own_bookmark, None))
    reply_key = str(status["in_reply_to_id"]) if status.get("in_reply_to_id") else None
    mentioned = [account for account in status.get("mentions") or [] if account.get("acct")]
    names_by_id = {one.get("id"): authors.user_id(one) for one in [*mentioned, status["account"]]}
    return replace(
        message,
        bookmark=bookmark,
        title=title,
        text=text,
        # A blurhash is computed from the picture, so copies of it share one on every server.
        media=[one["blurhash"] for one in status.get("media_attachments") or [] if one.get("blurhash")],
        mentions=list(map(authors.user_id, mentioned)),
        reply=reply_key and authors.message_id(reply_key),
        replied=reply_key and names_by_id.get(status.get("in_reply_to_account_id", "")),
        reply_key=reply_key,
    )


def _extract_texts(statuses: list[Status]) -> list[str | None]:
    """Return each status as plain text. Its content warning comes first, so that a reader meets it first."""
    written = {
        name: [replace_surrogates(status.get(name) or "") for status in statuses]
        for name in ("spoiler_text", "content")
    }
    return sql(_TEXT_SQL, statuses=pl.DataFrame(written)).pl().to_series().to_list()


def _extract_links(status: Status) -> dict[str, str | None]:
    """Map the URL of a status's preview card to its title, and then each other link in its text to None.

    Some software ends a status with a link to that same status, which shares no page.
    """
    card = status.get("card") or {}
    titles = {card["url"]: card.get("title") or None} if card.get("url") else {}
    links = [*titles, *_links_in_html(status.get("content") or "")]
    return {link: titles.get(link) for link in links if link not in (status.get("url"), status.get("uri"))}


def _links_in_html(content: str) -> list[str]:
    """Return the URLs that a status's HTML links to, without mentions, hashtags and quoted statuses.

    They are needed because a status with a picture or a quote has no card, and a remote status's card comes
    late.
    """
    page = etree.HTML(f"<p>{content}".encode(errors="replace"), etree.HTMLParser(encoding="utf-8"))
    links: Any = _LINKS(page)
    return list(map(str, links))
