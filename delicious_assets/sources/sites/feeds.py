"""Crawls any RSS or Atom feed, with its earlier pages if it links to them (RFC 5005) or is from Shaarli.

The cursor lists the earlier pages still to be read, each with the time `until` at which to stop. A complete
list from linkding or Shaarli replaces the posts that were stored.
"""

import re
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any
from urllib.parse import urljoin

import httpx

from delicious_assets.errors import InputError
from delicious_assets.sources import decoding, feed
from delicious_assets.sources.markup import Element
from delicious_assets.sources.post import Post
from delicious_assets.sources.sites.addresses import display_url, is_same_server
from delicious_assets.sources.sites.client import Reply
from delicious_assets.sources.sites.clock import to_utc_text
from delicious_assets.sources.sites.failures import CrawlError, Refusal
from delicious_assets.sources.sites.rate_limits import Rate
from delicious_assets.sources.sites.redaction import PostRedactor, possible_keys
from delicious_assets.sources.sites.session import CrawlSession, PageReader

_RATE = Rate(1, 1)
_CONDITIONAL_HEADERS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_LINKDING = re.compile(r"(?P<home>.*)/feeds/(?:(?P<key>\w{20,})/(?:all|unread)|(?:\w{20,}/)?shared)/?")
_LINKDING_TITLE = re.compile(r"(?:All|Unread|Shared|Public shared) bookmarks(?: \((?P<user>.+)\))?")


@dataclass(frozen=True)
class _Page:
    """Holds the posts of one page of a feed, and what the page says about the rest of the feed."""

    posts: list[Post]
    older_url: str | None = None
    """This is the address of the next older page, if there is one."""
    is_whole: bool = False
    """This is true if the page holds every post that the site has for this feed."""
    is_shaarli: bool = False


def page_readers(session: CrawlSession) -> list[PageReader]:
    """Return a list with the one page reader of the crawl's feed."""
    return [_read_feed(str(session.crawl.address), session)]


def _read_feed(url: str, session: CrawlSession) -> PageReader:
    """Fetch and save the feed's first page if it changed, then any unread older ones, yielding after each."""
    cursor = session.journal.cursor("feed", {"conditions": {}, "newest": "", "pages": []})
    pages, address = cursor["pages"], httpx.URL(url)
    if "owner" not in cursor:
        # Format 1 named a feed's owner without the query. An old crawl keeps that name, to stay one user.
        cursor |= {"owner": _default_author(address, is_new=not cursor["newest"]), "conditions": {}}
    if possible_keys(url) and not cursor.get("is_redacted"):
        # Up to version 0.2, posts could be stored with the key.
        session.journal.rewrite_posts(PostRedactor(url))
        cursor["is_redacted"] = True
        session.journal.save([], {"feed": cursor})
    if _LINKDING.fullmatch(address.path):
        address = address.copy_set_param("limit", "")  # Otherwise linkding stops at 100 entries.
    reply = session.client.get(str(address), rates=(_RATE,), headers=cursor["conditions"])
    if reply.status != 304:
        page = _parse_page(reply, url, cursor["owner"], session)
        posts, older_url = page.posts, page.older_url
        if page.is_whole:
            pages.clear()
        elif page.is_shaarli and cursor.get("whole_at", 0) <= session.reread_cutoff:
            pages[:] = [{"url": older_url, "until": ""}]
        elif _may_have_gap_below(posts, cursor["newest"], session):
            if older_url:
                pages.insert(0, {"url": older_url, "until": cursor["newest"]})
            elif cursor["newest"]:
                session.notes.append("every entry was new, so some may have come and gone: crawl more often")
        # A validator that is not ASCII could not be sent back.
        validators = {
            name: value
            for name in _CONDITIONAL_HEADERS
            if (value := reply.headers.get(name)) and value.isascii()
        }
        cursor["conditions"] = {_CONDITIONAL_HEADERS[name]: value for name, value in validators.items()}
        cursor["newest"] = session.latest_time(posts, cursor["newest"])
        _save_page(page, cursor, session)
        yield

    while pages:
        yield from _read_older_pages(url, cursor, session)


def _read_older_pages(url: str, cursor: dict[str, Any], session: CrawlSession) -> PageReader:
    """Fetch and save ever older pages from the cursor's first unread one, yielding after each.

    Stop when the links end or loop, or when the posts are older than that entry's `until`.
    """
    pending, visited = cursor["pages"][0], {url}
    while pending["url"]:
        visited.add(pending["url"])
        try:
            reply = session.client.get(pending["url"], rates=(_RATE,))
            page = _parse_page(reply, url, cursor["owner"], session)
        except Refusal as refusal:
            if refusal.status not in (404, 410):
                raise
            page = _Page([])  # Many feeds link to a next page from their last one.
        has_more = page.older_url not in visited and any(
            (post.time or "") >= pending["until"] for post in page.posts
        )
        pending["url"] = page.older_url if has_more else None
        if not pending["url"]:
            del cursor["pages"][0]
        _save_page(page, cursor, session)
        yield


def _save_page(page: _Page, cursor: dict[str, Any], session: CrawlSession) -> None:
    """Save a page's posts and the cursor. If the page is the whole feed, delete the posts that it lacks."""
    if page.is_whole:
        session.save(page.posts, {})
        session.journal.delete_unseen("posts", session.journal.crawl_time)
        cursor["whole_at"] = session.journal.crawl_time
    session.save([] if page.is_whole else page.posts, {"feed": cursor})


def _may_have_gap_below(posts: list[Post], newest: str, session: CrawlSession) -> bool:
    """Tell whether unread posts may lie below this page, because none of its posts is stored yet.

    The first entry is ignored, since it may be pinned.
    """
    dated = [post for post in posts if post.time]
    if not dated or not newest:
        return bool(dated)
    return not any(session.journal.has_post(post) for post in dated[1:] or dated)


def _parse_page(reply: Reply, url: str, owner: str, session: CrawlSession) -> _Page:
    """Parse a reply into a page of the feed at `url`, with the feed's secret keys redacted from its posts.

    Entries without an author are attributed to `owner`.
    """
    try:
        channel = feed.parse_channel(decoding.decode_document(reply.body))
    except InputError as error:
        raise CrawlError(f"{display_url(reply.url)}: {error}") from None
    address, title = httpx.URL(url), _LINKDING_TITLE.match(channel.findtext("{*}title") or "")
    if linkding := _LINKDING.fullmatch(address.path):
        # linkding names no author. ?user= tells whose posts they are, but the keyed `shared` feed ignores it.
        key_owner = linkding["key"] and ((title and title["user"]) or _short_hash(linkding["key"]))
        if user := key_owner or (
            display_url(address).endswith("/feeds/shared") and address.params.get("user")
        ):
            owner = f"{user}@{address.netloc.decode()}{linkding['home']}"
        elif title:
            session.notes.append(
                "this linkding feed does not say whose each bookmark is, so all count as one user's: "
                "crawl /feeds/shared?user=NAME for each person"
            )
    posts = [
        replace(
            post,
            user=post.user or owner,
            bookmark=_resolve_link(post.bookmark, reply),
            time=to_utc_text(post.time),
        )
        for post in feed.read_posts(channel, address=url)
    ]
    redact_post = PostRedactor(url)
    posts = [Post(**redact_post(vars(post))) for post in posts]
    is_shaarli = channel.findtext("{*}generator") == "Shaarli"
    if (linkding and title) or (is_shaarli and reply.url.params.get("nb") == "all"):
        return _Page(posts, is_whole=True)
    older_url = str(reply.url.copy_set_param("nb", "all")) if is_shaarli else _older_page_url(channel, reply)
    return _Page(posts, older_url, is_shaarli=is_shaarli)


def _default_author(address: httpx.URL, *, is_new: bool) -> str:
    """Return the user name for a feed's entries that have no author: the feed's host and path.

    A query or key may be all that tells two people apart, but may be secret, so a new crawl appends a hash.
    """
    name = display_url(address).rstrip("/")
    return f"{name}#{_short_hash(str(address))}" if is_new and (address.query or "***" in name) else name


def _short_hash(text: str) -> str:
    """Return the first eight hexadecimal digits of the text's SHA-256 digest."""
    return sha256(text.encode()).hexdigest()[:8]


def _resolve_link(link: str | None, reply: Reply) -> str | None:
    """Resolve a link that starts with a slash against the reply's URL. Return any other unchanged."""
    return urljoin(str(reply.url), link) if link and link.startswith("/") else link


def _older_page_url(channel: Element, reply: Reply) -> str | None:
    """Return the URL of the feed's `next` or `prev-archive` page, if it is on the same server."""
    for link in channel.iterchildren("{http://www.w3.org/2005/Atom}link"):
        if link.get("rel") in ("next", "prev-archive"):
            older_url = reply.url.join(link.get("href", ""))
            # A feed must not be able to send the crawler to other servers.
            if is_same_server(older_url, reply.url):
                return str(older_url)
    return None
