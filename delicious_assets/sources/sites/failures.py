"""Defines the exceptions that end a crawl, or one of its targets, early."""


class CrawlPaused(Exception):
    """Signals that a limit has ended the crawl for now. Nothing is wrong, and the next crawl resumes here."""


class ServerBusy(CrawlPaused):
    """Signals that a server asks for a longer wait than the settings allow."""


class CrawlError(Exception):
    """Signals that the crawl failed. `status` is the HTTP status and `error` the API's error code, if any."""

    def __init__(self, message: str, status: int | None = None, error: object = None) -> None:
        super().__init__(message)
        self.status = status
        self.error = error


class TransientError(CrawlError):
    """Signals a failure that may be over in a moment, so the request is worth repeating."""


class Refusal(CrawlError):
    """Signals that the site refuses one request or target. The other targets may still be readable."""
