"""Any RSS or Atom feed, with its earlier pages where it links to them (RFC 5005) or is a Shaarli's.

The cursor lists the earlier pages still to be read, each with the time `until` at which to stop. A
linkding's or a Shaarli's whole list replaces the posts that were stored.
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
from delicious_assets.sources.sites.addresses import is_same_server, place
from delicious_assets.sources.sites.client import Reply
from delicious_assets.sources.sites.clock import utc
from delicious_assets.sources.sites.failures import Failure, Refusal
from delicious_assets.sources.sites.pace import Rate
from delicious_assets.sources.sites.redaction import PostRedactor, possible_keys
from delicious_assets.sources.sites.visit import Reading, Visit

_RATE = Rate(1, 1)
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_LINKDING = re.compile(r"(?P<home>.*)/feeds/(?:(?P<key>\w{20,})/(?:all|unread)|(?:\w{20,}/)?shared)/?")
_LINKDING_TITLE = re.compile(r"(?:All|Unread|Shared|Public shared) bookmarks(?: \((?P<user>.+)\))?")


@dataclass(frozen=True)
class _Page:
    posts: list[Post]
    earlier: str | None = None
    """The address of the page before it."""
    is_whole: bool = False
    """It holds every post that the site has for this feed."""
    is_shaarli: bool = False


def readings(visit: Visit) -> list[Reading]:
    return [_read(str(visit.crawl.address), visit)]


def _read(url: str, visit: Visit) -> Reading:
    cursor = visit.journal.cursor("feed", {"conditions": {}, "newest": "", "pages": []})
    pages, address = cursor["pages"], httpx.URL(url)
    if "owner" not in cursor:
        # Format 1 named a feed without its query, and its user stays one user.
        cursor |= {"owner": _owner(address, is_new=not cursor["newest"]), "conditions": {}}
    if possible_keys(url) and not cursor.get("is_redacted"):
        # Up to version 0.2, posts could be stored with the key.
        visit.journal.rewrite_posts(PostRedactor(url))
        cursor["is_redacted"] = True
        visit.journal.save([], {"feed": cursor})
    if _LINKDING.fullmatch(address.path):
        address = address.copy_set_param("limit", "")  # Or it stops at 100 entries.
    reply = visit.client.get(str(address), rates=(_RATE,), headers=cursor["conditions"])
    if reply.status != 304:
        page = _page(reply, url, cursor["owner"], visit)
        posts, earlier = page.posts, page.earlier
        if page.is_whole:
            pages.clear()
        elif page.is_shaarli and cursor.get("whole_at", 0) <= visit.due_by:
            pages[:] = [{"url": earlier, "until": ""}]
        elif _reaches_no_known_post(posts, cursor["newest"], visit):
            if earlier:
                pages.insert(0, {"url": earlier, "until": cursor["newest"]})
            elif cursor["newest"]:
                visit.notes.append("every entry was new, so some may have come and gone: crawl more often")
        # A validator that is not ASCII could not be sent back.
        given = {
            name: value for name in _CONDITIONS if (value := reply.headers.get(name)) and value.isascii()
        }
        cursor["conditions"] = {_CONDITIONS[name]: value for name, value in given.items()}
        cursor["newest"] = visit.newest(posts, cursor["newest"])
        _save(page, cursor, visit)
        yield

    while pages:
        yield from _read_back(url, cursor, visit)


def _read_back(url: str, cursor: dict[str, Any], visit: Visit) -> Reading:
    """Follow the links from the first of the cursor's pages, until they end, loop or reach its time."""
    page, asked = cursor["pages"][0], {url}
    while page["url"]:
        asked.add(page["url"])
        try:
            reply = visit.client.get(page["url"], rates=(_RATE,))
            found = _page(reply, url, cursor["owner"], visit)
        except Refusal as refusal:
            if refusal.status not in (404, 410):
                raise
            found = _Page([])  # Many feeds link to a next page from their last one.
        goes_on = found.earlier not in asked and any(
            (post.time or "") >= page["until"] for post in found.posts
        )
        page["url"] = found.earlier if goes_on else None
        if not page["url"]:
            del cursor["pages"][0]
        _save(found, cursor, visit)
        yield


def _save(page: _Page, cursor: dict[str, Any], visit: Visit) -> None:
    if page.is_whole:
        visit.save(page.posts, {})
        visit.journal.sweep("posts", visit.journal.stamp)
        cursor["whole_at"] = visit.journal.stamp
    visit.save([] if page.is_whole else page.posts, {"feed": cursor})


def _reaches_no_known_post(posts: list[Post], newest: str, visit: Visit) -> bool:
    """Whether there may be a gap below the page. Its first entry is no guide: that one may be pinned."""
    dated = [post for post in posts if post.time]
    if not dated or not newest:
        return bool(dated)
    return not any(visit.journal.has(post) for post in dated[1:] or dated)


def _page(reply: Reply, url: str, owner: str, visit: Visit) -> _Page:
    """A page of the feed at `url`. Entries without an author are the owner's."""
    try:
        channel = feed.channel_of(decoding.document(reply.body))
    except InputError as error:
        raise Failure(f"{place(reply.url)}: {error}") from None
    address, title = httpx.URL(url), _LINKDING_TITLE.match(channel.findtext("{*}title") or "")
    if linkding := _LINKDING.fullmatch(address.path):
        # It writes no author. Only its keyed `shared` feed pays no heed to ?user=.
        own = linkding["key"] and ((title and title["user"]) or _hashed(linkding["key"]))
        if user := own or (place(address).endswith("/feeds/shared") and address.params.get("user")):
            owner = f"{user}@{address.netloc.decode()}{linkding['home']}"
        elif title:
            visit.notes.append(
                "this linkding feed does not say whose each bookmark is, so all count as one user's: "
                "crawl /feeds/shared?user=NAME for each person"
            )
    posts = [
        replace(post, user=post.user or owner, bookmark=_absolute(post.bookmark, reply), time=utc(post.time))
        for post in feed.posts_in(channel, address=url)
    ]
    redacted = PostRedactor(url)
    posts = [Post(**redacted(vars(post))) for post in posts]
    is_shaarli = channel.findtext("{*}generator") == "Shaarli"
    if (linkding and title) or (is_shaarli and reply.url.params.get("nb") == "all"):
        return _Page(posts, is_whole=True)
    earlier = str(reply.url.copy_set_param("nb", "all")) if is_shaarli else _earlier_page(channel, reply)
    return _Page(posts, earlier, is_shaarli=is_shaarli)


def _owner(address: httpx.URL, *, is_new: bool) -> str:
    """A query or a key may be all that tells two people apart, and may be secret."""
    name = place(address).rstrip("/")
    return f"{name}#{_hashed(str(address))}" if is_new and (address.query or "***" in name) else name


def _hashed(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:8]


def _absolute(link: str | None, reply: Reply) -> str | None:
    return urljoin(str(reply.url), link) if link and link.startswith("/") else link


def _earlier_page(channel: Element, reply: Reply) -> str | None:
    for link in channel.iterchildren("{http://www.w3.org/2005/Atom}link"):
        if link.get("rel") in ("next", "prev-archive"):
            earlier = reply.url.join(link.get("href", ""))
            # A feed does not get to send the crawler to other servers.
            if is_same_server(earlier, reply.url):
                return str(earlier)
    return None
