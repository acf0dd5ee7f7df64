"""What a site's module is given to work with."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeAlias

from delicious_assets.settings.crawls import Crawl, CrawlSettings
from delicious_assets.sources.sites.client import Client
from delicious_assets.sources.sites.clock import Clock
from delicious_assets.sources.sites.journal import Journal, Post

# Reads one target, and yields after each page so that the targets can take turns with the budget.
Reading: TypeAlias = Iterator[None]


@dataclass
class Visit:
    crawl: Crawl
    settings: CrawlSettings
    client: Client
    journal: Journal
    clock: Clock
    notes: list[str] = field(default_factory=list)
    """What kept the crawl from being complete."""
    unusable: int = 0

    def address(self, default: str = "") -> str:
        return (self.crawl.address or default).rstrip("/")

    def save(self, posts: Iterable[Post], cursors: Mapping[str, Any]) -> None:
        """Save a page and its cursors.

        Posts that every run would reject are only counted: a batch is never rewritten, so one made of
        them would be an unreadable source for good.
        """
        tomorrow = self._time_in(86_400)  # Our clock may be behind the site's.
        posts = list(posts)
        usable = [
            post for post in posts if post.user and post.bookmark and "1995" < (post.time or "") < tomorrow
        ]
        self.unusable += len(posts) - len(usable)
        self.journal.save(usable, cursors)

    def newest(self, posts: Iterable[Post], so_far: str) -> str:
        """The latest time seen. A post dated ahead does not count: it would hide those still to come."""
        now = self._time_in(0)
        return max([so_far, *(post.time for post in posts if post.time and post.time <= now)])

    def _time_in(self, seconds: float) -> str:
        return datetime.fromtimestamp(self.clock.now() + seconds, UTC).isoformat(timespec="microseconds")
