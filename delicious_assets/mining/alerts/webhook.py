"""This module posts flags to the user's webhook, whose address is secret and is never shown or logged."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import takewhile
from time import sleep
from typing import TYPE_CHECKING

from delicious_assets.mining.alerts.payloads import Payload, encode
from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.study.reviews.history import Review

if TYPE_CHECKING:
    import tenacity

URL_VARIABLE = "DELICIOUS_WEBHOOK_URL"

_TRANSIENT_STATUSES = {408, 425, 429, *range(500, 600)}
_MAX_WAIT_SECONDS = 30
_BACKOFF_MINUTES = (1, 2, 4, 8, 16, 32, 60)


def configured_url() -> str:
    """Return the webhook's URL from the environment, or an empty string if none is set."""
    return os.environ.get(URL_VARIABLE, "").strip()


def pause_between_messages() -> None:
    """Wait a second, because Slack and Google Chat take no more than one message a second."""
    sleep(1)


def post(url: str, content: Payload, settings: AlertSettings) -> str | None:
    """Send one JSON message, retrying transient failures. Return what went wrong, or None on success."""
    # Every run imports this module, and few of them post.
    import httpx
    import tenacity

    from delicious_assets.sources.web import web_client

    body = encode(content)
    # A message is sent again if its reply was lost, and the key lets the receiver recognize the repeat.
    headers = {"Content-Type": "application/json", "Idempotency-Key": hashlib.sha256(body).hexdigest()}
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda reply: reply.status_code in _TRANSIENT_STATUSES)
        | (
            tenacity.retry_if_exception_type(httpx.TransportError)
            & tenacity.retry_if_not_exception_type(httpx.UnsupportedProtocol)
        ),
        stop=tenacity.stop_after_attempt(settings.retries + 1),
        wait=_retry_delay,
        sleep=sleep,
        retry_error_callback=lambda attempt: attempt.outcome and attempt.outcome.result(),
    )
    try:
        with _suppress_request_logs(), web_client(timeout=settings.timeout_seconds) as client:

            def send() -> httpx.Response:
                """Make one POST request, and return the response without reading its body."""
                # The reply is streamed, because its body could be of any length.
                with client.stream("POST", url, content=body, headers=headers) as reply:
                    return reply

            reply = retrying(send)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError):
        return f"{URL_VARIABLE} is not an http:// or https:// address."
    except (httpx.HTTPError, OSError) as error:
        # Only the error's type is named, because its text may quote the address.
        return f"The webhook could not be reached ({type(error).__name__})."
    return None if reply.is_success else f"The webhook answered with status {reply.status_code}."


def next_retry(reviews: Sequence[Review]) -> tuple[datetime, str] | None:
    """If the last delivery failed, return when the sensor may try again, and what went wrong.

    The wait doubles with each failure in a row, from a minute up to an hour.
    """
    attempts = (review for review in reversed(reviews) if not review.is_decision)
    failures = list(takewhile(lambda review: review.event == "post_failed", attempts))
    if not failures:
        return None
    minutes = _BACKOFF_MINUTES[min(len(failures), len(_BACKOFF_MINUTES)) - 1]
    return failures[0].at + timedelta(minutes=minutes), failures[0].note


def _retry_delay(attempt: "tenacity.RetryCallState") -> float:
    """Return the seconds to wait before a retry: the server's Retry-After, or else 1, 2, 4 and so on."""
    outcome = attempt.outcome
    retry_after = outcome.result().headers.get("Retry-After", "") if outcome and not outcome.failed else ""
    return min(
        _MAX_WAIT_SECONDS,
        float(retry_after) if retry_after.isdecimal() else 2.0 ** (attempt.attempt_number - 1),
    )


@contextmanager
def _suppress_request_logs() -> Iterator[None]:
    """Turn off INFO and DEBUG logging in the block, because httpx and httpcore log the secret address."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.INFO))
    try:
        yield
    finally:
        logging.disable(before)
