"""Crawls Bluesky: accounts from their own data servers, and hashtags from Jetstream. A user's id is a DID.

Importing `atproto` takes most of a second, so nothing imports this package until Bluesky is crawled.
"""

from delicious_assets.sources.sites.bluesky.accounts import Accounts
from delicious_assets.sources.sites.bluesky.jetstream import Jetstream
from delicious_assets.sources.sites.failures import CrawlError
from delicious_assets.sources.sites.session import CrawlSession


def crawl_bluesky(session: CrawlSession) -> None:
    """Crawl Bluesky: hashtags from Jetstream with up to half of the request budget, and then accounts."""
    accounts = Accounts(session)
    if hashtags := [target[1:] for target in session.crawl.targets if target.startswith("#")]:
        try:
            Jetstream(session, accounts, hashtags).catch_up()
        except CrawlError as failure:
            session.problems.append(str(failure))
    accounts.crawl()
