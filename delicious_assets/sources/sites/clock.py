"""Provides a replaceable clock, and parses the times that sites write."""

import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


class Clock:
    """Tells the time and sleeps. Tests replace it, so that they need not wait."""

    def now(self) -> float:
        """Return the current Unix time in seconds."""
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def parse_time(text: str) -> datetime | None:
    """Parse an ISO 8601 or RFC 822 time into UTC. Return None if it is neither."""
    try:
        parsed = datetime.fromisoformat(text) if text[4:5] == "-" else parsedate_to_datetime(text)
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def to_utc_text(value: object) -> str | None:
    """Return a time as fixed-width ISO text in UTC, which sorts by time, or None if it is unreadable."""
    parsed = parse_time(str(value))
    return parsed.isoformat(timespec="microseconds") if parsed else None
