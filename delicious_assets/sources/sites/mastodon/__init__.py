"""Crawls Mastodon for the statuses of hashtags and accounts, and for whom their authors follow.

Ids are opaque, so they are handed back to the server and never compared.
"""

from itertools import islice
from urllib.parse import quote

from delicious_assets.sources.sites.mastodon.authors import Authors
from delicious_assets.sources.sites.mastodon.recheck import Recheck
from delicious_assets.sources.sites.mastodon.server import Server
from delicious_assets.sources.sites.mastodon.statuses import public_messages
from delicious_assets.sources.sites.session import CrawlSession, PageReader

_STATUSES_PER_PAGE = 40


def crawl_mastodon(session: CrawlSession) -> None:
    """Crawl a Mastodon server: recheck stored statuses, read the timelines, and read authors' follows.

    A tenth of the request budget goes to rechecks, up to half to timelines, and the rest to lists of follows.
    """
    if not session.journal.cursor("has_messages"):
        # Up to version 0.2, a status was stored as a bare post. Checking it again makes it a message.
        session.journal.mark_posts_unseen()
        session.journal.save([], {"has_messages": True})
    server = Server(session)
    authors = Authors(server, session)
    budget, client = session.settings.requests, session.client
    tenth = max(budget // 10, 1)
    recheck = Recheck(server, authors, session)
    rechecks = recheck.read()
    timelines = session.round_robin(
        [_read_timeline(target, server, authors, session) for target in session.crawl.targets]
    )
    try:
        list(islice(rechecks, tenth))
        for pages, _ in enumerate(timelines, 1):
            if pages >= tenth and client.requests_left <= max(
                budget // 2, authors.estimate_priority_requests() + tenth
            ):
                break
        authors.read_lists()
        for _ in timelines:
            authors.read_lists()
        list(rechecks)
    finally:
        session.journal.link_replies()
        session.journal.save([], {})
        authors.report()
        recheck.report()


def _read_timeline(target: str, server: Server, authors: Authors, session: CrawlSession) -> PageReader:
    """Fetch and save a hashtag's or account's statuses, yielding after each page.

    It reads forwards from the newest status seen, and then backwards from the oldest. Only an empty page
    marks the end.
    """
    key = f"timeline:{target.lower()}"
    cursor = session.journal.cursor(key, {})
    if target.startswith("#"):
        path = f"v1/timelines/tag/{quote(target[1:], safe='')}"
    elif not (path := cursor.get("path")):
        account = server.get("v1/accounts/lookup", acct=target[1:]).json()
        if not authors.register_author(account):
            session.notes.append(f"{target} asks not to be indexed, and was left out")
            return
        path = cursor["path"] = f"v1/accounts/{quote(str(account['id']), safe='')}/statuses"
        authors.save([], {key: cursor})

    while "newest" in cursor and (
        page := server.get(path, limit=_STATUSES_PER_PAGE, min_id=cursor["newest"]).json()
    ):
        cursor["newest"] = page[0]["id"]
        authors.save(public_messages(page, authors), {key: cursor})
        yield
    while not cursor.get("is_exhausted"):
        if page := server.get(path, limit=_STATUSES_PER_PAGE, max_id=cursor.get("oldest")).json():
            cursor.setdefault("newest", page[0]["id"])
            cursor["oldest"] = page[-1]["id"]
        elif "oldest" in cursor:
            cursor["is_exhausted"] = True
        else:
            session.notes.append(
                f"{target} gave no status: there is none, or the server has disabled this feed"
            )
            return
        authors.save(public_messages(page, authors), {key: cursor})
        yield
