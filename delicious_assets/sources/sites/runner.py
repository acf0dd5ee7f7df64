"""One crawl from start to finish."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from delicious_assets.sources.sites import bibsonomy, feeds, mastodon, pinboard
from delicious_assets.sources.sites.client import open_client
from delicious_assets.sources.sites.clock import Clock
from delicious_assets.sources.sites.failures import CutShort
from delicious_assets.sources.sites.journal import open_journal
from delicious_assets.sources.sites.mastodon.bare_addresses import convert_to_messages
from delicious_assets.sources.sites.pace import Pace
from delicious_assets.sources.sites.redaction import redact
from delicious_assets.sources.sites.robots import Robots
from delicious_assets.sources.sites.settings import Crawl, CrawlSettings
from delicious_assets.sources.sites.visit import Reading, Visit, explained
from delicious_assets.store.locks import LockTaken, locked

_SITES: dict[str, Callable[[Visit], list[Reading]]] = {
    "pinboard": pinboard.readings,
    "bibsonomy": bibsonomy.readings,
    "feed": feeds.readings,
}


def run_crawl(crawl: Crawl, settings: CrawlSettings, folder: Path, clock: Clock) -> dict[str, Any]:
    """Crawl one site into `folder`, and return its row of the `crawls` table."""
    visit = None
    problems: list[str] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / ".lock", wait=False), open_journal(folder, clock.now()) as journal:
            pace = Pace(journal, clock, longest_wait=settings.longest_wait_seconds)
            with open_client(crawl, settings, pace, Robots(journal)) as client:
                visit = Visit(crawl, settings, client, journal, clock, problems=problems)
                _read(visit)
    except LockTaken:
        problems.append("another process is running this crawl")
    except Exception as error:
        # It must not stop the study or the other crawls.
        problems.append(explained(error, crawl))
    if visit and crawl.site == "mastodon":
        try:
            convert_to_messages(folder.parent)
        except Exception as error:
            problems.append(explained(error, crawl))

    notes = visit.notes if visit else []
    if visit and visit.unusable:
        notes.append(f"posts left out for want of a user, an address or a plausible time: {visit.unusable:,}")
    if visit and visit.unreadable:
        notes.append(f"records left out because they cannot be read: {len(visit.unreadable):,}")
    return {
        "crawl": crawl.name,
        "site": crawl.site,
        "requests": visit.client.requests if visit else 0,
        **{name: visit.journal.counts[name] if visit else 0 for name in ("posts", "follows", "deleted")},
        "is_complete": not problems and not notes,
        "problem": _sentence(problems, crawl),
        "note": _sentence(notes + (visit.remarks if visit else []), crawl),
        "crawled_at": datetime.fromtimestamp(clock.now(), UTC),
    }


def _read(visit: Visit) -> None:
    try:
        if visit.crawl.site == "bluesky":
            from delicious_assets.sources.sites import bluesky

            bluesky.read(visit)
        elif visit.crawl.site == "mastodon":
            mastodon.read(visit)
        else:
            list(visit.in_turn(_SITES[visit.crawl.site](visit)))
    except CutShort as limit:
        visit.notes.insert(0, f"{limit}; the next crawl goes on from there")


def _sentence(parts: list[str], crawl: Crawl) -> str | None:
    text = redact("; ".join(dict.fromkeys(parts)), crawl)
    # Parts of it are the site's words, and it is printed on terminals.
    return "".join(c if c.isprintable() else " " for c in text[:2000]) or None
