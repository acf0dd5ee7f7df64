"""Crawls BibSonomy for the bookmarks of a tag, of a user, or of everyone.

Its API pages by position, newest first, so each post added or deleted moves all the older ones. A target's
cursor lists the `stretches` of positions still to be read. Each has its `start` position, the `last` post
read above it, and the time `until` below which all posts have been read or belong to another stretch.
"""

from typing import Any

from delicious_assets.sources.post import Post
from delicious_assets.sources.sites.clock import to_utc_text
from delicious_assets.sources.sites.failures import CrawlError, Refusal
from delicious_assets.sources.sites.rate_limits import Rate
from delicious_assets.sources.sites.session import CrawlSession, PageReader
from delicious_assets.sources.sites.tokens import read_token

_SITE = "https://www.bibsonomy.org"
_RATE = Rate(1, 1)  # BibSonomy documents no limit.
_PAGE_SIZE = 1000
_UPDATE_PAGE_SIZE = 50  # The first page of an update is small, since usually few posts are new.
_OVERLAP = 20
_MAX_POSITION = 100_000  # The API pages no deeper than this, except in one user's posts.


def page_readers(session: CrawlSession) -> list[PageReader]:
    """Return a page reader for each BibSonomy target. Raise CrawlError if the API key is not set."""
    if ":" not in read_token(session.crawl):
        raise CrawlError(f"set {session.crawl.token_variable} to your BibSonomy name and API key, NAME:KEY")
    return [_read_target(target, session) for target in session.crawl.targets]


def _read_target(target: str, session: CrawlSession) -> PageReader:
    """Fetch and save a target's new and unread posts, yielding after each page.

    A user's posts are periodically read in full, and those that are no longer listed are deleted.
    """
    key = f"posts:{target}"
    cursor = session.journal.cursor(key, {"newest": "", "stretches": []})
    stretches = cursor["stretches"]
    until = cursor["newest"]
    if target.startswith("u:") and not stretches and cursor.get("whole_at", 0) <= session.reread_cutoff:
        cursor["began"], until = session.journal.crawl_time, ""
    stretches.insert(0, {"start": 0, "last": None, "until": until})
    while stretches:
        stretch = stretches[0]
        start, end = _next_page_range(stretch, target)
        posts = _fetch_page(target, start, end, session)
        if start and not _overlaps_previous_page(posts, stretch["last"]):
            # Deletions have moved unread posts up, past the overlap.
            stretch["start"] = max(start - _PAGE_SIZE + 2 * _OVERLAP, 0)
        else:
            new_posts = sum(
                (post.time or "") >= stretch["until"] and not session.journal.has_post(post) for post in posts
            )
            for older in stretches[1:]:
                older["start"] += new_posts
            cursor["newest"] = session.latest_time(posts, cursor["newest"])
            if len(posts) < end - start or (posts[-1].time or "") < stretch["until"]:
                del stretches[0]
            elif end == _MAX_POSITION and not target.startswith("u:"):
                cursor["is_cut_off"] = True
                stretches.clear()
            else:
                stretch |= {"start": end, "last": _post_identity(posts[-1])}
        session.save(posts, {key: cursor})
        yield
    if "began" in cursor:
        session.journal.delete_unseen("posts", cursor["began"], target[2:])
        cursor["whole_at"] = cursor.pop("began")
        session.save([], {key: cursor})
    if cursor.get("is_cut_off"):
        session.notes.append(f"BibSonomy gives only the latest {_MAX_POSITION:,} posts of {target}")


def _next_page_range(stretch: dict[str, Any], target: str) -> tuple[int, int]:
    """Return the start and end positions of a stretch's next page, which overlaps the previous page."""
    start = max(stretch["start"] - _OVERLAP, 0)
    end = start + (_UPDATE_PAGE_SIZE if stretch["until"] and not stretch["last"] else _PAGE_SIZE)
    return (
        (start, end)
        if target.startswith("u:")
        else (min(start, _MAX_POSITION - _OVERLAP), min(end, _MAX_POSITION))
    )


def _post_identity(post: Post) -> list[str]:
    """Return a post's time, user and bookmark, by which it is recognised on a later page."""
    return [post.time or "", post.user or "", post.bookmark or ""]


def _overlaps_previous_page(posts: list[Post], last: list[str]) -> bool:
    """Tell whether the page leaves no gap below the last post read: it has that post, or a newer one."""
    return any(_post_identity(post) == last or (post.time or "") > last[0] for post in posts)


def _fetch_page(target: str, start: int, end: int, session: CrawlSession) -> list[Post]:
    """Request a target's posts between two positions from the API."""
    params = {"resourcetype": "bookmark", "format": "json", "start": start, "end": end}
    if target != "recent":
        params["tags" if target.startswith("t:") else "user"] = target[2:]
    reply = session.client.get(
        f"{session.address(_SITE)}/api/posts", params, rates=(_RATE,), login="basic"
    ).json()
    if reply["stat"] != "ok":
        raise Refusal(f"BibSonomy refused: {reply.get('error')}")
    return [_parse_post(item) for item in reply.get("posts", {}).get("post", [])]


def _parse_post(item: dict[str, Any]) -> Post:
    """Convert a post of BibSonomy's API to a Post, which is private unless its groups include `public`."""
    bookmark = item.get("bookmark", {})
    groups = [group["name"] for group in item.get("group", [])]
    return Post(
        user=item.get("user", {}).get("name"),
        bookmark=bookmark.get("url"),
        title=bookmark.get("title"),
        tags=[tag["name"] for tag in item.get("tag", [])],
        time=to_utc_text(item.get("postingdate")),
        private=bool(groups) and "public" not in groups,
    )
