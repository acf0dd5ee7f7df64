"""Provides the crawlers' HTTP client, with its request budget, rate limits, robots.txt and retries.

Bluesky's calls go through `atproto`, which sends them by way of this client. Other libraries do not fit. The
Jetstream client of `atproto` reconnects outside the budget. Mastodon.py 2.4 follows redirects outside it, and
keeps its rate only within one process. pinboard 2.1 has no feeds, and follows any redirect from an address
that holds the token. bibsonomy 0.2 was last released in 2014.
"""

import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx
import tenacity

from delicious_assets.sources.sites.addresses import display_url, is_same_server, require_public
from delicious_assets.sources.sites.failures import CrawlError, CrawlPaused, Refusal, TransientError
from delicious_assets.sources.sites.rate_limits import Rate, RateLimiter
from delicious_assets.sources.sites.robots import Robots
from delicious_assets.sources.sites.settings import Crawl, CrawlSettings
from delicious_assets.sources.sites.tokens import AuthScheme, add_token
from delicious_assets.sources.web import chunks, web_client

T = TypeVar("T")

_MAX_REDIRECTS = 5
_TIMEOUTS_PER_REPLY = 10
# An account of half a million bookmarks comes in one reply of about 200 MB.
_REPLY_BYTES = 512 * 2**20


@dataclass(frozen=True)
class Reply:
    """Holds a successful HTTP response with its whole body. Its repr omits all that may contain a token."""

    url: httpx.URL = field(repr=False)
    status: int
    headers: httpx.Headers = field(repr=False)
    links: Mapping[Any, Mapping[str, str]] = field(repr=False)
    body: bytes = field(repr=False)

    def json(self) -> Any:
        """Parse the body as JSON, or raise CrawlError."""
        try:
            return json.loads(self.body)
        except ValueError:
            raise CrawlError(f"{display_url(self.url)} did not answer with JSON") from None


class Client:
    """Makes one crawl's requests, within its budget, the site's rate limits and robots.txt."""

    def __init__(
        self, http: httpx.Client, crawl: Crawl, settings: CrawlSettings, limiter: RateLimiter, robots: Robots
    ) -> None:
        self._http = http
        self._crawl = crawl
        self._settings = settings
        self._limiter = limiter
        self._robots = robots
        self.requests = 0
        self.user_agent = http.headers["User-Agent"]

    @property
    def requests_left(self) -> int:
        """Return how many more requests the budget allows."""
        return self._settings.requests - self.requests

    def get(
        self,
        url: str,
        params: Mapping[str, Any] | None = None,
        *,
        rates: tuple[Rate, ...],
        login: AuthScheme | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """Send a GET request, following redirects and retrying transient errors, and return the reply.

        `login` says how the site takes the crawl's token. Without it, no token is sent.
        """
        request = self._http.build_request("GET", url, params=params, headers=headers)
        is_signed = login is not None and add_token(request, self._crawl, login)
        return self.call_with_retries(
            lambda: self._send_following_redirects(request, rates, is_signed=is_signed), rates, request.url
        )

    def call_with_retries(self, attempt: Callable[[], T], rates: tuple[Rate, ...], url: httpx.URL) -> T:
        """Call `attempt` and return its result, retrying with exponential backoff after a TransientError."""
        errors: list[Any] = []
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            stop=tenacity.stop_after_attempt(self._settings.retries + 1),
            # The first wait is twice the site's usual gap between requests, and each later one doubles.
            wait=tenacity.wait_exponential(multiplier=2 * rates[0].seconds / rates[0].calls),
            before_sleep=lambda last: errors.append(last.outcome and last.outcome.exception()),
            sleep=self._limiter_for(url).postpone,
            reraise=True,
        )
        try:
            return retrying(attempt)
        except CrawlPaused:
            # A site that is down must not pass for a crawl that merely ran out of requests.
            if errors and errors[-1].status != 429:
                raise errors[-1] from None
            raise

    def check_robots(self, url: httpx.URL, rates: tuple[Rate, ...]) -> tuple[Rate, ...]:
        """Check a URL against robots.txt, and return the rate limits with any Crawl-delay added.

        Raise Refusal if the URL is disallowed. The check is skipped for a server whose owner gave permission.
        """
        crawl = self._crawl
        own_server = crawl.servers["address"] if crawl.site == "bluesky" else crawl.address or url
        if crawl.has_permission and is_same_server(url, httpx.URL(own_server)):
            return rates

        def fetch(robots_url: httpx.URL) -> bytes:
            """Download a robots.txt file, without checking that request against robots.txt."""
            return self._send_following_redirects(
                self._http.build_request("GET", robots_url), rates[:1], is_robots=True
            ).body

        if (crawl_delay := self._robots.rates_for(url, fetch)) is None:
            raise Refusal(
                f"{display_url(url)} is closed to crawlers by robots.txt. "
                "If you run that server or have its owner's consent, add --has-permission"
            )
        return rates + crawl_delay

    @contextmanager
    def request_slot(self, url: httpx.URL, rates: tuple[Rate, ...]) -> Iterator[None]:
        """Wait until the rate limits allow a request, and count the block's request against the budget.

        Raise CrawlPaused if the budget is spent.
        """
        if self.requests_left <= 0:
            raise CrawlPaused(f"the budget of {self.requests} requests (crawl.requests) is spent")
        with self._limiter_for(url).request_slot(rates):
            self.requests += 1
            yield

    def _limiter_for(self, url: httpx.URL) -> RateLimiter:
        """Return the rate limiter for a URL: one for each server on Bluesky, and otherwise the crawl's."""
        return (
            self._limiter.for_server(url.netloc.decode()) if self._crawl.site == "bluesky" else self._limiter
        )

    def _send_following_redirects(
        self,
        request: httpx.Request,
        rates: tuple[Rate, ...],
        *,
        is_signed: bool = False,
        is_robots: bool = False,
    ) -> Reply:
        """Send a request and follow its redirects, checking each hop, and return the final reply."""
        for _ in range(_MAX_REDIRECTS + 1):
            url, crawl = request.url, self._crawl
            if crawl.site == "bluesky" and not any(
                is_same_server(url, httpx.URL(re.sub("^ws", "http", server)))
                for server in crawl.servers.values()
            ):
                require_public(url)
            response, body = self._send(request, rates if is_robots else self.check_robots(url, rates))
            if response.next_request is None:
                return self._reply_or_raise(response, body)
            if is_signed and not is_same_server(request.url, response.next_request.url):
                # Dropping the header would not be enough: the new address may have the token in its query.
                elsewhere = display_url(response.next_request.url)
                raise CrawlError(
                    f"{display_url(request.url)} redirects to {elsewhere}, where its token may not go"
                )
            request = response.next_request
        raise CrawlError(f"{display_url(request.url)} redirects more than {_MAX_REDIRECTS} times")

    def _send(self, request: httpx.Request, rates: tuple[Rate, ...]) -> tuple[httpx.Response, bytes]:
        """Send one request within the rate limits, and return the response and its body."""
        with self.request_slot(request.url, rates):
            try:
                response = self._http.send(request, stream=True)
                body = b"".join(self._enforce_deadline(chunks(response, limit=_REPLY_BYTES)))
            except httpx.RequestError as error:
                raise TransientError(
                    f"no answer from {display_url(request.url)} ({type(error).__name__}: {error})"
                ) from None
        self._limiter_for(request.url).apply_retry_headers(response)
        return response, body

    def _enforce_deadline(self, parts: Iterator[bytes]) -> Iterator[bytes]:
        """Pass on the chunks of a body, and raise ReadTimeout if the whole of it takes too long."""
        # A reply that trickles is never silent for long enough to time out.
        deadline = self._limiter.clock.now() + _TIMEOUTS_PER_REPLY * self._settings.timeout_seconds
        for part in parts:
            if self._limiter.clock.now() > deadline:
                raise httpx.ReadTimeout("the reply is too slow")
            yield part

    def _reply_or_raise(self, response: httpx.Response, body: bytes) -> Reply:
        """Return a success or a 304 as a Reply. Raise TransientError or Refusal for any other status."""
        status = response.status_code
        if response.is_success or status == 304:
            return Reply(response.url, status, response.headers, response.links, body)
        message = (
            f"{display_url(response.url)} answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
        )
        if status in (408, 429) or response.is_server_error:
            raise TransientError(message, status)
        if status in (401, 422) and self._crawl.site not in ("feed", "bluesky"):
            message += f": it needs a valid token in {self._crawl.token_variable}"
        error = None
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            error = json.loads(body)["error"]
        raise Refusal(message, status, error)


@contextmanager
def open_client(
    crawl: Crawl, settings: CrawlSettings, limiter: RateLimiter, robots: Robots
) -> Iterator[Client]:
    """Yield a Client for a crawl, with the HTTP libraries' logs silenced so that they leak no token."""
    # These two log whole addresses and headers, and Pinboard takes its token in the address.
    loggers = [logging.getLogger(name) for name in ("httpx", "httpcore.http11")]
    silence = logging.Filter("nothing")
    for logger in loggers:
        logger.addFilter(silence)
    try:
        with web_client(timeout=settings.timeout_seconds, contact=settings.contact) as http:
            yield Client(http, crawl, settings, limiter, robots)
    finally:
        for logger in loggers:
            logger.removeFilter(silence)
