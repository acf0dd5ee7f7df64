"""Posting flags to the user's webhook. Its address is a secret: no message or log may hold any of it."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import takewhile
from time import sleep
from typing import Any

import httpx
import tenacity

from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.sources.web import web_client
from delicious_assets.study.reviews.history import Flag, Review

VARIABLE = "DELICIOUS_WEBHOOK_URL"

_SENT = ("alert", "kind", "status", "ring", "users", "reason", "new_evidence", "last_active_at")
_PASSING = {408, 425, 429, *range(500, 600)}
_LONGEST_WAIT = 30
_BACKOFF_MINUTES = (1, 2, 4, 8, 16, 32, 60)


def address() -> str:
    """Empty if the user has set none."""
    return os.environ.get(VARIABLE, "").strip()


def message(flags: Sequence[Flag], *, study: str | None, is_synthetic: bool) -> dict[str, Any]:
    """`text` is what a chat shows. It holds no user's words, which could mention a whole channel."""
    waiting = f"{len(flags):,} flags await" if len(flags) > 1 else "1 flag awaits"
    label = " (synthetic data)" * is_synthetic
    return {
        "text": f"{waiting} `delicious review`{label}. A flag is evidence, not guilt.",
        "study": study,
        "is_synthetic": is_synthetic,
        "alerts": [{name: flag[name] for name in _SENT} for flag in flags],
    }


def post(url: str, content: Mapping[str, Any], settings: AlertSettings) -> str | None:
    """Send one message as JSON. Returns what went wrong, if the retries did not mend it."""
    body = json.dumps(content, default=datetime.isoformat).encode()
    # A message whose answer was lost is sent again, and the receiver can tell by this.
    headers = {"Content-Type": "application/json", "Idempotency-Key": hashlib.sha256(body).hexdigest()}
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda reply: reply.status_code in _PASSING)
        | tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(settings.retries + 1),
        wait=_pause,
        sleep=sleep,
        retry_error_callback=lambda attempt: attempt.outcome and attempt.outcome.result(),
    )
    try:
        with _unlogged(), web_client(timeout=settings.timeout_seconds) as client:

            def send() -> httpx.Response:
                # Streamed, so that a body of any length is never read.
                with client.stream("POST", url, content=body, headers=headers) as reply:
                    return reply

            reply = retrying(send)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError):
        return f"{VARIABLE} is not an http:// or https:// address."
    except (httpx.HTTPError, OSError) as error:
        # Only its kind: its text may quote the address.
        return f"The webhook could not be reached ({type(error).__name__})."
    return None if reply.is_success else f"The webhook answered with status {reply.status_code}."


def backoff(reviews: Sequence[Review]) -> tuple[datetime, str] | None:
    """If the last delivery failed, return when the sensor may try again, and what went wrong.

    The wait doubles with each failure in a row, from a minute up to an hour.
    """
    attempts = (review for review in reversed(reviews) if not review.is_decision)
    failures = list(takewhile(lambda review: review.event == "post_failed", attempts))
    if not failures:
        return None
    minutes = _BACKOFF_MINUTES[min(len(failures), len(_BACKOFF_MINUTES)) - 1]
    return failures[0].at + timedelta(minutes=minutes), failures[0].note


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, httpx.TransportError) and not isinstance(error, httpx.UnsupportedProtocol)


def _pause(attempt: tenacity.RetryCallState) -> float:
    """One second, then two, then four, or as long as the server asks."""
    outcome = attempt.outcome
    asked = outcome.result().headers.get("Retry-After", "") if outcome and not outcome.failed else ""
    return min(_LONGEST_WAIT, float(asked) if asked.isdecimal() else 2.0 ** (attempt.attempt_number - 1))


@contextmanager
def _unlogged() -> Iterator[None]:
    """httpx logs each request's address, and httpcore its host."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.INFO))
    try:
        yield
    finally:
        logging.disable(before)
