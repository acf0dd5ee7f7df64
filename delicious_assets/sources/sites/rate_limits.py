"""Limits the rate of requests. Its state is kept in the journal, so a limit also holds from run to run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from delicious_assets.sources.sites.clock import Clock, parse_time
from delicious_assets.sources.sites.failures import ServerBusy
from delicious_assets.sources.sites.journal import Journal

_log = logging.getLogger(__name__)
_DAY = 86_400
_SILENT_WAIT_SECONDS = 5
_MIN_UNIX_TIME = 1e9  # No wait is this long, so a larger number is a Unix time.


@dataclass(frozen=True)
class Rate:
    """Allows at most `calls` requests in any window of `seconds`."""

    calls: int
    seconds: float

    @property
    def key(self) -> str:
        """Return the key of the cursor that holds the times of the latest requests under this limit."""
        return f"rate:{self.calls}/{self.seconds}"


class RateLimiter:
    """Delays requests to obey sliding-window rate limits and any waits that the server asks for."""

    def __init__(self, journal: Journal, clock: Clock, *, longest_wait: float, server: str = "") -> None:
        self._journal = journal
        self.clock = clock
        self._longest_wait = longest_wait
        self._prefix = server and f"{server} "

    def for_server(self, server: str) -> "RateLimiter":
        """Return a limiter with separate state for one server, for a crawl that spans many."""
        return RateLimiter(self._journal, self.clock, longest_wait=self._longest_wait, server=server)

    @contextmanager
    def request_slot(self, rates: tuple[Rate, ...]) -> Iterator[None]:
        """Wait until the rate limits allow a request, and record the time of the one made in the block."""
        recent_calls = {rate: self._journal.cursor(self._prefix + rate.key, []) for rate in rates}
        now = self.clock.now()
        waits = [self._journal.cursor(f"{self._prefix}not_before", 0) - now]
        for rate, calls in recent_calls.items():
            if len(calls) >= rate.calls:
                waits.append(rate.seconds - max(now - calls[0], 0))
        self._wait(max(waits))

        def record_request() -> None:
            """Save the current time as that of the latest request under each limit."""
            now = self.clock.now()
            self._journal.save(
                [],
                {
                    self._prefix + rate.key: [*calls, now][-rate.calls :]
                    for rate, calls in recent_calls.items()
                },
            )

        # Record it before in case of a kill, and again after, because the site counts from its arrival.
        record_request()
        try:
            yield
        finally:
            record_request()

    def postpone(self, seconds: float) -> None:
        """Postpone the next request by this long, but by a day at most, in case a header was garbled."""
        key = f"{self._prefix}not_before"
        self._journal.save(
            [], {key: max(self.clock.now() + min(seconds, _DAY), self._journal.cursor(key, 0))}
        )

    def apply_retry_headers(self, response: httpx.Response) -> None:
        """Postpone the next request for as long as the Retry-After and rate-limit headers ask."""
        headers = response.headers
        # Use the site's own time, since its clock and ours may differ.
        date = parse_time(headers.get("Date", ""))
        now = date.timestamp() if date else self.clock.now()
        header_values = [headers.get("Retry-After", "")]
        for prefix in ("X-RateLimit", "RateLimit"):
            if response.status_code == 429 or headers.get(f"{prefix}-Remaining") == "0":
                header_values.append(headers.get(f"{prefix}-Reset", ""))
        for text in header_values:
            if until := parse_time(text):
                self.postpone(until.timestamp() - now)
            elif text.isdecimal():
                # The number is the seconds to wait or, from some servers, a Unix time.
                self.postpone(float(text) - now if float(text) > _MIN_UNIX_TIME else float(text))

    def _wait(self, seconds: float) -> None:
        """Sleep for this long, or raise ServerBusy if that exceeds the longest wait allowed."""
        if seconds > self._longest_wait:
            raise ServerBusy(
                f"the site takes no request for {seconds:.0f} s, over crawl.longest_wait_seconds"
            )
        if seconds > _SILENT_WAIT_SECONDS:
            _log.warning("Waiting %.0f s before asking the site again.", seconds)
        if seconds > 0:
            self.clock.sleep(seconds)
