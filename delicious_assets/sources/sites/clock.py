"""The crawlers' only way to tell the time or to wait, so that tests need do neither."""

import time


class Clock:
    def now(self) -> float:
        """Seconds since 1970."""
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
