"""What a site's module is given to work with."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeAlias

from delicious_assets.errors import InputError
from delicious_assets.sources.post import Post
from delicious_assets.sources.sites.client import Client
from delicious_assets.sources.sites.clock import Clock, utc
from delicious_assets.sources.sites.failures import Failure, Refusal
from delicious_assets.sources.sites.journal import Journal
from delicious_assets.sources.sites.redaction import redact
from delicious_assets.sources.sites.rows import Follow
from delicious_assets.sources.sites.settings import Crawl, CrawlSettings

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
    remarks: list[str] = field(default_factory=list)
    """What it left out on purpose, which does not make it incomplete."""
    problems: list[str] = field(default_factory=list)
    unusable: int = 0
    unreadable: set[str] = field(default_factory=set)
    """The ids of the records that could not be read. A stream may send one twice."""

    @property
    def due_by(self) -> float:
        """A list that was last read at this time, or before, is to be read again."""
        return self.journal.stamp - max(self.settings.follows_every_days * 86_400, 0.0005)

    def address(self, default: str = "") -> str:
        return (self.crawl.address or default).rstrip("/")

    def in_turn(self, readings: Sequence[Reading]) -> Reading:
        """Read a page of each target in turn, starting with the one that the last crawl did not reach."""
        turns = deque(enumerate(readings))
        turns.rotate(-self.journal.cursor("turn", 0))
        while turns:
            turn, reading = turns.popleft()
            try:
                next(reading)
                turns.append((turn, reading))
            except StopIteration:
                pass
            except Refusal as refusal:
                targets = self.crawl.targets
                self.problems.append(f"{targets[turn]}: {refusal}" if targets else str(refusal))
            if len(readings) > 1:
                self.journal.save([], {"turn": turn + 1})
            yield

    def save(self, rows: Sequence[Post | Follow], cursors: Mapping[str, Any]) -> None:
        """Save a page and its cursors.

        Posts that a run would reject are only counted: a batch made mostly of them would be unreadable.
        """
        posts = [row for row in rows if isinstance(row, Post)]
        usable = self._usable(posts)
        self.unusable += len(posts) - len(usable)
        # Where our clock is behind the site's, wait until its newest post no longer lies in the future.
        newest = datetime.fromisoformat(self.newest(usable, "1995-01-01T00:00Z"))
        self.clock.sleep(max(newest.timestamp() - self.clock.now(), 0))
        self.journal.save([*usable, *(row for row in rows if isinstance(row, Follow))], cursors)

    def newest(self, posts: Iterable[Post], so_far: str) -> str:
        """The latest time seen. A post dated far ahead does not count: it would hide those still to come."""
        return max([so_far, *(str(post.time) for post in self._usable(posts))])

    def _usable(self, posts: Iterable[Post]) -> list[Post]:
        latest = str(utc(datetime.fromtimestamp(self.clock.now() + self.settings.longest_wait_seconds, UTC)))
        return [
            post for post in posts if post.user and post.bookmark and "1995" < (post.time or "") <= latest
        ]


def explained(error: Exception, crawl: Crawl) -> str:
    """A site can answer anything at all, so any error may be its doing."""
    if isinstance(error, Failure | InputError | OSError):
        return str(error)
    return f"unexpected reply ({type(error).__name__}: {redact(str(error), crawl)[:200]})"
