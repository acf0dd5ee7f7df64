"""Time: ours, behind a clock that tests replace so as not to wait, and the sites' as they write it."""

import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


class Clock:
    def now(self) -> float:
        """Seconds since 1970."""
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def instant(text: str) -> datetime | None:
    """An ISO or RFC 822 time, in UTC; None if it is neither."""
    try:
        parsed = datetime.fromisoformat(text) if text[4:5] == "-" else parsedate_to_datetime(text)
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def utc(written: object) -> str | None:
    """A time as ISO text of one width, so that text order is time order; None if it is unreadable."""
    parsed = instant(str(written))
    return parsed.isoformat(timespec="microseconds") if parsed else None
