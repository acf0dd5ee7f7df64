"""Defines the session through which each site's crawler makes requests and saves what it finds."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeAlias

from delicious_assets.errors import InputError
from delicious_assets.sources.post import Post
from delicious_assets.sources.sites.client import Client
from delicious_assets.sources.sites.clock import Clock, to_utc_text
from delicious_assets.sources.sites.failures import CrawlError, Refusal
from delicious_assets.sources.sites.journal import Journal
from delicious_assets.sources.sites.redaction import redact
from delicious_assets.sources.sites.rows import Follow
from delicious_assets.sources.sites.settings import Crawl, CrawlSettings
from delicious_assets.sources.sites.texts import without_text

# A page reader fetches and saves one target. It yields after each page, so that targets share the budget.
PageReader: TypeAlias = Iterator[None]


@dataclass
class CrawlSession:
    """Holds the client, journal and settings of one run of one crawl, and collects its notes and problems."""

    crawl: Crawl
    settings: CrawlSettings
    client: Client
    journal: Journal
    clock: Clock
    keep_text: bool = True
    """If this is false, each message is saved with a fingerprint in place of its text."""
    notes: list[str] = field(default_factory=list)
    """These say what kept the crawl from being complete."""
    remarks: list[str] = field(default_factory=list)
    """These say what it left out on purpose, which does not make it incomplete."""
    problems: list[str] = field(default_factory=list)
    unusable: int = 0
    """This counts the posts that lacked a user, a bookmark or a plausible time."""
    unreadable: set[str] = field(default_factory=set)
    """These are the ids of unreadable records. They form a set, since a stream may send one twice."""

    @property
    def reread_cutoff(self) -> float:
        """Return the Unix time such that a list last read then, or earlier, is due to be read again."""
        return self.journal.crawl_time - max(self.settings.follows_every_days * 86_400, 0.0005)

    def address(self, default: str = "") -> str:
        """Return the crawl's server address, or else `default`, without a trailing slash."""
        return (self.crawl.address or default).rstrip("/")

    def round_robin(self, readers: Sequence[PageReader]) -> PageReader:
        """Advance the readers round-robin, one page each, and yield after every step.

        The first is the one that the last crawl did not reach. A refused target is recorded as a problem and
        dropped.
        """
        queue = deque(enumerate(readers))
        queue.rotate(-self.journal.cursor("turn", 0))
        while queue:
            index, reader = queue.popleft()
            try:
                next(reader)
                queue.append((index, reader))
            except StopIteration:
                pass
            except Refusal as refusal:
                targets = self.crawl.targets
                self.problems.append(f"{targets[index]}: {refusal}" if targets else str(refusal))
            if len(readers) > 1:
                self.journal.save([], {"turn": index + 1})
            yield

    def save(self, rows: Sequence[Post | Follow], cursors: Mapping[str, Any]) -> None:
        """Save a page's posts and follows in the journal, together with its cursors.

        Posts that a run would reject are only counted: a batch made mostly of them would be unreadable.
        """
        posts = [row for row in rows if isinstance(row, Post)]
        usable = self._usable_posts(posts)
        self.unusable += len(posts) - len(usable)
        # Where our clock is behind the site's, wait until its newest post no longer lies in the future.
        newest = datetime.fromisoformat(self.latest_time(usable, "1995-01-01T00:00Z"))
        self.clock.sleep(max(newest.timestamp() - self.clock.now(), 0))
        kept = usable if self.keep_text else without_text(usable)
        self.journal.save([*kept, *(row for row in rows if isinstance(row, Follow))], cursors)

    def latest_time(self, posts: Iterable[Post], so_far: str) -> str:
        """Return the latest of `so_far` and the times of the usable posts.

        A post dated far ahead does not count, because it would hide those still to come.
        """
        return max([so_far, *(str(post.time) for post in self._usable_posts(posts))])

    def _usable_posts(self, posts: Iterable[Post]) -> list[Post]:
        """Return the posts that have a user, a bookmark and a time between 1995 and the near future."""
        latest = str(
            to_utc_text(datetime.fromtimestamp(self.clock.now() + self.settings.longest_wait_seconds, UTC))
        )
        return [
            post for post in posts if post.user and post.bookmark and "1995" < (post.time or "") <= latest
        ]


def describe_error(error: Exception, crawl: Crawl) -> str:
    """Return an error's message for the crawl's report.

    An unforeseen error is reported as an unexpected reply, since a site can answer anything at all.
    """
    if isinstance(error, CrawlError | InputError | OSError):
        return str(error)
    return f"unexpected reply ({type(error).__name__}: {redact(str(error), crawl)[:200]})"
