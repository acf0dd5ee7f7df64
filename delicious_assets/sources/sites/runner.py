"""Runs one site's crawl from start to finish."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from delicious_assets.sources.sites import bibsonomy, feeds, mastodon, pinboard
from delicious_assets.sources.sites.client import open_client
from delicious_assets.sources.sites.clock import Clock
from delicious_assets.sources.sites.failures import CrawlPaused
from delicious_assets.sources.sites.journal import open_journal
from delicious_assets.sources.sites.mastodon.bare_addresses import convert_to_messages
from delicious_assets.sources.sites.rate_limits import RateLimiter
from delicious_assets.sources.sites.redaction import redact
from delicious_assets.sources.sites.robots import Robots
from delicious_assets.sources.sites.session import CrawlSession, PageReader, describe_error
from delicious_assets.sources.sites.settings import Crawl, CrawlSettings
from delicious_assets.sources.sites.texts import NO_TEXT_MARKER
from delicious_assets.store.locks import LockTaken, locked

_PAGE_READERS: dict[str, Callable[[CrawlSession], list[PageReader]]] = {
    "pinboard": pinboard.page_readers,
    "bibsonomy": bibsonomy.page_readers,
    "feed": feeds.page_readers,
}


def run_crawl(
    crawl: Crawl, settings: CrawlSettings, folder: Path, clock: Clock, *, keep_text: bool
) -> dict[str, Any]:
    """Crawl one site into `folder`, and return its row of the `crawls` table."""
    session = None
    problems: list[str] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / ".lock", wait=False), open_journal(folder, clock.now()) as journal:
            if keep_text:
                (folder / NO_TEXT_MARKER).unlink(missing_ok=True)
            pace = RateLimiter(journal, clock, longest_wait=settings.longest_wait_seconds)
            with open_client(crawl, settings, pace, Robots(journal)) as client:
                session = CrawlSession(crawl, settings, client, journal, clock, keep_text, problems=problems)
                _crawl_site(session)
    except LockTaken:
        problems.append("another process is running this crawl")
    except Exception as error:
        # One crawl's failure must not stop the study or the other crawls.
        problems.append(describe_error(error, crawl))
    if session and crawl.site == "mastodon":
        try:
            convert_to_messages(folder.parent)
        except Exception as error:
            problems.append(describe_error(error, crawl))

    notes = session.notes if session else []
    if session and session.unusable:
        notes.append(
            f"posts left out for want of a user, an address or a plausible time: {session.unusable:,}"
        )
    if session and session.unreadable:
        notes.append(f"records left out because they cannot be read: {len(session.unreadable):,}")
    return {
        "crawl": crawl.name,
        "site": crawl.site,
        "requests": session.client.requests if session else 0,
        **{name: session.journal.counts[name] if session else 0 for name in ("posts", "follows", "deleted")},
        "is_complete": not problems and not notes,
        "problem": _join_messages(problems, crawl),
        "note": _join_messages(notes + (session.remarks if session else []), crawl),
        "crawled_at": datetime.fromtimestamp(clock.now(), UTC),
    }


def _crawl_site(session: CrawlSession) -> None:
    """Run the crawler for the session's kind of site, and add a note if a limit pauses it."""
    try:
        if session.crawl.site == "bluesky":
            from delicious_assets.sources.sites.bluesky.crawler import crawl_bluesky

            crawl_bluesky(session)
        elif session.crawl.site == "mastodon":
            mastodon.crawl_mastodon(session)
        else:
            list(session.round_robin(_PAGE_READERS[session.crawl.site](session)))
    except CrawlPaused as limit:
        session.notes.insert(0, f"{limit}; the next crawl goes on from there")


def _join_messages(parts: list[str], crawl: Crawl) -> str | None:
    """Join distinct messages into one redacted, printable line of limited length, or None if it is empty."""
    text = redact("; ".join(dict.fromkeys(parts)), crawl)
    # The text quotes the site and is printed on terminals, so control characters must go.
    return "".join(c if c.isprintable() else " " for c in text[:2000]) or None
