"""Applies each server's robots.txt (RFC 9309), which is fetched at most once a day."""

from collections.abc import Callable

import httpx
from protego import Protego

from delicious_assets.sources.sites.failures import CrawlError, TransientError
from delicious_assets.sources.sites.journal import Journal
from delicious_assets.sources.sites.rate_limits import Rate
from delicious_assets.sources.web import PRODUCT

_CACHE_SECONDS = 86_400
_MAX_BYTES = 512 * 1024


class Robots:
    """Checks URLs against their servers' robots.txt files, which it caches in the journal."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._rules: dict[httpx.URL, Protego] = {}

    def rates_for(self, url: httpx.URL, fetch: Callable[[httpx.URL], bytes]) -> tuple[Rate, ...] | None:
        """Return a tuple with the URL's Crawl-delay rate limit, if any, or None if it is disallowed."""
        robots_url = url.join("/robots.txt")
        if robots_url not in self._rules:
            self._rules[robots_url] = Protego.parse(self._load_text(robots_url, fetch))
        rules = self._rules[robots_url]
        if not rules.can_fetch(str(url), PRODUCT):
            return None
        delay = min(rules.crawl_delay(PRODUCT) or 0, _CACHE_SECONDS)
        return (Rate(1, delay),) if delay > 0 else ()

    def _load_text(self, robots_url: httpx.URL, fetch: Callable[[httpx.URL], bytes]) -> str:
        """Return the text of a robots.txt, fetching it unless the journal has a copy under a day old.

        A file that is missing or refused counts as empty, which allows everything.
        """
        cached = self._journal.cursor(f"robots:{robots_url}")
        if not cached or cached["at"] <= self._journal.crawl_time - _CACHE_SECONDS:
            try:
                text = fetch(robots_url)[:_MAX_BYTES].decode("utf-8-sig", errors="replace")
            except TransientError:
                raise  # RFC 9309 allows no crawling while the file is unreachable.
            except CrawlError:
                text = ""
            cached = {"text": text, "at": self._journal.crawl_time}
            self._journal.save([], {f"robots:{robots_url}": cached})
        return str(cached["text"])
