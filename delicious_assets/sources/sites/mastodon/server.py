"""Calls one Mastodon server's API, within its rate limits."""

from typing import Any

import httpx

from delicious_assets.sources.sites.client import Reply
from delicious_assets.sources.sites.failures import Refusal
from delicious_assets.sources.sites.rate_limits import Rate
from delicious_assets.sources.sites.session import CrawlSession

_RATE = Rate(300, 300)
_PAGING_RATE = Rate(300, 900)


class Server:
    """Makes a crawl's requests to one Mastodon server, and knows the domain of its local accounts."""

    def __init__(self, session: CrawlSession) -> None:
        self._session = session
        self.domain: str = session.journal.cursor("domain") or self._fetch_domain()

    def get(self, path: str, **params: Any) -> Reply:
        """Request a path under `/api/` with the crawl's token, leaving out the parameters that are None."""
        query = {name: value for name, value in params.items() if value is not None}
        rates = (_RATE, _PAGING_RATE) if query.keys() & {"max_id", "min_id"} else (_RATE,)
        return self._session.client.get(
            f"{self._session.address()}/api/{path}", query, rates=rates, login="bearer"
        )

    def fetch_by_ids(self, kind: str, ids: list[str]) -> list[dict[str, Any]] | None:
        """Fetch `statuses` or `accounts` by id in one request, and return those that the server lists.

        Return None if the server lacks this call, as it does before Mastodon 4.3.
        """
        try:
            found = self.get(f"v1/{kind}", **{"id[]": ids}).json()
        except Refusal:
            return None
        return found if isinstance(found, list) and {str(one["id"]) for one in found} <= set(ids) else None

    def _fetch_domain(self) -> str:
        """Ask the server for the domain in its accounts' names, save it in the journal, and return it."""
        # A server at social.example.org may name its users @example.org.
        try:
            instance = self.get("v2/instance").json()
        except Refusal as refusal:
            if refusal.status in (None, 401, 403):
                raise
            instance = {}  # Servers before Mastodon 4 lack this call.
        # GoToSocial's `domain` is its host.
        stated = instance.get("account_domain") or instance.get("domain")
        domain = str(stated or httpx.URL(self._session.address()).host).lower()
        self._session.journal.save([], {"domain": domain})
        return domain


def next_page_id(reply: Reply) -> str | None:
    """Return the `max_id` of the next page from a reply's Link header, or None on the last page."""
    # Only the cursor is taken from a paging link, so wherever the link points, the token stays here.
    value: str | None = httpx.URL(reply.links.get("next", {}).get("url", "")).params.get("max_id")
    return value


def means_deleted(refusal: Refusal) -> bool:
    """Tell whether a refusal means that the record was deleted.

    A 404 without Mastodon's own error text may come from a proxy, or from a server that lacks the call.
    """
    return refusal.status == 410 or (refusal.status == 404 and refusal.error == "Record not found")
