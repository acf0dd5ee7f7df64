"""Crawls Pinboard: its public feeds, which have no paging and are polled, and the token owner's account."""

from typing import Any
from urllib.parse import quote

from delicious_assets.sources.post import Post
from delicious_assets.sources.sites.clock import to_utc_text
from delicious_assets.sources.sites.failures import CrawlError, Refusal
from delicious_assets.sources.sites.rate_limits import Rate
from delicious_assets.sources.sites.session import CrawlSession, PageReader
from delicious_assets.sources.sites.tokens import read_token

_FEEDS = "https://feeds.pinboard.in"
_API = "https://api.pinboard.in"
_RATE = Rate(1, 3)
_ALL_POSTS_RATE = Rate(1, 300)
_FEED_POSTS = 400


def page_readers(session: CrawlSession) -> list[PageReader]:
    """Return a page reader for each Pinboard target."""
    return [
        _read_own_account(session) if target == "own" else _read_feed(target, session)
        for target in session.crawl.targets
    ]


def _read_feed(target: str, session: CrawlSession) -> PageReader:
    """Fetch and save the latest posts of one public feed, and then yield once."""
    url = f"{session.address(_FEEDS)}/json/{quote(target, safe=':')}/"
    items = session.client.get(url, {"count": _FEED_POSTS}, rates=(_RATE,)).json()
    posts = [_parse_feed_post(item) for item in items]
    if len(posts) >= _FEED_POSTS and not session.journal.has_post(posts[-1]):
        session.notes.append(
            f"{target} shows only its latest {_FEED_POSTS} posts, so earlier ones are missing"
        )
    session.save(posts, {})
    yield


def _read_own_account(session: CrawlSession) -> PageReader:
    """Replace the stored posts of the token owner's account if it has changed, and then yield once."""
    user, colon, _ = read_token(session.crawl).partition(":")
    if not colon:
        raise Refusal(f"set {session.crawl.token_variable} to your Pinboard API token, USER:TOKEN")
    api, key = f"{session.address(_API)}/v1/posts", f"account:{user}"
    cursor = session.journal.cursor(key, {})
    params = {"format": "json"}
    updated = session.client.get(f"{api}/update", params, rates=(_RATE,), login="query").json()["update_time"]
    if updated == cursor.get("updated"):
        return
    items = session.client.get(f"{api}/all", params, rates=(_RATE, _ALL_POSTS_RATE), login="query").json()
    if not isinstance(items, list):
        raise CrawlError("Pinboard did not answer with a list of posts")
    session.save([_parse_api_post(user, item) for item in items], {})
    session.journal.delete_unseen("posts", session.journal.crawl_time, user)
    session.save([], {key: {"updated": updated}})
    yield


def _parse_feed_post(item: dict[str, Any]) -> Post:
    """Convert an item of a public JSON feed to a Post."""
    return Post(
        user=item.get("a"),
        bookmark=item.get("u"),
        title=item.get("d") or None,  # A missing title is `false`.
        tags=[tag for tag in item.get("t") or [] if tag],  # An untagged post has the one tag "".
        time=to_utc_text(item.get("dt")),
    ).with_dotted_tags_private()


def _parse_api_post(user: str, item: dict[str, Any]) -> Post:
    """Convert an item of the API's `posts/all` reply to a Post by this user."""
    return Post(
        user=user,
        bookmark=item.get("href"),
        title=item.get("description") or None,
        tags=str(item.get("tags") or "").split(),
        time=to_utc_text(item.get("time")),
        private=item.get("shared") == "no",
    ).with_dotted_tags_private()
