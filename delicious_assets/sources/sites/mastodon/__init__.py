"""Mastodon: the statuses of hashtags and accounts, and whom their authors follow.

Ids are opaque, so they are handed back to the server and never compared.
"""

from itertools import islice
from urllib.parse import quote

from delicious_assets.sources.sites.mastodon.authors import Authors
from delicious_assets.sources.sites.mastodon.recheck import Recheck
from delicious_assets.sources.sites.mastodon.server import Server
from delicious_assets.sources.sites.mastodon.statuses import public_messages
from delicious_assets.sources.sites.visit import Reading, Visit

_STATUSES_A_PAGE = 40


def read(visit: Visit) -> None:
    """A tenth of the budget rechecks what is stored, up to half reads timelines, and the rest reads lists."""
    server = Server(visit)
    authors = Authors(server, visit)
    budget, client = visit.settings.requests, visit.client
    tenth = max(budget // 10, 1)
    recheck = Recheck(server, authors, visit)
    rechecks = recheck.read()
    timelines = visit.in_turn([_timeline(target, server, authors, visit) for target in visit.crawl.targets])
    try:
        list(islice(rechecks, tenth))
        for pages, _ in enumerate(timelines, 1):
            if pages >= tenth and client.left <= max(budget // 2, authors.pages_of_leaders() + tenth):
                break
        authors.read_lists()
        for _ in timelines:
            authors.read_lists()
        list(rechecks)
    finally:
        authors.report()
        recheck.report()


def _timeline(target: str, server: Server, authors: Authors, visit: Visit) -> Reading:
    """Read up from the newest status seen, then down from the oldest. Only an empty page is the end."""
    key = f"timeline:{target.lower()}"
    cursor = visit.journal.cursor(key, {})
    if target.startswith("#"):
        path = f"v1/timelines/tag/{quote(target[1:], safe='')}"
    elif not (path := cursor.get("path")):
        account = server.get("v1/accounts/lookup", acct=target[1:]).json()
        if not authors.meet(account):
            visit.notes.append(f"{target} asks not to be indexed, and was left out")
            return
        path = cursor["path"] = f"v1/accounts/{quote(str(account['id']), safe='')}/statuses"
        authors.save([], {key: cursor})

    while "newest" in cursor and (
        page := server.get(path, limit=_STATUSES_A_PAGE, min_id=cursor["newest"]).json()
    ):
        cursor["newest"] = page[0]["id"]
        authors.save(public_messages(page, authors), {key: cursor})
        yield
    while not cursor.get("is_exhausted"):
        if page := server.get(path, limit=_STATUSES_A_PAGE, max_id=cursor.get("oldest")).json():
            cursor.setdefault("newest", page[0]["id"])
            cursor["oldest"] = page[-1]["id"]
        elif "oldest" in cursor:
            cursor["is_exhausted"] = True
        else:
            visit.notes.append(
                f"{target} gave no status: there is none, or the server has disabled this feed"
            )
            return
        authors.save(public_messages(page, authors), {key: cursor})
        yield
