"""Runs one crawl of Bluesky."""

from typing import Any

from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.sites.bluesky.accounts import Accounts
from delicious_assets.sources.sites.bluesky.jetstream import Jetstream
from delicious_assets.sources.sites.bluesky.records import FOLLOW
from delicious_assets.sources.sites.failures import CrawlError
from delicious_assets.sources.sites.journal import Journal
from delicious_assets.sources.sites.session import CrawlSession


def crawl_bluesky(session: CrawlSession) -> None:
    """Crawl Bluesky: hashtags from Jetstream with up to half of the request budget, and then accounts."""
    if not session.journal.cursor("has_messages"):
        _convert_bare_posts(session.journal)
    accounts = Accounts(session)
    if hashtags := [target[1:] for target in session.crawl.targets if target.startswith("#")]:
        try:
            Jetstream(session, accounts, hashtags).catch_up()
        except CrawlError as failure:
            session.problems.append(str(failure))
    accounts.crawl()


def _convert_bare_posts(journal: Journal) -> None:
    """Turn the posts that version 0.2 stored into messages with no text, and have accounts read again.

    Reading an account's posts again supplies their text. The stream cannot, since it replays only hours.
    """

    def to_message(post: dict[str, Any]) -> dict[str, Any]:
        """Return a bare post's fields, with the URIs and the link that its key and bookmark give."""
        if post.get("message") or not post["key"]:
            return post
        bookmark = post["bookmark"]
        return post | {
            "message": post["key"],
            "repost": bookmark.removeprefix(MESSAGE) if post["reposts"] else None,
            "links": [] if bookmark.startswith(MESSAGE) else [bookmark],
        }

    journal.rewrite_posts(to_message)
    accounts = {
        key: account | {"lists": {name: one for name, one in account["lists"].items() if name == FOLLOW}}
        for key, account in journal.cursors("account:").items()
        if "lists" in account
    }
    journal.save([], accounts | {"has_messages": True})
