"""One server's API, within its limits."""

from typing import Any

import httpx

from delicious_assets.sources.sites.client import Reply
from delicious_assets.sources.sites.failures import Refusal
from delicious_assets.sources.sites.pace import Rate
from delicious_assets.sources.sites.visit import Visit

_RATE = Rate(300, 300)
_PAGING_RATE = Rate(300, 900)


class Server:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self.domain: str = visit.journal.cursor("domain") or self._ask_domain()

    def get(self, path: str, **params: Any) -> Reply:
        given = {name: value for name, value in params.items() if value is not None}
        rates = (_RATE, _PAGING_RATE) if given.keys() & {"max_id", "min_id"} else (_RATE,)
        return self._visit.client.get(
            f"{self._visit.address()}/api/{path}", given, rates=rates, login="bearer"
        )

    def several(self, kind: str, ids: list[str]) -> list[dict[str, Any]] | None:
        """Return those of some `statuses` or `accounts` that the server lists. None before Mastodon 4.3."""
        try:
            found = self.get(f"v1/{kind}", **{"id[]": ids}).json()
        except Refusal:
            return None
        return found if isinstance(found, list) and {str(one["id"]) for one in found} <= set(ids) else None

    def _ask_domain(self) -> str:
        # A server at social.example.org may name its users @example.org.
        try:
            instance = self.get("v2/instance").json()
        except Refusal as refusal:
            if refusal.status in (None, 401, 403):
                raise
            instance = {}  # Before Mastodon 4.
        # GoToSocial's `domain` is its host.
        given = instance.get("account_domain") or instance.get("domain")
        domain = str(given or httpx.URL(self._visit.address()).host).lower()
        self._visit.journal.save([], {"domain": domain})
        return domain


def next_id(reply: Reply) -> str | None:
    # Only the cursor is taken from a paging link, so wherever the link points, the token stays here.
    value: str | None = httpx.URL(reply.links.get("next", {}).get("url", "")).params.get("max_id")
    return value


def says_gone(refusal: Refusal) -> bool:
    """A 404 without Mastodon's own words may come from a proxy, or a server that lacks the call."""
    return refusal.status == 410 or (refusal.status == 404 and refusal.error == "Record not found")
